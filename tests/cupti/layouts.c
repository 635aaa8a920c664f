// Prints a capture in which each field that the agent reads has a value of its own. Built against
// one release's headers, with Kernel, Memcpy and so on defined as its newest structures, and
// replayed, it checks the agent's offsets and numbers against that release.
#include <cupti_activity.h>
#include <cupti_driver_cbid.h>
#include <cupti_runtime_cbid.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

#include "capture.h"

static void put(const void* record, size_t bytes, const char* name) {
  struct captured header = {bytes, name ? strlen(name) + 1 : 0};
  fwrite(&header, sizeof header, 1, stdout);
  fwrite(record, bytes, 1, stdout);
  if (name) fwrite(name, header.name_bytes, 1, stdout);
}

#define PUT(type, what, name, ...) \
  put(&(type){.kind = CUPTI_ACTIVITY_KIND_##what, __VA_ARGS__}, sizeof(type), name)
#define AT(from, to) .start = 1000000 * (from), .end = 1000000 * (to)
#define CALL(api, id, number, ...)                                                         \
  PUT(CUpti_ActivityAPI, api, NULL, .cbid = CUPTI_##api##_TRACE_CBID_##id, .threadId = 77, \
      .correlationId = number, __VA_ARGS__)
#define MEMORY(operation, sort, where, size, time)                                      \
  PUT(Memory, MEMORY2, NULL,                                                            \
      .memoryOperationType = CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_##operation,          \
      .memoryKind = CUPTI_ACTIVITY_MEMORY_KIND_##sort, .address = where, .bytes = size, \
      .timestamp = 1000000 * (time), .deviceId = 3)
#define ON(stream, number) .deviceId = 3, .streamId = stream, .correlationId = number

_Static_assert(offsetof(Kernel, name) == offsetof(CUpti_ActivityKernel9, name),
               "the replay sets it there");
_Static_assert(offsetof(Device, name) == offsetof(CUpti_ActivityDevice4, name),
               "the replay sets it there");

int main(void) {
  PUT(Device, DEVICE, "Simulated H100", .id = 3, .isCudaVisible = 1, .uuid = {"0123456789abcdef"},
      .isMigEnabled = 1, .gpuInstanceId = 2, .computeInstanceId = 5);
  PUT(Device, DEVICE, "Hidden", .id = 3);

  // These two overlap on one stream. The second is also stamped before its launch.
  PUT(Kernel, CONCURRENT_KERNEL, "_Z5firstv", AT(10, 20), ON(7, 101), .gridX = 1, .gridY = 2,
      .gridZ = 3, .blockX = 4, .blockY = 5, .blockZ = 6, .registersPerThread = 40,
      .staticSharedMemory = 100, .dynamicSharedMemory = 28, .graphNodeId = 901);
  CALL(RUNTIME, cudaLaunchKernel_v7000, 101, AT(1, 2));
  PUT(Kernel, CONCURRENT_KERNEL, "second", AT(17, 24), ON(7, 102));
  CALL(DRIVER, cuLaunchKernel_ptsz, 102, AT(18, 19));
  CALL(RUNTIME, cudaGetDevice_v3020, 103, AT(19, 20));

  PUT(CudaEvent, CUDA_EVENT, NULL, .correlationId = 104, .streamId = 7, .eventId = 55);
  PUT(Synchronization, SYNCHRONIZATION, NULL, AT(21, 22),
      .type = CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_STREAM_WAIT_EVENT, .correlationId = 105,
      .streamId = 8, .cudaEventId = 55);
  PUT(Memcpy, MEMCPY, NULL, AT(30, 31), ON(8, 106), .bytes = 1001,
      .copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_DTOH, .dstKind = CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE,
      .graphNodeId = 902);
  PUT(MemcpyPtoP, MEMCPY2, NULL, AT(32, 34), ON(8, 107), .bytes = 1002,
      .copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_PTOP, .graphNodeId = 903);
  PUT(Memset, MEMSET, NULL, AT(35, 38), ON(8, 108), .bytes = 1003, .graphNodeId = 904);
  PUT(GraphTrace, GRAPH_TRACE, NULL, AT(40, 44), ON(9, 110), .graphId = 6);
  MEMORY(ALLOCATION, DEVICE, 0x1000, 500, 3);
  MEMORY(ALLOCATION, PINNED, 0x2000, 70, 4);
  MEMORY(ALLOCATION, DEVICE, 0x3000, 20, 5);
  MEMORY(RELEASE, DEVICE, 0x1000, 500, 6);
  PUT(Kernel, CONCURRENT_KERNEL, "unfinished", ON(7, 109));
}
