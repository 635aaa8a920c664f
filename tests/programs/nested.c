// B inside A, with a mark. Prints the clock around A, and checks the levels that the calls return.
#include "markers.h"

#include <time.h>

static long long now(void) {
  struct timespec time;
  clock_gettime(CLOCK_BOOTTIME, &time);
  return time.tv_sec * 1000000000LL + time.tv_nsec;
}

int main(void) {
  long long before = now();
  CHECK(push("A") == 0);
  usleep(10000);
  CHECK(push("B") == 1);
  mark("here");
  usleep(5000);
  CHECK(pop() == 1);
  CHECK(pop() == 0);
  printf("%lld %lld\n", before, now());
}
