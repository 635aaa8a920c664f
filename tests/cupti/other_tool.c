// A profiler inside the program, with its own buffers, clock and callbacks. It starts before CUDA,
// prints the kernels and callbacks that it is given, and then shuts CUPTI down.
#include <time.h>

#include "playing.h"

static uint64_t half_nanoseconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (1ull << 60) + 2 * (time.tv_sec * 1000000000ull + time.tv_nsec);
}

static uint64_t began;

// Room for one kernel only.
static void requested(uint8_t** buffer, size_t* size, size_t* max_records) {
  *buffer = malloc(*size = 400), *max_records = 0;
}

static void completed(CUcontext context, uint32_t stream, uint8_t* buffer, size_t size,
                      size_t valid) {
  for (CUpti_Activity* record = NULL; !cuptiActivityGetNextRecord(buffer, valid, &record);) {
    CUpti_ActivityKernel9* kernel = (void*)record;
    if (record->kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) abort();
    int in_time = began < kernel->start && kernel->end < half_nanoseconds();
    printf("%s %.1f ms %s\n", kernel->name, (kernel->end - kernel->start) / 2e6,
           in_time ? "in time" : "untimed");
  }
  free(buffer);
}

static void called(void* label, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                   const void* data) {
  printf("%s %u\n", (char*)label, ((CUpti_CallbackData*)data)->correlationId);
}

int main(void) {
  CUpti_SubscriberHandle subscriber;
  began = half_nanoseconds();
  if (cuptiSubscribe(&subscriber, called, "query")) abort();
  cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API,
                      CUPTI_RUNTIME_TRACE_CBID_cudaGetDevice_v3020);
  cuptiActivityRegisterTimestampCallback(half_nanoseconds);
  cuptiActivityRegisterCallbacks(requested, completed);
  cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  inject();
  cuptiActivityRegisterCallbacks(requested, completed);
  CALL(RUNTIME, cudaGetDevice_v3020, 1, 0);
  CALL(RUNTIME, cudaFree_v3020, 2, 0);
  cuptiActivityDisable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  cuptiUnsubscribe(subscriber);
  cuptiFinalize();
  CALL(RUNTIME, cudaGetDevice_v3020, 3, 0);
  CALL(RUNTIME, cudaFree_v3020, 4, 0);
}
