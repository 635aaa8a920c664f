// Starts HIP, loads its kernel and runs 5 while paused; runs 3 after resuming, and 7 paused again.
#include "hip_program.h"

int main(void) {
  set_paused(1);
  prepare();
  launch(NULL, 5);
  set_paused(0);
  launch(NULL, 3);
  set_paused(1);
  launch(NULL, 7);
  TRY(hipMemset(device_memory, 0, MIB));
  TRY(hipDeviceSynchronize());
}
