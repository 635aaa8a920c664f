// Puts code twice at one address, under two names that it gives in a perf map.
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "burn.h"

// push rbp; mov rbp, rsp; call rdi; pop rbp; ret
static const unsigned char CODE[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};

// Works until it gets a byte of input.
FUNCTION void callback(void) {
  struct pollfd input = {.fd = 0, .events = POLLIN};
  while (poll(&input, 1, 0) == 0) burn(5);
  read(0, &input, 1);
}

int main(void) {
  char path[64];
  sprintf(path, "/tmp/perf-%d.map", getpid());
  FILE* map = fopen(path, "w");
  int access = PROT_READ | PROT_WRITE | PROT_EXEC;
  void* code = mmap(NULL, sizeof CODE, access, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memcpy(code, CODE, sizeof CODE);
  for (int version = 1; version <= 2; version++) {
    fprintf(map, "%lx %zx compiled code %d\n", (unsigned long)code, sizeof CODE, version);
    fflush(map);
    ((void (*)(void (*)(void)))code)(callback);
  }
  return unlink(path);
}
