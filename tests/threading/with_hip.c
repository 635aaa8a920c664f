// Starts HIP before OpenMP, and then calls it from a parallel region.
#include <stddef.h>

int hipMalloc(void** address, size_t bytes);

int main(void) {
  void* first;
  int failures = hipMalloc(&first, 4096);
#pragma omp parallel num_threads(2) reduction(| : failures)
  {
    void* own;
    failures |= hipMalloc(&own, 4096);
  }
  return failures;
}
