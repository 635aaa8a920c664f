//! x86-64. Registers have the numbers of the kernel's `asm/perf_regs.h`.

pub const PC: u64 = 8;
pub const SP: u64 = 7;
pub const FP: u64 = 6;
pub const LINK: Option<u64> = None;

/// Where glibc keeps a thread's id, from the address that is its `pthread_t`.
pub const PTHREAD_TID: u64 = 0x2d0;
