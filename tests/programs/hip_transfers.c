// Copies and fills whose own records lack their size or direction.
#include "hip_program.h"

int main(void) {
  void *host = calloc(2, MIB), *peer;
  prepare();
  TRY(hipMemcpy2D(device_memory, 1024, host, 1000, 1000, 100, hipMemcpyHostToDevice));
  TRY(hipMemcpy(host, device_memory, 64, hipMemcpyDefault));
  TRY(hipMemsetD32(device_memory, 1, 1000));
  TRY(hipSetDevice(1));
  TRY(hipMalloc(&peer, 4 * MIB));
  TRY(hipMemcpyPeer(peer, 1, device_memory, 0, 4 * MIB));
  TRY(hipMemcpyPeer(peer, 1, device_memory, 0, 4096));
  TRY(hipMemcpy(host, host + MIB, MIB, hipMemcpyHostToHost));  // The CPU does this one.
  TRY(hipDeviceSynchronize());
}
