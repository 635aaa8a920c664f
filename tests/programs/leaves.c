// Usage: leaves exit|_exit|abort|null|handled. Makes 1,000 ranges, and leaves that way.
#include "markers.h"

static void handler(int signal) { _exit(write(1, "handled\n", 8) + 34); }

int main(int argc, char** argv) {
  if (!strcmp(argv[1], "handled")) signal(SIGSEGV, handler);
  ranges("work", 1000);
  if (!strcmp(argv[1], "exit")) exit(3);
  if (!strcmp(argv[1], "_exit")) _exit(3);
  if (!strcmp(argv[1], "abort")) abort();
  *(volatile int*)NULL = 0;
}
