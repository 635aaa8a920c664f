// One thread starts 1,000 ranges, and another stops them in shuffled order. Marks bracket each
// call.
#include "markers.h"

enum { COUNT = 1000 };
static uint64_t ids[COUNT];

static const char* name(const char* what, int number) {
  static char text[32];
  sprintf(text, "%s %d", what, number);
  return text;
}

static void* stop_all(void* unused) {
  for (int i = 0; i < COUNT; i++) {
    int number = i * 617 % COUNT;
    mark(name("stopping", number));
    stop(ids[number]);
    mark(name("stopped", number));
  }
  return NULL;
}

int main(void) {
  for (int i = 0; i < COUNT; i++) {
    mark(name("starting", i));
    ids[i] = start(name("range", i));
    mark(name("started", i));
  }
  in_threads(1, stop_all);
}
