// Launches 10 kernels, 100 while the capture is paused, and 20 more.
#include <dlfcn.h>

#include "try.h"

void launch(int count, const char* then) {
  while (count--) empty<<<1, 1>>>();
  if (then) reinterpret_cast<int (*)(unsigned long)>(dlsym(RTLD_DEFAULT, then))(0);
}

int main() {
  launch(10, "roctxProfilerPause");
  launch(100, "roctxProfilerResume");
  launch(20, nullptr);
  TRY(cudaDeviceSynchronize());
}
