// Keeps the GPU's queue from ever emptying, with kernels of 10 ms, and is killed after the 300th.
#include <csignal>

#include "try.h"

int main() {
  constexpr int AHEAD = 8;
  cudaEvent_t done[AHEAD];
  for (auto& event : done) TRY(cudaEventCreate(&event));
  for (int launch = 0; launch < 300 + AHEAD; launch++) {
    TRY(cudaEventSynchronize(done[launch % AHEAD]));
    spin<<<1, 1>>>(10000000);
    TRY(cudaEventRecord(done[launch % AHEAD]));
  }
  raise(SIGKILL);
}
