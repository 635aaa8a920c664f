// Usage: hip_work CODE_OBJECT. A fill, copies of every kind, and a graph that is replayed 5 times.
#include <hip/hip_runtime_api.h>

#include <cstdio>
#include <cstdlib>

#define TRY(call) \
  if (hipError_t error = (call)) printf("%s: %s\n", #call, hipGetErrorName(error)), exit(1)

int main(int argc, char** argv) {
  constexpr size_t BYTES = 4 << 20;
  hipModule_t module;
  hipFunction_t saxpy;
  hipStream_t stream;
  float *first, *second, *pinned, factor = 2;
  void* args[] = {&first, &second, &factor};
  TRY(hipModuleLoad(&module, argv[1]));
  TRY(hipModuleGetFunction(&saxpy, module, "saxpy"));
  TRY(hipStreamCreate(&stream));
  TRY(hipMalloc(&first, BYTES));
  TRY(hipMalloc(&second, BYTES));
  TRY(hipHostMalloc(&pinned, BYTES));

  TRY(hipMemsetAsync(first, 0, BYTES, stream));
  TRY(hipMemcpyAsync(second, first, BYTES / 2, hipMemcpyDeviceToDevice, stream));
  TRY(hipMemcpyAsync(first, pinned, BYTES / 4, hipMemcpyHostToDevice, stream));
  TRY(hipMemcpyDtoHAsync(pinned, first, BYTES / 8, stream));

  hipGraph_t graph;
  hipGraphExec_t replay;
  TRY(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  for (int node = 0; node < 3; node++)
    TRY(hipModuleLaunchKernel(saxpy, 1, 1, 1, 64, 1, 1, 0, stream, args, nullptr));
  TRY(hipStreamEndCapture(stream, &graph));
  TRY(hipGraphInstantiate(&replay, graph, nullptr, nullptr, 0));
  for (int round = 0; round < 5; round++) TRY(hipGraphLaunch(replay, stream));
  TRY(hipStreamSynchronize(stream));
}
