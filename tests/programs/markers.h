// ROCTx, or with -DNVTX the same calls through NVTX, and a few things that test programs share.
#pragma once
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef NVTX
#include <nvtx3/nvToolsExt.h>
#define push nvtxRangePushA
#define pop nvtxRangePop
#define mark nvtxMarkA
#define start nvtxRangeStartA
#define stop nvtxRangeEnd
#else
#include <roctracer/roctx.h>
#define push roctxRangePushA
#define pop roctxRangePop
#define mark roctxMarkA
#define start roctxRangeStartA
#define stop roctxRangeStop
#endif

#define CHECK(condition) \
  if (!(condition)) fprintf(stderr, "line %d: %s is false\n", __LINE__, #condition), _exit(99)

static inline void ranges(const char* name, long count) {
  while (count--) push(name), pop();
}

// As a shell gives it.
static inline int status_of(pid_t child) {
  int status;
  CHECK(waitpid(child, &status, 0) == child);
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

static inline void in_threads(int count, void* (*body)(void*)) {
  pthread_t threads[count];
  for (long i = 0; i < count; i++) CHECK(!pthread_create(&threads[i], NULL, body, (void*)i));
  for (int i = 0; i < count; i++) pthread_join(threads[i], NULL);
}

// A field of /proc/PID/status, such as "VmRSS:".
static inline long status_field(pid_t pid, const char* field) {
  char text[8192] = {0};
  sprintf(text, "/proc/%d/status", pid);
  FILE* file = fopen(text, "r");
  CHECK(file && fread(text, 1, sizeof text - 1, file) && !fclose(file));
  return atol(strstr(text, field) + strlen(field));
}
