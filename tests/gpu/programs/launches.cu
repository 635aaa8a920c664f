// Usage: launches COUNT [MICROSECONDS]. Launches empty kernels, that far apart; waits; exits.
#include <unistd.h>

#include "try.h"

int main(int argc, char** argv) {
  for (int launch = 0; launch < atoi(argv[1]); launch++) {
    empty<<<1, 1>>>();
    if (argc > 2) usleep(atoi(argv[2]));
  }
  TRY(cudaDeviceSynchronize());
}
