// Makes the callbacks that go with the records of layouts.c, and some more.
#include <nvtx3/nvToolsExt.h>

#include "playing.h"

static void node(CUpti_CallbackId id, uintptr_t node, uintptr_t original) {
  CUpti_GraphData graph = {.node = (CUgraphNode)node, .originalNode = (CUgraphNode)original};
  simulate_callback(CUPTI_CB_DOMAIN_RESOURCE, id,
                    &(CUpti_ResourceData){.resourceDescriptor = &graph});
}

__attribute__((noinline)) void allocate(void) {
  uint64_t address = 0;
  SITE(RUNTIME, cudaMalloc_v3020, ENTER, 100, (uintptr_t)&address, 500);
  address = 0x1000;
  SITE(RUNTIME, cudaMalloc_v3020, EXIT, 100, (uintptr_t)&address, 500);
}

int main(void) {
  inject();
  allocate();
  nvtxRangePushA("layer");
  node(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, 801, 0);
  nvtxRangePop();
  node(CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED, 901, 801);

  SITE(RUNTIME, cudaLaunchKernel_v7000, ENTER, 101, 0);
  CALL(DRIVER, cuLaunchKernel, 101, 0);
  SITE(RUNTIME, cudaLaunchKernel_v7000, EXIT, 101, 0);
  nvtxRangePushA("direct");
  CALL(DRIVER, cuLaunchKernel_ptsz, 102, 0);
  nvtxRangePop();
  CALL(RUNTIME, cudaGetDevice_v3020, 103, 0);
  CALL(RUNTIME, cudaEventRecord_v3020, 104, 55, 7);
  CALL(RUNTIME, cudaStreamWaitEvent_v3020, 105, 8, 55);

  CALL(RUNTIME, cudaStreamBeginCapture_v10000, 120, 7);
  CALL(RUNTIME, cudaEventRecord_v3020, 121, 56, 7);
  CALL(RUNTIME, cudaStreamWaitEvent_v3020, 122, 8, 56);
  CALL(RUNTIME, cudaStreamEndCapture_v10000, 123, 7);

  CALL(RUNTIME, cudaStreamSynchronize_v3020, 130, 0);
  CALL(RUNTIME, cudaStreamSynchronize_ptsz_v7000, 131, 0);
  SITE(RUNTIME, cudaDeviceSynchronize_v3020, ENTER, 132, 0);
}
