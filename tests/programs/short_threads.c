// 20,000 threads, 64 at a time, each with one range. Prints the memory (kB) and the room for
// descriptors, here and in the recorder, after the first thousand and at the end.
#include "markers.h"

static void* work(void* unused) { return ranges("short", 1), NULL; }

static void print_sizes(void) {
  printf("%ld %ld ", status_field(getpid(), "RssAnon:"), status_field(getpid(), "FDSize:"));
  printf("%ld %ld\n", status_field(getppid(), "RssAnon:"), status_field(getppid(), "FDSize:"));
}

int main(void) {
  for (int made = 0; made < 20000; made += 64) {
    in_threads(20000 - made < 64 ? 20000 - made : 64, work);
    if (made == 1024) print_sizes();
  }
  print_sizes();
}
