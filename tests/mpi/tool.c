// Another tool in the same process, which uses the profiling interface as it is meant to be used.
#include <mpi.h>
#include <stdio.h>

int MPI_Bcast(void* buffer, int count, MPI_Datatype type, int root, MPI_Comm communicator) {
  puts("the tool ran");
  return PMPI_Bcast(buffer, count, type, root, communicator);
}
