// Usage: big_graph REPLAYS. Replays 1,000 kernels, and prints how its memory grew after the first
// tenth.
#include <sys/resource.h>

#include "try.h"

long host_bytes() {
  rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss * 1024;
}

long device_bytes() {
  size_t free, all;
  TRY(cudaMemGetInfo(&free, &all));
  return all - free;
}

int main(int argc, char** argv) {
  cudaStream_t stream;
  cudaGraph_t graph;
  cudaGraphExec_t replay;
  TRY(cudaStreamCreate(&stream));
  TRY(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  for (int node = 0; node < 1000; node++) empty<<<1, 1, 0, stream>>>();
  TRY(cudaStreamEndCapture(stream, &graph));
  TRY(cudaGraphInstantiate(&replay, graph));
  long host = 0, device = 0;
  for (int round = 0, rounds = atoi(argv[1]); round < rounds; round++) {
    TRY(cudaGraphLaunch(replay, stream));
    if (round % 10 == 9) TRY(cudaStreamSynchronize(stream));
    if (round == rounds / 10) host = host_bytes(), device = device_bytes();
  }
  TRY(cudaStreamSynchronize(stream));
  printf("{\"host\": %ld, \"device\": %ld}\n", host_bytes() - host, device_bytes() - device);
}
