// The ranks wait at a barrier for rank 2, which aborts or waits for a message that never comes.
#include "job.h"

int main(int count, char** arguments) {
  begin();
  MPI_Barrier(WORLD);
  if (rank == 2) {
    // MPICH's may return before the launcher has killed the rank.
    if (count > 1 && strcmp(arguments[1], "abort") == 0) MPI_Abort(WORLD, 7), pause();
    MPI_Recv(NULL, 0, MPI_INT, 0, 5, WORLD, MPI_STATUS_IGNORE);
  }
  MPI_Barrier(WORLD);
}
