// The one kernel of the stand-in RCCL, named like the real library's.
#include "../hip_language.h"

__global__ void ncclDevKernel_Generic() {}

void launch_collective(hipStream_t stream) { ncclDevKernel_Generic<<<4, 256, 0, stream>>>(); }
