// Moves 4,000 bytes to a device, doubles them there, and fetches them.
#include <stdio.h>

int main(void) {
  int values[1000] = {21};
#pragma omp target enter data map(to : values)
#pragma omp target
  for (int i = 0; i < 1000; i++) values[i] *= 2;
#pragma omp target update from(values)
#pragma omp target exit data map(delete : values)
  printf("%d\n", values[0]);
}
