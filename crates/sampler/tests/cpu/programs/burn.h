#include <time.h>

#define FUNCTION __attribute__((noipa))

static inline long cpu_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

// Uses this much CPU time in the function that calls it, however busy the machine is.
static inline __attribute__((always_inline)) void burn(long ms) {
  for (long end = cpu_ms() + ms; cpu_ms() < end;)
    for (int i = 0; i < 200000; i++) __asm__ volatile("");
}
