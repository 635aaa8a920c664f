// What the agent asks of RCCL while its calls are replayed: the capture is of rank 1 of 4.
int ncclCommCount(void* communicator, int* count) { return *count = 4, 0; }
int ncclCommUserRank(void* communicator, int* rank) { return *rank = 1, 0; }

// The agent knows RCCL by this name.
int ncclAllReduce(void) { return 0; }
