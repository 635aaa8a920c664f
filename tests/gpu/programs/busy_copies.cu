// Usage: busy_copies SECONDS KIND... A thread for each KIND, which is runtime, driver or graph, is
// nearly always inside a fill or a copy, and checks its result. Prints a line once they run.
#include <cuda.h>

#include <atomic>
#include <chrono>
#include <string>
#include <thread>
#include <vector>

#include "try.h"

static std::atomic<bool> is_over;

void work(std::string kind) {
  constexpr int BYTES = 1 << 19;
  cudaStream_t stream;
  unsigned char *from, *to, found;
  TRY(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  TRY(cudaMalloc(&from, BYTES));
  TRY(cudaMalloc(&to, BYTES));
  auto fill_and_copy = [&](unsigned char value) {
    if (kind == "driver") {
      TRY((cudaError_t)cuMemsetD8Async((CUdeviceptr)from, value, BYTES, stream));
      TRY((cudaError_t)cuMemcpyDtoDAsync((CUdeviceptr)to, (CUdeviceptr)from, BYTES, stream));
    } else {
      TRY(cudaMemsetAsync(from, value, BYTES, stream));
      TRY(cudaMemcpyAsync(to, from, BYTES, cudaMemcpyDeviceToDevice, stream));
    }
  };
  cudaGraphExec_t replay = nullptr;
  if (kind == "graph") {
    cudaGraph_t graph;
    TRY(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
    fill_and_copy(0);
    empty<<<1, 1, 0, stream>>>();
    TRY(cudaStreamEndCapture(stream, &graph));
    TRY(cudaGraphInstantiate(&replay, graph));
  }
  for (unsigned char value = 0; !is_over; value++) {
    for (int round = 0; round < 200; round++) {
      if (round % 10 == 0) {
        empty<<<1, 1, 0, stream>>>();
        TRY(cudaMemcpyAsync(to, &value, 1, cudaMemcpyHostToDevice, stream));
        if (replay) TRY(cudaGraphLaunch(replay, stream));
      }
      fill_and_copy(value);
    }
    TRY(cudaMemcpyAsync(&found, to, 1, cudaMemcpyDeviceToHost, stream));
    TRY(cudaStreamSynchronize(stream));
    if (found != value) fprintf(stderr, "%d is not %d\n", found, value), exit(1);
  }
}

int main(int count, char** arguments) {
  empty<<<1, 1>>>();
  TRY(cudaDeviceSynchronize());
  std::vector<std::thread> threads;
  for (int index = 2; index < count; index++) threads.emplace_back(work, arguments[index]);
  puts("busy"), fflush(stdout);
  std::this_thread::sleep_for(std::chrono::seconds(atoi(arguments[1])));
  is_over = true;
  for (auto& thread : threads) thread.join();
}
