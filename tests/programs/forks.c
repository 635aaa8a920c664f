// Forks 8 children, inside a range, while other threads make ranges. Child N makes 100 + N ranges.
// The last fork bypasses libc's handlers. Prints the children's pids.
#include "markers.h"

#include <sys/syscall.h>

static _Atomic int finished;

static void* work(void* index) {
  if (index) {
    while (!finished) ranges("parent", 10), usleep(10);
    return NULL;
  }
  for (int i = 0; i < 8; i++) {
    push("forking");
    pid_t child = i < 7 ? fork() : syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    pop();
    if (!child) {
      ranges("child", 100 + i);
      if (i % 3 == 0) exit(0);
      if (i % 3 == 1) _exit(0);
      kill(getpid(), SIGTERM), pause();
    }
    CHECK(status_of(child) == (i % 3 == 2 ? 128 + SIGTERM : 0));
    dprintf(1, "%d\n", child);
  }
  finished = 1;
  return NULL;
}

int main(void) { in_threads(4, work); }
