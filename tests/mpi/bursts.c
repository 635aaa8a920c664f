// Bursts of barriers over two seconds, in which 50 ppm of drift comes to 100 us.
#include "job.h"

int main(void) {
  begin();
  for (int burst = 0; burst < 20; burst++) {
    usleep(100000);
    for (int step = 0; step < 20; step++) MPI_Barrier(WORLD);
  }
  MPI_Finalize();
}
