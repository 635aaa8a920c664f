// Enough of the HIP language for kernels and <<<>>>. hip_runtime.h would need AMD's device
// libraries.
#pragma once
#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#include <hip/hip_runtime_api.h>

__device__ inline unsigned thread_index() { return __builtin_amdgcn_workitem_id_x(); }
