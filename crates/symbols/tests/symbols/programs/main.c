// Reaches dump() by the route that its argument names.
#include <pthread.h>
#include <string.h>
#include <signal.h>

void dump(void);
void exported(void);

static volatile int calls;

static void* thread(void* unused) {
  dump();
  return unused;
}

static void handler(int number) {
  dump();
  calls++;
}

// Faults in its first instruction, so the address before that belongs to something else.
__attribute__((noipa)) void faults(volatile int* nowhere) { *nowhere = 0; }

__attribute__((noipa)) void recursive(int depth) {
  depth ? recursive(depth - 1) : dump();
  calls++;
}

__attribute__((noipa)) void use(void* first, void* second) { dump(); }

// On x86-64, GCC describes this frame with expressions that read the stack.
__attribute__((noipa)) void realigned(int size) {
  _Alignas(64) char aligned[64];
  char variable[size];
  use(aligned, variable);
}

int main(int count, char** arguments) {
  const char* route = arguments[1];
  pthread_t id;
  if (!strcmp(route, "chain")) exported();
  if (!strcmp(route, "deep")) recursive(1000);
  if (!strcmp(route, "realigned")) realigned(count);
  if (!strcmp(route, "signal") && signal(SIGSEGV, handler) != SIG_ERR) faults(NULL);
  if (!strcmp(route, "thread") && !pthread_create(&id, NULL, thread, NULL)) pthread_join(id, NULL);
  return 1;
}
