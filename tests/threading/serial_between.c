// Serial code after each of 50 regions. The last thread takes part only in the first.
#include <roctracer/roctx.h>

int main(void) {
  for (int i = 0; i < 50; i++) {
#pragma omp parallel num_threads(i == 0 ? 3 : 2)
    roctxMarkA("parallel");
    roctxMarkA("serial");
  }
}
