// Does what a profiler's signal could upset, and checks that nothing shows.
#include "markers.h"

#include <time.h>
#include <ucontext.h>

#include "../../crates/sampler/tests/cpu/programs/burn.h"

static volatile sig_atomic_t urgent;

static void count(int signal) { urgent += signal == SIGURG; }

FUNCTION void with_own_handler(void) {
  struct sigaction action = {.sa_handler = count}, old;
  CHECK(sigaction(SIGURG, &action, &old) == 0 && old.sa_handler == SIG_DFL);
  burn(100);
  raise(SIGURG);
  CHECK(urgent == 1 && signal(SIGURG, SIG_DFL) == count);
}

FUNCTION void after_reset(void) {
  for (int number = 1; number < NSIG; number++) signal(number, SIG_DFL);
  burn(100);
}

FUNCTION void between_naps(void) {
  for (int i = 0; i < 100; i++) {
    burn(1);
    CHECK(usleep(100) == 0);
  }
}

FUNCTION void in_coroutine(void) { burn(100); }

FUNCTION void* with_signals_blocked(void* result) {
  burn(100);
  pthread_exit(result);
}

static void* leave(void* unused) { return unused; }

static int timers(void) {
  FILE* list = fopen("/proc/self/timers", "r");
  int found = 0;
  for (char line[200]; list && fgets(line, sizeof line, list);) found += !strncmp(line, "ID:", 3);
  return found;
}

int main(void) {
  ranges("tight", 3000000);
  with_own_handler();
  after_reset();
  between_naps();

  ucontext_t home, away;
  getcontext(&away);
  away.uc_stack = (stack_t){.ss_sp = malloc(32768), .ss_size = 32768};
  away.uc_link = &home;
  makecontext(&away, in_coroutine, 0);
  swapcontext(&home, &away);

  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, NULL);
  for (int i = 0; i < 50; i++) {
    pthread_t thread;
    void* result;
    CHECK(pthread_create(&thread, NULL, i ? leave : with_signals_blocked, &all) == 0);
    CHECK(pthread_join(thread, &result) == 0 && result == &all);
  }
  printf("%d\n", timers());
}
