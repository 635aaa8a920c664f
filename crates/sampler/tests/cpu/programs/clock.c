// Spends its time in the vDSO.
#include "burn.h"

int main(void) {
  struct timespec now;
  while (cpu_ms() < 200)
    for (int i = 0; i < 10000; i++) clock_gettime(CLOCK_MONOTONIC, &now);
}
