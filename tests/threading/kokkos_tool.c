// A user's Kokkos tool. It chooses its own ids, asks for a fence, and prints what it saw.
#include <stdint.h>
#include <stdio.h>

typedef struct {
  void (*fence)(uint32_t device);
  void* spare[31];
} Actions;

static int reductions, sections, fences;

void kokkosp_init_library(int place, uint64_t version, uint32_t count, void* devices) {}

void kokkosp_provide_tool_programming_interface(uint32_t count, Actions actions) {
  actions.fence(0);
  fences++;
}

void kokkosp_begin_parallel_reduce(const char* label, uint32_t device, uint64_t* id) { *id = 77; }
void kokkosp_end_parallel_reduce(uint64_t id) { reductions += id == 77; }
void kokkosp_create_profile_section(const char* label, uint32_t* id) { *id = 88; }
void kokkosp_stop_profile_section(uint32_t id) { sections += id == 88; }

void kokkosp_finalize_library(void) {
  printf("tool: %d reduction, %d section, %d fence\n", reductions, sections, fences);
}
