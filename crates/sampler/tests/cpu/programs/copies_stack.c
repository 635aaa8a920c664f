// When its CPU-time timer fires, writes its PC, SP, frame pointer and stack, and waits for input.
#define _GNU_SOURCE
#include <signal.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

#include "burn.h"

extern char* __libc_stack_end;

static void copy(int signal, siginfo_t* info, void* context) {
  greg_t* saved = ((ucontext_t*)context)->uc_mcontext.gregs;
  greg_t registers[] = {saved[REG_RIP], saved[REG_RSP], saved[REG_RBP]};
  write(1, registers, sizeof registers);
  write(1, (char*)saved[REG_RSP], __libc_stack_end - (char*)saved[REG_RSP]);
  close(1);
  _exit(read(0, registers, 1));
}

FUNCTION void spin(void) {
  for (;;) continue;
}

int main(void) {
  sigaction(SIGPROF, &(struct sigaction){.sa_sigaction = copy, .sa_flags = SA_SIGINFO}, NULL);
  setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_usec = 20000}, NULL);
  spin();
}
