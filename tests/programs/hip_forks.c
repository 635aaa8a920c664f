// Runs 10 kernels, forks a child that makes one range and exits, and runs 10 more.
#include "hip_program.h"

int main(void) {
  prepare();
  launch(NULL, 10);
  TRY(hipDeviceSynchronize());
  finish_handlers();
  pid_t child = fork();
  if (!child) ranges("child", 1), exit(0);
  CHECK(status_of(child) == 0);
  launch(NULL, 10);
  TRY(hipDeviceSynchronize());
}
