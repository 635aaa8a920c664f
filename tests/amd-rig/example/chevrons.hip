// A program as hipcc builds them: its kernels are embedded, and launched with <<<>>>.
// On the first GPU: 4 and 2 MiB are allocated and copied in, two streams run 5 `scale`,
// 3 `stencil<float, 3>` and 2 `stencil<double, 5>`, and the 2 MiB are copied out.
#include <vector>

#include "../hip_language.h"
#include "try.h"

constexpr size_t MIB = 1 << 20;

__global__ void scale(float* x, float factor) { x[thread_index()] *= factor; }

namespace demo {
template <class T, int RADIUS>
__global__ void stencil(T* x) {
  extern __shared__ char tile[];
  ((T*)tile)[thread_index()] = x[thread_index()];
  x[thread_index()] = ((T*)tile)[thread_index() + RADIUS];
}
}  // namespace demo

int main() {
  std::vector<char> host(4 * MIB);
  hipStream_t first, second;
  float *x, *y;
  TRY(hipStreamCreate(&first));
  TRY(hipStreamCreate(&second));
  TRY(hipMalloc((void**)&x, 4 * MIB));
  TRY(hipMalloc((void**)&y, 2 * MIB));
  TRY(hipMemcpy(x, host.data(), 4 * MIB, hipMemcpyHostToDevice));
  TRY(hipMemcpy(y, host.data(), 2 * MIB, hipMemcpyHostToDevice));
  for (int i = 0; i < 5; i++) scale<<<64, 256, 0, first>>>(x, 2);
  for (int i = 0; i < 3; i++)
    demo::stencil<float, 3><<<dim3(8, 4, 2), dim3(16, 8), 1024, second>>>(y);
  for (int i = 0; i < 2; i++) demo::stencil<double, 5><<<10, 64, 4096, second>>>((double*)y);
  TRY(hipGetLastError());
  TRY(hipStreamSynchronize(first));
  TRY(hipStreamSynchronize(second));
  TRY(hipMemcpy(host.data(), y, 2 * MIB, hipMemcpyDeviceToHost));
  TRY(hipFree(x));
  TRY(hipFree(y));
  TRY(hipStreamDestroy(first));
  TRY(hipStreamDestroy(second));
  puts("10 launches");
}
