// Usage: layers REPLAYS [paused]. Captures three kernels and a copy in two ranges, and replays
// them.
#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>

#include "try.h"

void control(const char* function) {
  reinterpret_cast<int (*)(unsigned long)>(dlsym(RTLD_DEFAULT, function))(0);
}

int main(int argc, char** argv) {
  constexpr size_t BYTES = 1 << 20;
  void *device, *host;
  cudaStream_t stream;
  cudaGraph_t graph;
  cudaGraphExec_t replay;
  if (argc > 2) control("roctxProfilerPause");
  TRY(cudaMalloc(&device, BYTES));
  TRY(cudaMallocHost(&host, BYTES));
  TRY(cudaStreamCreate(&stream));

  TRY(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  nvtxRangePushA("attention");
  spin<<<1, 1, 0, stream>>>(100000);
  empty<<<1, 1, 0, stream>>>();
  nvtxRangePop();
  nvtxRangePushA("mlp");
  spin<<<1, 1, 0, stream>>>(300000);
  TRY(cudaMemcpyAsync(host, device, BYTES, cudaMemcpyDeviceToHost, stream));
  nvtxRangePop();
  TRY(cudaStreamEndCapture(stream, &graph));
  nvtxRangePushA("instantiating");
  TRY(cudaGraphInstantiate(&replay, graph));
  TRY(cudaGraphDestroy(graph));
  nvtxRangePop();

  if (argc > 2) control("roctxProfilerResume");
  for (int round = atoi(argv[1]); round > 0; round--) TRY(cudaGraphLaunch(replay, stream));
  nvtxRangePushA("direct");
  empty<<<1, 1, 0, stream>>>();
  nvtxRangePop();
  TRY(cudaStreamSynchronize(stream));
}
