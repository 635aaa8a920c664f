// An MPI library with a binary interface of its own.
int PMPI_Init(void) { return 42; }
