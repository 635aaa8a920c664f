// Each construct a known number of times, on two threads. GCC can compile it too.
#include <omp.h>
#include <stdio.h>

int main(void) {
  int sum = 0;
#pragma omp parallel num_threads(2)
  {
#pragma omp for schedule(dynamic, 5)
    for (int i = 0; i < 20; i++) {
#pragma omp critical
      sum += i;
    }
#pragma omp sections
    {
#pragma omp section
      __sync_fetch_and_add(&sum, 100);
#pragma omp section
      __sync_fetch_and_add(&sum, 200);
    }
#pragma omp single
    sum += 1000;
#pragma omp master
    sum += 2000;
#pragma omp barrier
#pragma omp for ordered
    for (int i = 0; i < 4; i++) {
#pragma omp ordered
      sum += 10000;
    }
#pragma omp flush
  }
  printf("%d\n", sum);
}
