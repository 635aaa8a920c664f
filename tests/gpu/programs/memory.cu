// Allocates memory of each sort, uses it through the runtime and the driver, and frees it.
#include <cuda.h>
#include <unistd.h>

#include "try.h"

#define DRIVER(call) TRY(static_cast<cudaError_t>(call))

constexpr size_t MB = 1 << 20;

__attribute__((noinline)) void* allocate_weights() {
  void* weights;
  TRY(cudaMalloc(&weights, 64 * MB));
  return weights;
}

int main() {
  void *weights = allocate_weights(), *pinned, *managed, *pooled;
  CUdeviceptr raw;
  cudaStream_t stream;
  cudaEvent_t done;
  TRY(cudaStreamCreate(&stream));
  TRY(cudaEventCreate(&done));
  TRY(cudaMallocHost(&pinned, 3 * MB));
  TRY(cudaMallocManaged(&managed, 5 * MB));
  TRY(cudaMallocAsync(&pooled, 16 * MB, stream));
  DRIVER(cuMemAlloc(&raw, 32 * MB));

  // Metrics begin once the recorder has heard of the GPU, and NVML has started.
  sleep(3);
  TRY(cudaMemcpyAsync(weights, pinned, 2 * MB, cudaMemcpyHostToDevice, stream));
  DRIVER(cuMemsetD32Async(raw, 7, 1000, stream));
  spin<<<dim3(2, 3, 4), dim3(5, 6, 7), 64, stream>>>(500000000);
  TRY(cudaEventRecord(done, stream));
  TRY(cudaEventSynchronize(done));

  DRIVER(cuMemFree(raw));
  TRY(cudaFreeAsync(pooled, stream));
  TRY(cudaFree(managed));
  TRY(cudaFreeHost(pinned));
  TRY(cudaFree(weights));
  printf("{\"weights\": %zu, \"stream\": %zu}\n", (size_t)weights, (size_t)stream);
}
