// Says "ready", and once its input ends, how many real-time signals and SIGTERMs it has had.
#include "markers.h"

static volatile int real_time, terms;

static void count(int signal) {
  ++*(signal == SIGTERM ? &terms : &real_time), (void)!write(1, "got\n", 4);
}

int main(void) {
  signal(SIGRTMIN, count), signal(SIGTERM, count);
  puts("ready"), fflush(stdout);
  while (getchar() != EOF);
  printf("%d %d\n", real_time, terms);
}
