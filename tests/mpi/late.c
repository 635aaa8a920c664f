// A hundred barriers, at which rank 3 arrives 5 ms late.
#include "job.h"

#include <roctracer/roctx.h>

int main(void) {
  begin();
  for (int step = 0; step < 100; step++) {
    roctxRangePushA("work");
    if (rank == 3) usleep(5000);
    roctxRangePop();
    MPI_Barrier(WORLD);
  }
  MPI_Finalize();
}
