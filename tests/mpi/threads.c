// Four threads send themselves messages of 1 to 4,000 bytes, and take over each other's handles.
#include "job.h"

#include <pthread.h>

static void* work(void* number) {
  char out[4000] = {0}, in[4000];
  int tag = (long)number;
  for (int bytes = 1 + tag; bytes <= 4000; bytes += 4) {
    MPI_Request requests[2];
    MPI_Irecv(in, 4000, MPI_BYTE, MPI_ANY_SOURCE, tag, WORLD, &requests[0]);
    MPI_Isend(out, bytes, MPI_BYTE, 0, tag, WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  }
  return NULL;
}

int main(void) {
  int provided;
  pthread_t threads[4];
  MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
  CHECK(provided == MPI_THREAD_MULTIPLE);
  for (long i = 0; i < 4; i++) pthread_create(&threads[i], NULL, work, (void*)i);
  for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
  MPI_Finalize();
}
