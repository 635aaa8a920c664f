// Splits a second of CPU time 75 to 25.
#include "burn.h"

FUNCTION void major(void) { burn(75); }
FUNCTION void minor(void) { burn(25); }

int main(void) {
  for (int round = 0; round < 10; round++) {
    major();
    minor();
  }
}
