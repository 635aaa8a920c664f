// Launches kernels that need scratch memory, twice each, on one stream. The first makes the queue
// allocate it, the second makes it grow, and the third needs so much that it is lent per dispatch.
#include "../hip_language.h"
#include "try.h"

template <int WORDS>
__global__ void spill(int* x) {
  volatile int words[WORDS];  // indexed at run time, so it cannot live in registers
  words[x[0]] = 1;
  x[0] = words[x[1]];
}

int main() {
  hipStream_t stream;
  int* x;
  TRY(hipStreamCreate(&stream));
  TRY(hipMalloc((void**)&x, 4096));
  for (int i = 0; i < 2; i++) spill<63><<<16, 256, 0, stream>>>(x);
  for (int i = 0; i < 2; i++) spill<127><<<16, 256, 0, stream>>>(x);
  for (int i = 0; i < 2; i++) spill<1023><<<16, 256, 0, stream>>>(x);
  TRY(hipGetLastError());
  TRY(hipStreamSynchronize(stream));
  TRY(hipFree(x));
  TRY(hipStreamDestroy(stream));
  puts("6 launches");
}
