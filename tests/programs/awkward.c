// Makes ranges at moments when little else works, and checks that they leave errno alone.
#include "markers.h"

#include <errno.h>
#include <sys/time.h>

static pthread_key_t key;
static volatile int interrupts;

__attribute__((constructor)) static void before_main(void) { ranges("constructor", 1); }
__attribute__((destructor)) static void after_main(void) { ranges("destructor", 1); }
static void at_thread_exit(void* unused) { ranges("thread destructor", 1); }
static void interrupt(int signal) { mark("interrupt"), interrupts++; }

static void* work(void* unused) {
  pthread_cancel(pthread_self());
  errno = EDOM;
  ranges("thread", 1);
  CHECK(errno == EDOM);
  pthread_setspecific(key, "");
  pthread_setname_np(pthread_self(), "renamed");
  return NULL;
}

int main(void) {
  for (int descriptor = 3; descriptor < 1024; descriptor++) close(descriptor);
  pthread_key_create(&key, at_thread_exit);
  in_threads(1, work);
  if (!fork()) ranges("child", 1), _exit(0);
  wait(NULL);

  signal(SIGALRM, interrupt);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
  ranges("interrupted", 1000000);
  setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
  printf("%d\n", interrupts);
}
