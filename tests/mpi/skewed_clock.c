// Preloaded, it makes a process's clocks those of another host: they run DRIFT_PPM fast, and its
// real time is SKEW_NS ahead.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>
#include <time.h>

static const long long SECOND = 1000000000;
static int (*true_clock)(clockid_t, struct timespec*);
static long long drift, skew;

__attribute__((constructor)) static void prepare(void) {
  drift = atoll(getenv("DRIFT_PPM"));
  skew = atoll(getenv("SKEW_NS"));
  true_clock = dlsym(RTLD_NEXT, "clock_gettime");
}

int clock_gettime(clockid_t clock, struct timespec* time) {
  if (!true_clock) prepare();
  int status = true_clock(clock, time);
  long long nanos = time->tv_sec * SECOND + time->tv_nsec;
  if (clock == CLOCK_BOOTTIME) nanos += (__int128)nanos * drift / 1000000;
  if (clock == CLOCK_REALTIME) nanos += skew;
  *time = (struct timespec){nanos / SECOND, nanos % SECOND};
  return status;
}
