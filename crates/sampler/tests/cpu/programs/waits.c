// One thread waits for its input to end, and the other waits for the first.
#include <alloca.h>
#include <pthread.h>
#include <unistd.h>

#include "burn.h"

// Leaves old return addresses in what becomes the unused space of the frames below.
FUNCTION void litter(int depth) {
  if (depth > 0) litter(depth - 1);
}

FUNCTION void read_input(void) {
  char buffer[300];
  while (read(0, buffer, sizeof buffer) > 0) continue;
}

FUNCTION void with_varying_frame(int size) {
  __asm__ volatile("" : : "r"(alloca(size)) : "memory");
  read_input();
}

FUNCTION void* reader(void* unused) {
  litter(200);
  with_varying_frame(1000);
  return unused;
}

FUNCTION void join(pthread_t thread) { pthread_join(thread, NULL); }

int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, reader, NULL);
  join(thread);
}
