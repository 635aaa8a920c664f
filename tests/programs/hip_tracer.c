// Traces itself as roctracer does, through HIP's one slot for a tracer: 4 kernels run before it
// takes the slot, 6 while it has it, and 5 after it has cleared it. Prints how many launches it saw
// begin and end, and how many kernels came with the numbers that it gave those launches.
#include "hip_program.h"

enum { WORK = 2, CALLS = 3, FIRST_NUMBER = 1000, KEPT = 77 };

// hip_api_trace_data_t, as HIP 6 has it.
typedef struct Call {
  uint64_t correlation;
  char arguments[1512];
  uint64_t kept[2];
  void (*enter)(uint32_t, struct Call*), (*exit)(uint32_t, struct Call*);
} Call;

typedef struct {
  uint32_t domain, kind, operation;
  uint64_t correlation;
} Work;

void hipRegisterTracerCallback(int (*)(uint32_t, uint32_t, void*));

static _Atomic int begun, ended, kernels;

static void on_enter(uint32_t operation, Call* call) {
  begun += call->correlation == FIRST_NUMBER + begun;
  call->kept[1] = KEPT;
}

static void on_exit_call(uint32_t operation, Call* call) {
  ended += call->correlation == FIRST_NUMBER + ended && call->kept[1] == KEPT;
}

static int trace(uint32_t domain, uint32_t operation, void* data) {
  if (domain == WORK && operation == 0) {
    if (data) kernels += ((Work*)data)->correlation == FIRST_NUMBER + kernels;
    return 0;
  }
  if (domain != CALLS || strcmp(hipApiName(operation), "hipModuleLaunchKernel")) return -1;
  Call* call = data;
  call->correlation = FIRST_NUMBER + begun, call->enter = on_enter, call->exit = on_exit_call;
  return 0;
}

static void run(int count) {
  launch(NULL, count);
  TRY(hipDeviceSynchronize());
  finish_handlers();
}

int main(void) {
  prepare();
  run(4);
  hipRegisterTracerCallback(trace);
  run(6);
  hipRegisterTracerCallback(NULL);
  run(5);
  printf("%d %d %d\n", begun, ended, kernels);
}
