// Usage: hip_graphs KERNELS REPLAYS [paused]. Captures KERNELS kernels in the range "layer 1", then
// one more and a copy of 2 MiB in "layer 2", and replays the graph.
#include "hip_program.h"

int main(int argc, char** argv) {
  void* pinned;
  hipGraph_t graph;
  hipGraphExec_t instance;
  set_paused(argc > 3);
  prepare();
  hipStream_t stream = new_stream();
  TRY(hipHostMalloc(&pinned, 2 * MIB, 0));

  TRY(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  push("layer 1"), launch(stream, atoi(argv[1])), pop();
  push("layer 2"), launch(stream, 1);
  TRY(hipMemcpyAsync(pinned, device_memory, 2 * MIB, hipMemcpyDeviceToHost, stream));
  pop();
  TRY(hipStreamEndCapture(stream, &graph));
  TRY(hipGraphInstantiate(&instance, graph, NULL, NULL, 0));
  TRY(hipGraphDestroy(graph));

  set_paused(0);
  push("replays");
  for (int left = atoi(argv[2]); left; left--) TRY(hipGraphLaunch(instance, stream));
  pop();
  TRY(hipStreamSynchronize(stream));
  finish_handlers();
}
