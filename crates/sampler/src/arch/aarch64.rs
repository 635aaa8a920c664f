//! aarch64. Registers have the numbers of the kernel's `asm/perf_regs.h`.

pub const PC: u64 = 32;
pub const SP: u64 = 31;
pub const FP: u64 = 29;
pub const LINK: Option<u64> = Some(30);

/// Where glibc keeps a thread's id, from the address that is its `pthread_t`.
pub const PTHREAD_TID: u64 = 0xd0;
