// Everything that must be counted, or ignored, and not fatal.
#include "markers.h"

int main(void) {
  CHECK(pop() < 0 && pop() < 0);
  stop(12345);
  push(NULL), pop();
  ranges("fine", 1);
  start("never stopped");
  push("never popped");
}
