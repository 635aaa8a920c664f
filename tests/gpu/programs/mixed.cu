// One of everything: shaped kernels, copies, a fill, a wait between streams and a graph.
#include <nvtx3/nvToolsExtCudaRt.h>

#include <vector>

#include "try.h"

template <class T>
__global__ void scale(T* data, T factor) {
  data[threadIdx.x] *= factor;
}
__global__ void produce() { pass_time(2000000); }
__global__ void consume() {}
__global__ void in_graph() {}

int main() {
  constexpr size_t BYTES = 1 << 20;
  float *first, *second;
  std::vector<char> host(BYTES);
  cudaStream_t producer, consumer;
  cudaEvent_t ready;
  TRY(cudaMalloc(&first, BYTES));
  TRY(cudaMalloc(&second, BYTES));
  TRY(cudaStreamCreate(&producer));
  TRY(cudaStreamCreate(&consumer));
  TRY(cudaEventCreate(&ready));
  nvtxNameCudaStreamA(producer, "producer");

  TRY(cudaMemcpy(first, host.data(), BYTES, cudaMemcpyHostToDevice));
  TRY(cudaMemset(second, 0, BYTES / 2));
  scale<<<dim3(4, 3, 2), dim3(32, 2, 1), 512>>>(first, 2.0f);
  for (int round = 0; round < 3; round++) {
    produce<<<1, 1, 0, producer>>>();
    TRY(cudaEventRecord(ready, producer));
    TRY(cudaStreamWaitEvent(consumer, ready));
    consume<<<1, 1, 0, consumer>>>();
  }

  cudaGraph_t graph;
  cudaGraphExec_t replay;
  TRY(cudaStreamBeginCapture(producer, cudaStreamCaptureModeGlobal));
  for (int node = 0; node < 3; node++) in_graph<<<1, 1, 0, producer>>>();
  TRY(cudaMemcpyAsync(second, first, BYTES / 4, cudaMemcpyDeviceToDevice, producer));
  TRY(cudaStreamEndCapture(producer, &graph));
  TRY(cudaGraphInstantiate(&replay, graph));
  for (int round = 0; round < 5; round++) TRY(cudaGraphLaunch(replay, producer));

  TRY(cudaMemcpy(host.data(), first, BYTES / 8, cudaMemcpyDeviceToHost));
  TRY(cudaDeviceSynchronize());
}
