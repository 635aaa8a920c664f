// Each line of its input is a number of empty kernels to launch; it answers with the seconds that
// one took. It first opens and closes a window, if its argument is "window", or runs that command.
#include <cuda_profiler_api.h>

#include <chrono>
#include <cstring>
#include <thread>

#include "try.h"

void launch(int count) {
  while (count--) empty<<<1, 1>>>();
  TRY(cudaDeviceSynchronize());
}

int main(int count, char** arguments) {
  launch(1000);
  if (count > 1 && strcmp(arguments[1], "window")) {
    if (system(arguments[1])) return 1;
  } else if (count > 1) {
    TRY(cudaProfilerStart());
    launch(1000);
    TRY(cudaProfilerStop());
  }
  std::this_thread::sleep_for(std::chrono::milliseconds(1500));
  for (int launches; scanf("%d", &launches) == 1; fflush(stdout)) {
    auto start = std::chrono::steady_clock::now();
    launch(launches);
    std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    printf("turn %g\n", took.count() / launches);
  }
}
