// Usage: planted CODE_OBJECT loader|wait|pageable|pinned. A training loop with that fault in it.
#include <dlfcn.h>
#include <hip/hip_runtime_api.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <string>

#define TRY(call) \
  if (call) abort()

constexpr size_t BYTES = 16 << 20;
static const auto push = (int (*)(const char*))dlsym(RTLD_DEFAULT, "roctxRangePushA");
static const auto pop = (int (*)())dlsym(RTLD_DEFAULT, "roctxRangePop");

__attribute__((noinline)) void load_batch() {
  push("load");
  usleep(60000);  // loader
  pop();
}

__attribute__((noinline)) void read_loss(hipStream_t stream) {
  TRY(hipStreamSynchronize(stream));  // wait
}

void prepare_step() {
  auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(1);
  while (std::chrono::steady_clock::now() < end);
}

int main(int argc, char** argv) {
  std::string fault = argv[2];
  hipModule_t module;
  hipFunction_t saxpy;
  hipStream_t stream;
  float *data, *host = (float*)calloc(BYTES, 1), factor = 2;
  void* args[] = {&data, &data, &factor};
  TRY(hipModuleLoad(&module, argv[1]));
  TRY(hipModuleGetFunction(&saxpy, module, "saxpy"));
  TRY(hipStreamCreate(&stream));
  TRY(hipMalloc(&data, BYTES));
  if (fault == "pinned") TRY(hipHostMalloc(&host, BYTES));
  auto launch = [&](int count) {
    while (count--) TRY(hipModuleLaunchKernel(saxpy, 1, 1, 1, 64, 1, 1, 0, stream, args, nullptr));
  };
  launch(1);
  for (int step = 0; step < (fault == "wait" ? 100 : 15); step++) {
    if (fault == "loader") TRY(hipDeviceSynchronize());
    if (fault == "loader") load_batch();
    if (fault[0] == 'p') TRY(hipMemcpyAsync(data, host, BYTES, hipMemcpyHostToDevice, stream));
    prepare_step();
    launch(fault == "wait" ? 40 : 2);
    if (fault == "wait") read_loss(stream);
  }
  TRY(hipStreamSynchronize(stream));
  TRY(hipStreamDestroy(stream));
}
