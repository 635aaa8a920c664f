// Three ranks, with rank 1 as the root. What the standard calls insignificant is null.
#include "job.h"

int main(void) {
  int out[64] = {0}, in[64] = {0}, counts[] = {1, 2, 3}, places[] = {0, 16, 32};
  MPI_Datatype none = MPI_DATATYPE_NULL;
  begin();
  int is_root = rank == 1, own[] = {counts[rank], counts[rank], counts[rank]};
  MPI_Datatype at_root = is_root ? MPI_INT : none, types[] = {MPI_CHAR, MPI_SHORT, MPI_INT};
  MPI_Datatype own_types[] = {types[rank], types[rank], types[rank]};

  MPI_Bcast(out, 5, MPI_INT, 1, WORLD);
  MPI_Reduce(out, in, 6, MPI_INT, MPI_SUM, 1, WORLD);
  out[0] = rank;
  MPI_Allreduce(MPI_IN_PLACE, out, 7, MPI_INT, MPI_SUM, WORLD);
  CHECK(out[0] == 3);
  MPI_Gather(out, 2, MPI_INT, in, 2, at_root, 1, WORLD);
  MPI_Scatterv(out, is_root ? counts : NULL, places, at_root, in, own[0], MPI_INT, 1, WORLD);
  MPI_Allgatherv(MPI_IN_PLACE, 0, none, in, counts, places, MPI_INT, WORLD);
  MPI_Alltoall(out, 2, MPI_INT, in, 2, MPI_INT, WORLD);
  MPI_Alltoallw(out, counts, places, types, in, own, places, own_types, WORLD);
  MPI_Reduce_scatter(out, in, counts, MPI_INT, MPI_SUM, WORLD);
  MPI_Request request;
  MPI_Iallgather(out, 1, MPI_INT, in, 1, MPI_INT, WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Finalize();
}
