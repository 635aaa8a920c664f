// Calls hipMalloc from the main thread, from a second thread and on a coroutine's stack.
#include "hip_program.h"

#include <sys/mman.h>
#include <ucontext.h>

#define OWN_FRAME __attribute__((noipa, optimize("no-optimize-sibling-calls")))

OWN_FRAME static void allocate(void) {
  void* memory;
  TRY(hipMalloc(&memory, 4096));
}

OWN_FRAME static void on_main(void) { allocate(); }
OWN_FRAME static void* on_thread(void* unused) { return allocate(), unused; }
OWN_FRAME static void on_coroutine(void) { allocate(); }

int main(void) {
  on_main();
  in_threads(1, on_thread);

  // Nothing can be read above this stack, so a copy that overshoots would crash.
  char* stack = mmap(NULL, 2 * MIB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(!mprotect(stack, MIB, PROT_READ | PROT_WRITE));
  ucontext_t caller, coroutine;
  getcontext(&coroutine);
  coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = MIB};
  coroutine.uc_link = &caller;
  makecontext(&coroutine, on_coroutine, 0);
  CHECK(!swapcontext(&caller, &coroutine));
}
