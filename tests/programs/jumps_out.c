// A signal's handler jumps out of a push for good. The signal comes from reading the name.
#include "markers.h"

#include <setjmp.h>
#include <sys/mman.h>

static sigjmp_buf back;
static volatile long calls;

static void jump(int signal) { siglongjmp(back, 1); }
static void* work(void* unused) { return ranges("other thread", 10), NULL; }
__attribute__((noinline)) void later(void) { calls++; }

int main(void) {
  ranges("before", 10);
  signal(SIGSEGV, jump);
  if (!sigsetjmp(back, 1)) push(mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  for (int i = 0; i < 100; i++) mark("after");
  for (int i = 0; i < 20000; i++) later();
  in_threads(1, work);
}
