// What every part of the simulator needs.
#pragma once
#include <elf.h>
#include <hsa/amd_hsa_queue.h>
#include <hsa/amd_hsa_signal.h>
#include <hsa/hsa_api_trace.h>
#include <hsa/hsa_ven_amd_loader.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <deque>
#include <functional>
#include <list>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace {
HsaApiTableContainer T;  // every export jumps through this, so the SDK can patch it
constexpr auto OK = HSA_STATUS_SUCCESS;
using Lock = std::unique_lock<std::mutex>;
using Packet = std::array<uint64_t, 8>;
template <class V>
hsa_status_t put(void* out, V v) {
  memcpy(out, &v, sizeof v);
  return OK;
}
hsa_status_t text(void* out, const std::string& s) {
  memcpy(out, s.c_str(), s.size() + 1);
  return OK;
}
hsa_status_t unknown(const char* what, int id = 0) {
  fprintf(stderr, "hsa-sim: not simulated: %s %#x\n", what, id);
  return HSA_STATUS_ERROR_INVALID_ARGUMENT;
}
uint64_t now() {
  timespec t;
  clock_gettime(CLOCK_BOOTTIME, &t);
  return t.tv_sec * 1000000000ull + t.tv_nsec;
}
void busy(uint64_t ns) { std::this_thread::sleep_for(std::chrono::nanoseconds(ns)); }
}  // namespace
