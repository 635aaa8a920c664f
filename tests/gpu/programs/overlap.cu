// Programmatic dependent launch: on one stream, the second kernel starts while the first runs.
#include "try.h"

__global__ void primary() {
  pass_time(8000000);
  cudaTriggerProgrammaticLaunchCompletion();
  pass_time(2000000);
}

__global__ void secondary() { pass_time(7000000); }

int main() {
  cudaFuncAttributes loaded;
  TRY(cudaFuncGetAttributes(&loaded, secondary));
  cudaLaunchAttribute early{cudaLaunchAttributeProgrammaticStreamSerialization};
  early.val.programmaticStreamSerializationAllowed = 1;
  cudaLaunchConfig_t config{1, 1, 0, nullptr, &early, 1};
  TRY(cudaStreamCreate(&config.stream));
  primary<<<1, 1, 0, config.stream>>>();
  TRY(cudaLaunchKernelEx(&config, secondary));
  TRY(cudaDeviceSynchronize());
}
