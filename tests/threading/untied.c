// 200 untied tasks of four parts each, which mark every part. The argument is the number of
// threads.
#include <roctracer/roctx.h>
#include <stdlib.h>

int main(int argc, char** argv) {
#pragma omp parallel num_threads(atoi(argv[argc - 1]))
#pragma omp master
  for (int i = 0; i < 200; i++) {
#pragma omp task untied
    {
      roctxMarkA("part");
#pragma omp taskyield
      roctxMarkA("part");
#pragma omp taskyield
      roctxMarkA("part");
#pragma omp taskyield
      roctxMarkA("part");
    }
  }
}
