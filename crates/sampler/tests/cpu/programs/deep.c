// Works at the bottom of 500 frames, each with FRAME bytes of its own.
#include "burn.h"

FUNCTION void bottom(void) { burn(200); }

FUNCTION void descend(int depth) {
  char room[FRAME];
  __asm__ volatile("" : : "r"(room) : "memory");
  depth > 1 ? descend(depth - 1) : bottom();
}

int main(void) { descend(500); }
