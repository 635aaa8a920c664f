// Usage: graph [REPLAYS]. Captures three kernels and a copy of 2 MiB to pinned host memory,
// and replays the graph (4 times by default).
#include "../hip_language.h"
#include "try.h"

constexpr size_t BYTES = 2 << 20;

__global__ void first(int* x) { x[thread_index()] = 1; }
__global__ void second(int* x) { x[thread_index()] += 2; }
__global__ void third(int* x) { x[thread_index()] *= 3; }

int main(int argc, char** argv) {
  int *x, *host, replays = argc > 1 ? atoi(argv[1]) : 4;
  hipStream_t stream;
  hipGraph_t graph;
  hipGraphExec_t instance;
  TRY(hipStreamCreate(&stream));
  TRY(hipMalloc((void**)&x, BYTES));
  TRY(hipHostMalloc((void**)&host, BYTES, 0));
  TRY(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  first<<<1, 64, 0, stream>>>(x);
  second<<<2, 64, 0, stream>>>(x);
  third<<<3, 64, 0, stream>>>(x);
  TRY(hipMemcpyAsync(host, x, BYTES, hipMemcpyDeviceToHost, stream));
  TRY(hipStreamEndCapture(stream, &graph));
  TRY(hipGraphInstantiate(&instance, graph, nullptr, nullptr, 0));
  for (int i = 0; i < replays; i++) TRY(hipGraphLaunch(instance, stream));
  TRY(hipStreamSynchronize(stream));
  TRY(hipGraphExecDestroy(instance));
  TRY(hipGraphDestroy(graph));
  TRY(hipHostFree(host));
  TRY(hipFree(x));
  TRY(hipStreamDestroy(stream));
  printf("%d replays\n", replays);
}
