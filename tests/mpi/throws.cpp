// An error handler that throws, as that of the old C++ bindings does.
#define OMPI_SKIP_MPICXX
#include "job.h"

static void fail(MPI_Comm*, int* error, ...) { throw *error; }

int main() {
  begin();
  MPI_Errhandler handler;
  MPI_Comm_create_errhandler(fail, &handler);
  MPI_Comm_set_errhandler(WORLD, handler);
  try {
    MPI_Send(nullptr, 0, MPI_INT, size, 0, WORLD);
  } catch (int) {
    puts("caught");
  }
  MPI_Barrier(WORLD);
  MPI_Finalize();
}
