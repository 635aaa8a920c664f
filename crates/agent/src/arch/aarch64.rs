use super::Registers;
use std::arch::{asm, naked_asm};
use std::cell::Cell;

/// `R_AARCH64_GLOB_DAT` and `R_AARCH64_JUMP_SLOT`, which store the bare address of a symbol.
pub const SYMBOL_RELOCATIONS: [u32; 2] = [1025, 1026];

/// A word of the calling thread's own, zero at first. It has no destructor, so it lasts as long as
/// the thread does.
#[inline(always)]
pub fn thread_word() -> *mut usize {
    thread_local!(static WORD: Cell<usize> = const { Cell::new(0) });
    WORD.with(Cell::as_ptr)
}

/// Here the compiler's own way to the word is always used.
pub fn locate_thread_word() {}

#[inline(always)]
pub fn peek_thread_word() -> Option<usize> {
    // SAFETY: the word is this thread's own.
    Some(unsafe { *thread_word() })
}

#[inline(always)]
pub fn registers() -> Registers {
    let mut now = Registers::default();
    // SAFETY: it only reads registers.
    unsafe {
        asm!("mov x0, x29", "mov x1, sp", "mov x2, x30", "adr x3, .", out("x0") now.fp, out("x1") now.sp, out("x2") now.lr, out("x3") now.pc, options(nostack))
    };
    now
}

/// Those of the code that a signal interrupted.
pub fn interrupted(context: &libc::ucontext_t) -> Registers {
    let saved = &context.uc_mcontext;
    Registers { pc: saved.pc, sp: saved.sp, fp: saved.regs[29], lr: saved.regs[30] }
}

/// Every library calls this from its `_init`; passes on where the call came from.
#[unsafe(naked)]
#[unsafe(no_mangle)]
pub extern "C" fn __gmon_start__() {
    naked_asm!("mov x0, x30", "b {}", sym crate::loader::initialising)
}

/// The address to give C++ for a function that returns a class with a destructor, and has one
/// parameter. `$function` takes the place for the result first, and returns that place.
macro_rules! returning_in_memory {
    ($function:path) => {{
        #[unsafe(naked)]
        extern "C" fn entry() {
            std::arch::naked_asm!("mov x1, x0", "mov x0, x8", "b {}", sym $function)
        }
        entry as *const ()
    }};
}
pub(crate) use returning_in_memory;
