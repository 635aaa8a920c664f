// Exports a function that goes through a slot of an API table, where rocprofiler-sdk can patch it.
#pragma once

// x86-64: saves the integer argument registers, calls `prepare`, and jumps through the slot.
#define TRAMPOLINE(name, prepare, slot)                                                      \
  extern "C" __attribute__((naked, visibility("default"))) void export_##name() asm(#name);  \
  void export_##name() {                                                                     \
    asm("push %%rdi; push %%rsi; push %%rdx; push %%rcx; push %%r8; push %%r9; push %%rax;"  \
        ".cfi_adjust_cfa_offset 56; call %P0; .cfi_adjust_cfa_offset -56;"                   \
        "pop %%rax; pop %%r9; pop %%r8; pop %%rcx; pop %%rdx; pop %%rsi; pop %%rdi; jmp *%1" \
        :                                                                                    \
        : "i"(prepare), "m"(slot));                                                          \
  }
