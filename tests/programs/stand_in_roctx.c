// Stands in for librocprofiler-sdk-roctx and libroctracer64, which no package registry has. With no
// tool of AMD's running, their functions do nothing either.
#include <stdint.h>

int roctxRangePushA(const char* name) { return 0; }
int roctxRangePop(void) { return 0; }
uint64_t roctxRangeStartA(const char* name) { return 0; }
void roctxRangeStop(uint64_t id) {}
void roctxMarkA(const char* name) {}
int roctxNameOsThread(const char* name) { return 0; }
int roctxGetThreadId(uint64_t* id) { return 0; }
int roctxProfilerPause(uint64_t id) { return 0; }
int roctxProfilerResume(uint64_t id) { return 0; }
void roctracer_start(void) {}
void roctracer_stop(void) {}
