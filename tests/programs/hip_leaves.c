// Usage: hip_leaves exit|_exit. Runs 10 kernels, waits for them and leaves, while the thread that
// is to report them is held up.
#include "hip_program.h"

static sem_t leaving;

static _Bool hold_up(int64_t value, void* unused) {
  struct timespec limit;
  clock_gettime(CLOCK_REALTIME, &limit);
  limit.tv_sec++;  // in case this HIP's synchronisation needs the thread
  sem_timedwait(&leaving, &limit);
  return usleep(10000), 0;
}

int main(int argc, char** argv) {
  prepare();
  hipStream_t stream = new_stream();
  launch(stream, 1);
  TRY(hipDeviceSynchronize());

  CHECK(!sem_init(&leaving, 0, 0));
  on_handler_thread(hold_up, NULL);
  launch(stream, 9);
  TRY(hipDeviceSynchronize());
  sem_post(&leaving);
  (strcmp(argv[1], "exit") ? _exit : exit)(0);
}
