// A fill, copies of every kind, and a graph that is replayed 5 times.
#include "hip_program.h"

int main(void) {
  void *second, *pinned;
  prepare();
  hipStream_t stream = new_stream();
  TRY(hipMalloc(&second, 4 * MIB));
  TRY(hipHostMalloc(&pinned, 4 * MIB, 0));

  TRY(hipMemsetAsync(device_memory, 0, 4 * MIB, stream));
  TRY(hipMemcpyAsync(second, device_memory, 2 * MIB, hipMemcpyDeviceToDevice, stream));
  TRY(hipMemcpyAsync(device_memory, pinned, MIB, hipMemcpyHostToDevice, stream));
  TRY(hipMemcpyDtoHAsync(pinned, device_memory, MIB / 2, stream));

  hipGraph_t graph;
  hipGraphExec_t replay;
  TRY(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  launch(stream, 3);
  TRY(hipStreamEndCapture(stream, &graph));
  TRY(hipGraphInstantiate(&replay, graph, NULL, NULL, 0));
  for (int round = 0; round < 5; round++) TRY(hipGraphLaunch(replay, stream));
  TRY(hipStreamSynchronize(stream));
  finish_handlers();
  printf("%p %p\n", device_memory, pinned);
}
