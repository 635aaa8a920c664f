// Signals that land anywhere, in stubs and hooks too. The first argument says what their handler
// does: it walks the stack, or jumps out, or the thread is cancelled.
#include <execinfo.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>
#include <atomic>
#include "corpus.h"

static volatile long busy_calls, handled, reached;
static void* outermost;
static sigjmp_buf restart;
static std::atomic<int> started, cleaned;

KEPT long leaf(long x) {
  EFFECT();
  return x + 1;
}

KEPT void busy() { busy_calls = leaf(busy_calls); }

KEPT void in_handler() { handled = handled + 1; }

KEPT void afterwards() { reached = reached; }

static void* last_frame() {
  void* frames[64];
  return frames[backtrace(frames, 64) - 1];
}

static void walk(int) {
  in_handler();
  reached = reached + (last_frame() == outermost);
}

static void jump(int) {
  in_handler();
  siglongjmp(restart, 1);
}

static void set_timer(void (*handler)(int), long microseconds) {
  signal(SIGALRM, handler);
  itimerval timer = {{0, microseconds}, {0, microseconds}};
  setitimer(ITIMER_REAL, &timer, nullptr);
}

static void* spin(void*) {
  struct Guard {
    ~Guard() { cleaned++; }
  } guard;
  // Through a pointer, so that the compiler expects the call to unwind.
  void (*volatile loop)() = [] {
    busy();
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, nullptr);
    for (started++;;) busy();
  };
  loop();
  return nullptr;
}

int main(int, char** words) {
  outermost = last_frame();
  if (!strcmp(words[1], "cancel")) {
    for (int i = 0; i < 30; i++) {
      pthread_t thread;
      pthread_create(&thread, nullptr, spin, nullptr);
      while (started <= i) nap(1);
      pthread_cancel(thread);
      pthread_join(thread, nullptr);
    }
    handled = started, reached = cleaned;
  } else if (!strcmp(words[1], "jump")) {
    // Enough to land in the turn of a page, which is rare. Each is asked for when the last is over.
    static time_t deadline = time(nullptr) + 10;
    signal(SIGALRM, jump);
    sigsetjmp(restart, 1);
    if (handled < 50000 && time(nullptr) < deadline)
      for (ualarm(1 + handled % 20, 0);;) busy();
  } else {
    set_timer(walk, 100);
    while (handled < 500) busy();
    set_timer(SIG_IGN, 0);
  }
  for (int i = 0; i < 100; i++) afterwards();
  printf("%ld %ld %ld\n", busy_calls, handled, reached);
}
