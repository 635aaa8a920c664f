use crate::Ticks;

/// The kernel's name for the counter. It is safe across cores if the kernel keeps time with it.
pub const CLOCK_SOURCE: &str = "tsc";

#[inline(always)]
pub fn read_counter() -> Ticks {
    // SAFETY: every x86-64 processor has this instruction, and it touches no memory.
    Ticks(unsafe { core::arch::x86_64::_rdtsc() })
}
