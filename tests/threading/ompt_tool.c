// A user's OMPT tool. It keeps a value in each region, and prints what it saw. With DECLINE in the
// environment, it registers its callbacks and then backs out.
#include <omp-tools.h>
#include <stdio.h>
#include <stdlib.h>

static int regions, targets;
static ompt_get_callback_t get;

static void begin(ompt_data_t* task, const ompt_frame_t* frame, ompt_data_t* region,
                  unsigned threads, int flags, const void* code) {
  if (getenv("DECLINE")) abort();
  region->value = region->value == 0 && task->value == 0 ? 7 : 0;
}

static void end(ompt_data_t* region, ompt_data_t* task, int flags, const void* code) {
  regions += region->value == 7;
}

static void target(ompt_target_t kind, ompt_scope_endpoint_t endpoint, int device,
                   ompt_data_t* task, ompt_id_t id, const void* code) {
  targets += endpoint == ompt_scope_begin;
}

static int initialize(ompt_function_lookup_t lookup, int device, ompt_data_t* data) {
  ompt_set_callback_t set = (ompt_set_callback_t)lookup("ompt_set_callback");
  set(ompt_callback_parallel_begin, (ompt_callback_t)begin);
  set(ompt_callback_parallel_end, (ompt_callback_t)end);
  set(ompt_callback_target, (ompt_callback_t)target);
  get = (ompt_get_callback_t)lookup("ompt_get_callback");
  return !getenv("DECLINE");
}

static void finalize(ompt_data_t* data) {
  ompt_callback_t kept = NULL;
  get(ompt_callback_parallel_end, &kept);
  data->value += kept == (ompt_callback_t)end;
  printf("tool %d: %d regions, %d targets\n", (int)data->value, regions, targets);
}

ompt_start_tool_result_t* ompt_start_tool(unsigned version, const char* runtime) {
  static ompt_start_tool_result_t tool = {initialize, finalize, {.value = 41}};
  return &tool;
}
