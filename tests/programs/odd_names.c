// Names that a buffer is reused for, names of any bytes and any length, and more than a cache
// holds.
#include "markers.h"

int main(void) {
  static char name[100001];
  for (int i = 0; i < 255; i++) name[i] = i + 1;
  ranges(name, 1);
  ranges("\033[2J\302\233\342\200\256\n\"=1+1", 2);
  ranges(memset(name, 'x', sizeof name - 1), 3);
  for (int round = 0; round < 2; round++)
    for (int i = 0; i < 20000; i++) sprintf(name, "name %d", i), mark(name);
}
