// What the HIP programs share. CODE_OBJECT is the path of the rig's kernels.hsaco.
#pragma once
#define _GNU_SOURCE
#include <dlfcn.h>
#include <hip/hip_runtime_api.h>
#include <semaphore.h>

#include "markers.h"

#define TRY(call) CHECK((call) == hipSuccess)
#define MIB (1 << 20)

static hipFunction_t saxpy;
static void* device_memory;

// Loads the kernel, and allocates 4 MiB for it.
static inline void prepare(void) {
  hipModule_t module;
  TRY(hipModuleLoad(&module, CODE_OBJECT));
  TRY(hipModuleGetFunction(&saxpy, module, "saxpy"));
  TRY(hipMalloc(&device_memory, 4 * MIB));
}

static inline hipStream_t new_stream(void) {
  hipStream_t stream;
  TRY(hipStreamCreate(&stream));
  return stream;
}

static inline void launch(hipStream_t stream, int count) {
  float factor = 2;
  void* arguments[] = {&device_memory, &device_memory, &factor};
  while (count--) TRY(hipModuleLaunchKernel(saxpy, 2, 1, 1, 64, 1, 1, 0, stream, arguments, NULL));
}

// The ROCTx that the tests link is too old to have these.
static inline void set_paused(int paused) {
  int (*call)(uint64_t) =
      dlsym(RTLD_DEFAULT, paused ? "roctxProfilerPause" : "roctxProfilerResume");
  CHECK(call && call(0) == 0);
}

// Gives HSA's handler thread a job, which it does after those that are ready now.
static inline void on_handler_thread(_Bool (*job)(int64_t, void*), void* data) {
  int (*create)(int64_t, uint32_t, void*, uint64_t*) = dlsym(RTLD_DEFAULT, "hsa_signal_create");
  int (*when)(uint64_t, int, int64_t, void*, void*) =
      dlsym(RTLD_DEFAULT, "hsa_amd_signal_async_handler");
  enum { EQUALS };
  uint64_t signal;
  CHECK(!create(0, 0, NULL, &signal) && !when(signal, EQUALS, 0, job, data));
}

static inline _Bool post(int64_t value, void* semaphore) { return sem_post(semaphore), 0; }

// After a synchronisation returns, HIP may still be releasing a graph on the handler thread. Its
// destructors do not wait for that, so a program that exits at once can crash.
static inline void finish_handlers(void) {
  static sem_t done;
  CHECK(!sem_init(&done, 0, 0));
  on_handler_thread(post, &done);
  while (sem_wait(&done)) continue;
}
