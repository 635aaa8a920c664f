// 4 threads each launch 50 kernels on a stream that they create, and 25 on their own default
// stream.
#include "hip_program.h"

static void* work(void* unused) {
  launch(new_stream(), 50);
  launch(hipStreamPerThread, 25);
  TRY(hipDeviceSynchronize());
  return unused;
}

int main(void) {
  prepare();
  in_threads(4, work);
}
