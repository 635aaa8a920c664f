// What a ROCm library does to be traceable: its exports go through a table (a size, then function
// pointers), which it hands to rocprofiler-register on the first call.
#pragma once
#include <mutex>

#include "../register.h"
#include "../trampoline.h"

#define FILL_SLOT(slot, name, body) table.slots[slot] = (void*)static_cast<decltype(&name)>(body);
#define EXPORT_SLOT(slot, name, body) TRAMPOLINE(name, prepare, table.slots[slot])

// FUNCTIONS(F) lists F(slot, name, body). The slots are those of the real library's table.
#define API_TABLE(library, version, slot_count, FUNCTIONS)                   \
  static struct {                                                            \
    uint64_t size;                                                           \
    void* slots[slot_count];                                                 \
  } table{sizeof table};                                                     \
  static void prepare() {                                                    \
    static std::once_flag once;                                              \
    std::call_once(once, [] {                                                \
      FUNCTIONS(FILL_SLOT);                                                  \
      register_table(library, []() -> uint32_t { return version; }, &table); \
    });                                                                      \
  }                                                                          \
  FUNCTIONS(EXPORT_SLOT)
