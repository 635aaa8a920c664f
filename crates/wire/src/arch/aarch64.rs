use crate::Ticks;

/// The kernel's name for the counter. It is safe across cores if the kernel keeps time with it.
pub const CLOCK_SOURCE: &str = "arch_sys_counter";

#[inline(always)]
pub fn read_counter() -> Ticks {
    let ticks;
    // SAFETY: Linux lets programs read the virtual counter, and the instruction touches no memory.
    unsafe { core::arch::asm!("mrs {}, cntvct_el0", out(reg) ticks, options(nomem, nostack)) };
    Ticks(ticks)
}

#[inline(always)]
pub fn prefetch_for_writing<T>(address: *const T) {
    // SAFETY: a prefetch is only a hint, and never faults.
    unsafe {
        core::arch::asm!("prfm pstl1keep, [{}]", in(reg) address, options(readonly, nostack, preserves_flags))
    };
}

#[inline(always)]
pub fn prefetch_for_reading<T>(address: *const T) {
    // SAFETY: a prefetch is only a hint, and never faults.
    unsafe {
        core::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(readonly, nostack, preserves_flags))
    };
}
