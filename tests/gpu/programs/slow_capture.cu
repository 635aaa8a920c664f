// Captures a graph so slowly that the profiler flushes in the middle, which must not spoil it.
#include <unistd.h>

#include "try.h"

int main() {
  cudaStream_t stream;
  cudaGraph_t graph;
  cudaGraphExec_t replay;
  TRY(cudaStreamCreate(&stream));
  spin<<<1, 1, 0, stream>>>(200000000);
  TRY(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  for (int node = 0; node < 10; node++) empty<<<1, 1, 0, stream>>>(), usleep(60000);
  TRY(cudaStreamEndCapture(stream, &graph));
  TRY(cudaGraphInstantiate(&replay, graph));
  TRY(cudaGraphLaunch(replay, stream));
  TRY(cudaDeviceSynchronize());
}
