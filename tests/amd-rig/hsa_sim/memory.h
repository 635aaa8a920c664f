// Memory pools (handle = agent * 16 + flags), allocations and copies.
#pragma once
#include "agents.h"
#include "queues.h"

namespace {
hsa_status_t pool_info(hsa_amd_memory_pool_t p, hsa_amd_memory_pool_info_t what, void* o) {
  uint32_t flags = p.handle % 16;  // 0 stands for the group (LDS) segment
  switch (int(what)) {
    U32(HSA_AMD_MEMORY_POOL_INFO_SEGMENT, flags ? HSA_AMD_SEGMENT_GLOBAL : HSA_AMD_SEGMENT_GROUP);
    U32(HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS, flags);
    U32(HSA_AMD_MEMORY_POOL_INFO_LOCATION, p.handle / 16 != CPU);
    case HSA_AMD_MEMORY_POOL_INFO_SIZE:
    case HSA_AMD_MEMORY_POOL_INFO_ALLOC_MAX_SIZE:
      return put<size_t>(o, flags ? MEMORY : 65536);
    case HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_ALLOWED:
    case HSA_AMD_MEMORY_POOL_INFO_ACCESSIBLE_BY_ALL:
      return put(o, flags != 0);
    case HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_GRANULE:
    case HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_ALIGNMENT:
    case HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_REC_GRANULE:
      return put<size_t>(o, 4096);
  }
  return unknown("pool attribute", what);
}
struct Block {
  size_t size;
  uint64_t pool;
};
auto& blocks = *new std::map<char*, Block>;
hsa_status_t allocate(hsa_amd_memory_pool_t p, size_t n, uint32_t, void** out) {
  void* m = n > MEMORY ? MAP_FAILED
                       : mmap(0, n, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (m == MAP_FAILED) return HSA_STATUS_ERROR_OUT_OF_RESOURCES;
  Lock l(mu);
  blocks[(char*)m] = {n, p.handle};
  return put(out, m);
}
hsa_status_t release(void* p) {
  Lock l(mu);
  if (auto it = blocks.find((char*)p); it != blocks.end())
    munmap(p, it->second.size), blocks.erase(it);
  return OK;
}
hsa_status_t pointer_info(const void* p, hsa_amd_pointer_info_t* info, void* (*)(size_t),
                          uint32_t* n, hsa_agent_t**) {
  Lock l(mu);
  hsa_amd_pointer_info_t r{std::min<uint32_t>(info->size, sizeof r)};
  if (auto it = blocks.upper_bound((char*)p);
      it != blocks.begin() && (--it, p < it->first + it->second.size))
    r = {r.size,
         HSA_EXT_POINTER_TYPE_HSA,
         it->first,
         it->first,
         it->second.size,
         nullptr,
         {it->second.pool / 16},
         uint32_t(it->second.pool % 16)};
  memcpy(info, &r, r.size);
  if (n) *n = 0;
  return OK;
}
hsa_status_t on_copy_engine(uint32_t count, const hsa_signal_t* after, hsa_signal_t done,
                            std::function<void()> copy) {
  static auto* sdma = new Engine("sim-sdma");
  sdma->push([=, after = std::vector(after, after + count)] {
    for (auto s : after) wait_zero(s);
    uint64_t start = now();
    copy(), busy(5000);
    complete(done, start);
  });
  return OK;
}
hsa_status_t async_copy(void* to, hsa_agent_t, const void* from, hsa_agent_t, size_t n,
                        uint32_t count, const hsa_signal_t* after, hsa_signal_t done) {
  return on_copy_engine(count, after, done, [=] { memmove(to, from, n); });
}
char* row(const hsa_pitched_ptr_t& p, hsa_dim3_t origin, size_t y, size_t z) {
  return (char*)p.base + origin.x + (origin.y + y) * p.pitch + (origin.z + z) * p.slice;
}
hsa_status_t async_copy_rect(const hsa_pitched_ptr_t* to, const hsa_dim3_t* to_origin,
                             const hsa_pitched_ptr_t* from, const hsa_dim3_t* from_origin,
                             const hsa_dim3_t* size, hsa_agent_t, hsa_amd_copy_direction_t,
                             uint32_t count, const hsa_signal_t* after, hsa_signal_t done) {
  auto copy = [to = *to, to_origin = *to_origin, from = *from, from_origin = *from_origin,
               size = *size] {
    for (size_t z = 0; z < size.z; z++)
      for (size_t y = 0; y < size.y; y++)
        memmove(row(to, to_origin, y, z), row(from, from_origin, y, z), size.x);
  };
  return on_copy_engine(count, after, done, copy);
}
}  // namespace
