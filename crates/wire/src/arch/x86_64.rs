use crate::Ticks;

/// The kernel's name for the counter. It is safe across cores if the kernel keeps time with it.
pub const CLOCK_SOURCE: &str = "tsc";

#[inline(always)]
pub fn read_counter() -> Ticks {
    // SAFETY: every x86-64 processor has this instruction, and it touches no memory.
    Ticks(unsafe { core::arch::x86_64::_rdtsc() })
}

#[inline(always)]
pub fn prefetch_for_writing<T>(address: *const T) {
    // SAFETY: a prefetch is only a hint, and never faults.
    unsafe {
        core::arch::asm!("prefetchw [{}]", in(reg) address, options(readonly, nostack, preserves_flags))
    };
}

#[inline(always)]
pub fn prefetch_for_reading<T>(address: *const T) {
    // SAFETY: a prefetch is only a hint, and never faults.
    unsafe {
        core::arch::asm!("prefetcht0 [{}]", in(reg) address, options(readonly, nostack, preserves_flags))
    };
}
