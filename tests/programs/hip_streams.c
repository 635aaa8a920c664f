// One kernel on the default stream, 3 on a producer, and 2 on a consumer that waits for those 3.
// Then the producer is destroyed, and a new stream, which may get its handle, runs 4.
#include "hip_program.h"

int main(void) {
  prepare();
  launch(NULL, 1);
  TRY(hipDeviceSynchronize());

  hipStream_t producer = new_stream(), consumer = new_stream();
  hipEvent_t produced;
  TRY(hipEventCreate(&produced));
  push("step");
  push("produce"), launch(producer, 3), pop();
  TRY(hipEventRecord(produced, producer));
  TRY(hipStreamWaitEvent(consumer, produced, 0));
  launch(consumer, 2);
  pop();
  TRY(hipDeviceSynchronize());

  TRY(hipStreamDestroy(producer));
  launch(new_stream(), 4);
  TRY(hipDeviceSynchronize());
}
