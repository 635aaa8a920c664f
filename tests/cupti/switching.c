// Threads launch and copy without rest while the capture is paused and resumed. Fails if CUPTI's
// records are switched in the middle of such a call, which the real library does not survive.
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "playing.h"

int simulates_kind(CUpti_ActivityKind kind);

static atomic_uint correlations, is_in_long_copy, is_over;

static int switches(void) {
  return simulates_kind(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) +
         simulates_kind(CUPTI_ACTIVITY_KIND_MEMCPY) + simulates_kind(CUPTI_ACTIVITY_KIND_MEMSET);
}

static void copy(int is_runtime, int is_long) {
  uint32_t correlation = ++correlations;
  if (is_runtime) SITE(RUNTIME, cudaMemcpyAsync_v3020, ENTER, correlation, 0);
  int before = switches();
  if (is_runtime) usleep(100);
  SITE(DRIVER, cuMemcpyDtoDAsync_v2, ENTER, correlation, 0);
  if (!is_runtime) before = switches();
  is_in_long_copy |= is_long;
  do usleep(100);
  while (is_long && is_in_long_copy);
  if (switches() != before) puts("switched during a copy"), exit(1);
  SITE(DRIVER, cuMemcpyDtoDAsync_v2, EXIT, correlation, 0);
  if (is_runtime) SITE(RUNTIME, cudaMemcpyAsync_v3020, EXIT, correlation, 0);
}

static void* copy_on(void* is_runtime) {
  while (!is_over) copy(is_runtime != NULL, 0);
  return NULL;
}

static void* launch_on(void* unused) {
  while (!is_over) {
    uint32_t correlation = ++correlations;
    SITE(RUNTIME, cudaLaunchKernel_v7000, ENTER, correlation, 0);
    int before = switches();
    usleep(100);
    if (switches() != before) puts("switched during a launch"), exit(1);
    SITE(RUNTIME, cudaLaunchKernel_v7000, EXIT, correlation, 0);
  }
  return NULL;
}

static void* copy_at_length(void* unused) { return copy(1, 1), NULL; }

static void order(int is_on) {
  uint32_t correlation = ++correlations;
  if (is_on) CALL(RUNTIME, cudaProfilerStart_v4000, correlation, 0);
  if (!is_on) CALL(RUNTIME, cudaProfilerStop_v4000, correlation, 0);
}

static void await(int is_on) {
  while (switches() != 3 * is_on) usleep(100);
  usleep(1000);
}

int main(void) {
  inject();
  pthread_t threads[4];
  pthread_create(&threads[0], NULL, copy_on, "runtime");
  pthread_create(&threads[1], NULL, copy_on, NULL);
  pthread_create(&threads[2], NULL, launch_on, NULL);
  for (int round = 0; round < 100; round++) order(round % 2), await(round % 2);

  // A copy that waits for this very thread must not hold it up, and the switch comes afterwards.
  pthread_create(&threads[3], NULL, copy_at_length, NULL);
  while (!is_in_long_copy) usleep(100);
  order(0);
  // Longer than the agent goes on trying.
  sleep(4);
  is_in_long_copy = 0;
  await(0);

  is_over = 1;
  for (int index = 0; index < 4; index++) pthread_join(threads[index], NULL);
  puts("unharmed");
}
