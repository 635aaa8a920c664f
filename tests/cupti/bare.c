// Bare CUPTI: a library for CUDA_INJECTION64_PATH that asks for records of the same work and calls
// as the agent, and drops them. It is the benchmark's peer. If CUPTI_CAPTURE names a file, it saves
// them there instead, along with those of waits, which would slow down every call.
#include <cupti.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "capture.h"

enum { BUFFER_BYTES = 1 << 20 };

static FILE* capture;
static size_t kernels;

static void save(const CUpti_Activity* record, const uint8_t* end) {
  const char* name =
      record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL ? ((CUpti_ActivityKernel9*)record)->name
      : record->kind == CUPTI_ACTIVITY_KIND_DEVICE          ? ((CUpti_ActivityDevice4*)record)->name
                                                            : NULL;
  struct captured header = {end - (const uint8_t*)record, name ? strlen(name) + 1 : 0};
  fwrite(&header, sizeof header, 1, capture);
  fwrite(record, 1, header.record_bytes, capture);
  if (name) fwrite(name, 1, header.name_bytes, capture);
}

static void requested(uint8_t** buffer, size_t* size, size_t* max_records) {
  *buffer = malloc(BUFFER_BYTES), *size = BUFFER_BYTES, *max_records = 0;
}

static void completed(CUcontext context, uint32_t stream, uint8_t* buffer, size_t size,
                      size_t valid) {
  CUpti_Activity *record = NULL, *previous = NULL;
  for (; cuptiActivityGetNextRecord(buffer, valid, &record) == CUPTI_SUCCESS; previous = record) {
    kernels += record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
    if (capture && previous) save(previous, (uint8_t*)record);
  }
  if (capture && previous)
    save(previous, buffer + valid),
        fwrite(&(struct captured){0}, sizeof(struct captured), 1, capture);
  free(buffer);
}

static void finish(void) {
  cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  if (capture) fclose(capture);
  fprintf(stderr, "bare CUPTI saw %zu kernels\n", kernels);
}

static int has(const char* name, const char* const* words) {
  while (*words && !strstr(name, *words)) words++;
  return *words != NULL;
}

static void enable_calls(CUpti_CallbackDomain domain,
                         CUptiResult (*enable)(CUpti_CallbackId, uint8_t)) {
  static const char* const wanted[] = {"Launch", "Memcpy",      "Memset", "lloc",
                                       "Free",   "Synchronize", "Wait",   "EventRecord",
                                       "Load",   "Instantiate", NULL};
  static const char* const unwanted[] = {"Node", "Get", "Set", "IsLoaded", NULL};
  const char* name;
  for (uint32_t id = 1; id < 2048; id++)
    if (cuptiGetCallbackName(domain, id, &name) == CUPTI_SUCCESS && name && has(name, wanted) &&
        !has(name, unwanted))
      enable(id, 1);
}

int InitializeInjection(void) {
  static const CUpti_ActivityKind kinds[] = {
      CUPTI_ACTIVITY_KIND_DEVICE, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
      CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMCPY2,
      CUPTI_ACTIVITY_KIND_MEMSET, CUPTI_ACTIVITY_KIND_MEMORY2};
  if (getenv("CUPTI_CAPTURE")) capture = fopen(getenv("CUPTI_CAPTURE"), "wb");
  cuptiSetThreadIdType(CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM);
  cuptiActivityRegisterCallbacks(requested, completed);
  for (size_t index = 0; index < sizeof kinds / sizeof *kinds; index++)
    cuptiActivityEnable(kinds[index]);
  if (capture)
    cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CUDA_EVENT),
        cuptiActivityEnable(CUPTI_ACTIVITY_KIND_SYNCHRONIZATION);
  enable_calls(CUPTI_CB_DOMAIN_DRIVER_API, cuptiActivityEnableDriverApi);
  enable_calls(CUPTI_CB_DOMAIN_RUNTIME_API, cuptiActivityEnableRuntimeApi);
  atexit(finish);
  return 1;
}
