// A child makes 100,000 ranges, and is killed inside one more.
#include "markers.h"

int main(void) {
  int ready[2];
  CHECK(!pipe(ready));
  pid_t child = fork();
  if (!child) {
    ranges("done", 100000);
    push("open");
    CHECK(write(ready[1], "", 1) == 1);
    pause();
  }
  CHECK(read(ready[0], &(char){0}, 1) == 1);
  kill(child, SIGKILL);
  CHECK(status_of(child) == 128 + SIGKILL);
}
