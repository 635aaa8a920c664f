// For three seconds, 3 threads launch, fill and copy without rest, and each checks what comes back.
#include "hip_program.h"

static void* work(void* unused) {
  hipStream_t stream = new_stream();
  void* memory;
  TRY(hipMalloc(&memory, 2 * MIB));
  static __thread unsigned char sent[MIB / 4], received[MIB / 4];
  struct timespec start, now;
  clock_gettime(CLOCK_MONOTONIC, &start);
  do {
    sent[0]++;
    launch(stream, 3);
    TRY(hipMemsetAsync((char*)memory + MIB, 0, 4096, stream));
    TRY(hipMemcpyAsync(memory, sent, sizeof sent, hipMemcpyHostToDevice, stream));
    TRY(hipMemcpyAsync(received, memory, sizeof sent, hipMemcpyDeviceToHost, stream));
    TRY(hipStreamSynchronize(stream));
    CHECK(received[0] == sent[0]);
    clock_gettime(CLOCK_MONOTONIC, &now);
  } while (now.tv_sec * 1e9 + now.tv_nsec < (start.tv_sec + 3) * 1e9 + start.tv_nsec);
  return unused;
}

int main(void) {
  prepare();
  in_threads(3, work);
  finish_handlers();
}
