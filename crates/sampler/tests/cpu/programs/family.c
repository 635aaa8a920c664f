// Works in a thread, in a forked child, and in that child again after an exec from a second thread.
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

FUNCTION void* in_thread(void* unused) {
  pthread_setname_np(pthread_self(), "worker");
  burn(100);
  return unused;
}

FUNCTION void in_child(void) { burn(100); }
FUNCTION void after_exec(void) { burn(100); }

static void* run_again(void* program) {
  execl(program, program, "again", NULL);
  _exit(1);
}

int main(int argc, char** argv) {
  if (argc > 1) return after_exec(), 0;
  getchar();
  pthread_t thread;
  pthread_create(&thread, NULL, in_thread, NULL);
  pthread_join(thread, NULL);
  if (fork() == 0) {
    in_child();
    pthread_create(&thread, NULL, run_again, argv[0]);
    pause();
  }
  int status;
  wait(&status);
  return status != 0;
}
