// A queue's scratch memory. None is allocated: this only tells tools, through the tools API table,
// what ROCr would do on a gfx90a, in the same order and from the same threads.
#pragma once
#include "signals.h"

namespace {
class Scratch {
 public:
  explicit Scratch(const hsa_queue_t* queue) : queue(queue) {}

  void before(const hsa_kernel_dispatch_packet_t& kernel, uint64_t packet_index) {
    if (kernel.private_segment_size > bytes_per_lane)
      on_handler_thread([&] { grow(kernel, packet_index); });
  }
  void after() {
    if (flags == USE_ONCE) on_handler_thread([&] { release(); });
  }
  void release() {
    if (!bytes_per_lane) return;
    tell(T.tools.hsa_amd_tool_scratch_event_free_start_fn,
         hsa_amd_event_scratch_free_start_t{HSA_AMD_TOOL_EVENT_SCRATCH_FREE_START, queue, flags});
    tell(T.tools.hsa_amd_tool_scratch_event_free_end_fn,
         hsa_amd_event_scratch_free_end_t{HSA_AMD_TOOL_EVENT_SCRATCH_FREE_END, queue, flags});
    bytes_per_lane = 0, flags = KEEP;
  }

 private:
  static constexpr auto KEEP = HSA_AMD_EVENT_SCRATCH_ALLOC_FLAG_NONE;
  static constexpr auto USE_ONCE = HSA_AMD_EVENT_SCRATCH_ALLOC_FLAG_USE_ONCE;
  static constexpr uint64_t LANES = 64, ENGINES = 8, DEVICE_WAVES = 104 * 32, MOST_KEPT = 140 << 20;
  const hsa_queue_t* queue;
  uint64_t bytes_per_lane = 0;
  hsa_amd_event_scratch_alloc_flag_t flags = KEEP;

  template <class Event>
  static void tell(hsa_amd_tool_event tool, const Event& event) {
    if (tool) tool({(const hsa_amd_tool_event_none_t*)&event});
  }
  static uint64_t parts(uint64_t whole, uint64_t part) { return (whole + part - 1) / part; }
  static uint64_t waves_of(const hsa_kernel_dispatch_packet_t& k) {
    uint64_t groups = parts(k.grid_size_x, k.workgroup_size_x) *
                      parts(k.grid_size_y, k.workgroup_size_y) *
                      parts(k.grid_size_z, k.workgroup_size_z);
    uint64_t per_group = parts(k.workgroup_size_x * k.workgroup_size_y * k.workgroup_size_z, LANES);
    return std::min(parts(groups, ENGINES) * ENGINES * per_group, DEVICE_WAVES);
  }

  // A queue keeps room for every wave the GPU can hold. If that is too much, it borrows room for
  // this dispatch alone.
  void grow(const hsa_kernel_dispatch_packet_t& kernel, uint64_t packet_index) {
    tell(T.tools.hsa_amd_tool_scratch_event_alloc_start_fn,
         hsa_amd_event_scratch_alloc_start_t{HSA_AMD_TOOL_EVENT_SCRATCH_ALLOC_START, queue, KEEP,
                                             packet_index});
    release();
    bytes_per_lane = parts(kernel.private_segment_size, 16) * 16;
    uint64_t waves = waves_of(kernel), bytes = bytes_per_lane * LANES * DEVICE_WAVES;
    if (bytes > MOST_KEPT) flags = USE_ONCE, bytes = bytes_per_lane * LANES * waves;
    tell(T.tools.hsa_amd_tool_scratch_event_alloc_end_fn,
         hsa_amd_event_scratch_alloc_end_t{HSA_AMD_TOOL_EVENT_SCRATCH_ALLOC_END, queue, flags,
                                           packet_index, bytes, waves});
  }
};
}  // namespace
