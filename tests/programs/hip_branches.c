// Usage: hip_branches [split]. Captures a fill, then a kernel on each of two streams, then a copy
// within the GPU, each in a range of its own, and replays the graph 5 times. With `split` the fill
// is not aligned, and HIP does it in three parts.
#include "hip_program.h"

int main(int argc, char** argv) {
  prepare();
  hipStream_t trunk = new_stream(), branch = new_stream();
  hipEvent_t forked, joined;
  hipGraph_t graph;
  hipGraphExec_t instance;
  TRY(hipEventCreate(&forked));
  TRY(hipEventCreate(&joined));

  TRY(hipStreamBeginCapture(trunk, hipStreamCaptureModeGlobal));
  push("clear");
  TRY(hipMemsetAsync(device_memory + (argc > 1), 0, MIB, trunk));
  pop();
  TRY(hipEventRecord(forked, trunk));
  TRY(hipStreamWaitEvent(branch, forked, 0));
  push("trunk"), launch(trunk, 1), pop();
  push("branch"), launch(branch, 1), pop();
  TRY(hipEventRecord(joined, branch));
  TRY(hipStreamWaitEvent(trunk, joined, 0));
  push("keep");
  TRY(hipMemcpyAsync(device_memory + 2 * MIB, device_memory, 2 * MIB, hipMemcpyDeviceToDevice,
                     trunk));
  pop();
  TRY(hipStreamEndCapture(trunk, &graph));

  TRY(hipGraphInstantiate(&instance, graph, NULL, NULL, 0));
  for (int i = 0; i < 5; i++) TRY(hipGraphLaunch(instance, trunk));
  TRY(hipDeviceSynchronize());
  finish_handlers();
}
