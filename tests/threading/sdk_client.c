// A client of rocprofiler-sdk 1.x that counts OpenMP's events. It declares the little that it
// needs, so that it builds without AMD's headers.
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { OMPT = 15, EXIT = 2 };

typedef struct {
  uint64_t context, thread, correlation[3];
  int kind, operation, phase;
  void* payload;
} Record;

int rocprofiler_create_context(uint64_t* context);
int rocprofiler_start_context(uint64_t context);
int rocprofiler_configure_callback_tracing_service(uint64_t context, int kind, int* operations,
                                                   size_t count,
                                                   void (*callback)(Record, void*, void*),
                                                   void* data);
int rocprofiler_query_callback_tracing_kind_operation_name(int kind, int operation,
                                                           const char** name, uint64_t* length);

static int regions;

static void count(Record record, void* kept, void* data) {
  const char* name = "";
  rocprofiler_query_callback_tracing_kind_operation_name(OMPT, record.operation, &name, NULL);
  if (record.phase != EXIT && strstr(name, "parallel_begin")) regions++;
}

static int initialize(void* finalize, void* data) {
  uint64_t context = 0;
  rocprofiler_create_context(&context);
  rocprofiler_configure_callback_tracing_service(context, OMPT, NULL, 0, count, NULL);
  return rocprofiler_start_context(context);
}

static void finalize(void* data) { printf("client: %d regions\n", regions); }

void* rocprofiler_configure(uint32_t version, const char* text, uint32_t priority, void* id) {
  static struct {
    size_t size;
    void *initialize, *finalize, *data;
  } result = {sizeof result, initialize, finalize, NULL};
  return &result;
}
