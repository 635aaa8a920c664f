// What every CUDA test program needs.
#pragma once
#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>

#define TRY(call)                 \
  if (cudaError_t error = (call)) \
  fprintf(stderr, "%s: %s\n", #call, cudaGetErrorName(error)), exit(1)

__global__ void empty() {}

__device__ inline void pass_time(unsigned long long nanoseconds) {
  unsigned long long start, now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
  do asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  while (now - start < nanoseconds);
}

__global__ void spin(unsigned long long nanoseconds) { pass_time(nanoseconds); }
