// Four workers make ranges until SIGTERM. Prints each one's pid, status and count of finished
// ranges.
#include "markers.h"

#include <sys/mman.h>

int main(void) {
  volatile long* done = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  pid_t workers[4];
  for (int i = 0; i < 4; i++)
    if (!(workers[i] = fork()))
      for (;; done[i]++) push("work"), usleep(200), pop();
  sleep(2);
  for (int i = 0; i < 4; i++) kill(workers[i], SIGTERM);
  for (int i = 0; i < 4; i++) {
    int status = status_of(workers[i]);
    printf("%d %d %ld\n", workers[i], status, done[i]);
  }
}
