// Agents (handle = 0x100 + node) and the system.
#pragma once
#include "basics.h"

namespace {
constexpr uint64_t CPU = 0x100, NODES = 3, MEMORY = 64ull << 30;
const std::string ISA = "amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack-";
std::string uuid(uint64_t node) { return "GPU-000000000000100" + std::to_string(node); }
hsa_status_t agent_info(hsa_agent_t a, hsa_agent_info_t what, void* o) {
  bool gpu = a.handle != CPU;
  uint32_t node = a.handle - CPU;
  static uint32_t hdp;
#define U32(key, v) \
  case key:         \
    return put<uint32_t>(o, v)
#define STD(key, v) U32(HSA_AGENT_INFO_##key, v)
#define AMD(key, v) U32(HSA_AMD_AGENT_INFO_##key, v)
  switch (int(what)) {
    case HSA_AGENT_INFO_NAME:
      return text(o, gpu ? "gfx90a" : "simulated CPU");
    case HSA_AGENT_INFO_VENDOR_NAME:
      return text(o, gpu ? "AMD" : "CPU");
    case HSA_AMD_AGENT_INFO_PRODUCT_NAME:
      return text(o, "Simulated MI210");
    case HSA_AMD_AGENT_INFO_UUID:
      return text(o, uuid(node));
      STD(DEVICE, gpu);
      STD(NODE, node);
      STD(PROFILE, !gpu);
      STD(FEATURE, gpu);
      STD(WAVEFRONT_SIZE, 64);
      STD(WORKGROUP_MAX_SIZE, 1024);
      STD(GRID_MAX_SIZE, ~0u);
      STD(QUEUES_MAX, 128);
      STD(QUEUE_MIN_SIZE, 64);
      STD(QUEUE_MAX_SIZE, 131072);
      AMD(DRIVER_NODE_ID, node);
      AMD(DRIVER_UID, 1000 + node);
      AMD(CHIP_ID, 0x740f);
      AMD(BDFID, node << 8);
      AMD(DOMAIN, 0);
      AMD(COMPUTE_UNIT_COUNT, 104);
      AMD(COOPERATIVE_COMPUTE_UNIT_COUNT, 104);
      AMD(CACHELINE_SIZE, 64);
      AMD(NUM_XCC, 1);
      AMD(MAX_CLOCK_FREQUENCY, 1700);
      AMD(MEMORY_WIDTH, 4096);
      AMD(MEMORY_MAX_FREQUENCY, 1600);
      AMD(MAX_WAVES_PER_CU, 32);
      AMD(NUM_SIMDS_PER_CU, 4);
      AMD(NUM_SHADER_ENGINES, 8);
      AMD(NUM_SHADER_ARRAYS_PER_SE, 1);
      AMD(ASIC_REVISION, 1);
      AMD(NUM_SDMA_ENG, 2);
      AMD(NUM_SDMA_XGMI_ENG, 0);
      AMD(IOMMU_SUPPORT, 0);
      AMD(MAX_ADDRESS_WATCH_POINTS, 4);
    case HSA_AGENT_INFO_VERSION_MAJOR:
    case HSA_AGENT_INFO_VERSION_MINOR:
      return put<uint16_t>(o, 1);
    case HSA_AGENT_INFO_WORKGROUP_MAX_DIM:
      return put(o, std::array<uint16_t, 3>{1024, 1024, 1024});
    case HSA_AGENT_INFO_GRID_MAX_DIM:
      return put(o, hsa_dim3_t{~0u, ~0u, ~0u});
    case HSA_AGENT_INFO_CACHE_SIZE:
      return put(o, std::array<uint32_t, 4>{16 << 10, 8 << 20});
    case HSA_AGENT_INFO_EXTENSIONS:
      return put(o, std::array<uint8_t, 128>{});
    case HSA_AGENT_INFO_ISA:
      return put<uint64_t>(o, 1);
    case HSA_AMD_AGENT_INFO_NEAREST_CPU:
      return put(o, CPU);
    case HSA_AMD_AGENT_INFO_MEMORY_AVAIL:
      return put(o, MEMORY);
    case HSA_AMD_AGENT_INFO_TIMESTAMP_FREQUENCY:
      return put<uint64_t>(o, 25000000);
    case HSA_AMD_AGENT_INFO_MEMORY_PROPERTIES:
    case HSA_AMD_AGENT_INFO_AQL_EXTENSIONS:
      return put<uint64_t>(o, 0);
    case HSA_AMD_AGENT_INFO_HDP_FLUSH:
      return put(o, hsa_amd_hdp_flush_t{&hdp, &hdp});
    case HSA_AMD_AGENT_INFO_COOPERATIVE_QUEUES:
    case HSA_AMD_AGENT_INFO_SVM_DIRECT_HOST_ACCESS:
      return put(o, false);
  }
  return unknown("agent attribute", what);
}
hsa_status_t system_info(hsa_system_info_t what, void* o) {
  switch (int(what)) {
    case HSA_SYSTEM_INFO_VERSION_MAJOR:
    case HSA_SYSTEM_INFO_VERSION_MINOR:
      return put<uint16_t>(o, 1);
    case HSA_SYSTEM_INFO_TIMESTAMP:
      return put(o, now());
    case HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY:
      return put<uint64_t>(o, 1000000000);
    case HSA_AMD_SYSTEM_INFO_SVM_SUPPORTED ... HSA_AMD_SYSTEM_INFO_XNACK_ENABLED:
      return put(o, false);
  }
  return unknown("system attribute", what);
}
}  // namespace
