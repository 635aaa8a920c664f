// More tags than the agent keeps counts for.
#include "job.h"

int main(void) {
  begin();
  for (int tag = 0; tag < 70000; tag++)
    MPI_Sendrecv(NULL, 0, MPI_INT, 0, tag, NULL, 0, MPI_INT, 0, tag, WORLD, MPI_STATUS_IGNORE);
  MPI_Finalize();
}
