use super::Registers;
use std::arch::{asm, global_asm, naked_asm};
use std::sync::atomic::{AtomicIsize, Ordering::Relaxed};

/// `R_X86_64_GLOB_DAT` and `R_X86_64_JUMP_SLOT`, which store the bare address of a symbol.
pub const SYMBOL_RELOCATIONS: [u32; 2] = [6, 7];

/// From the thread pointer to [`thread_word`], if that is the same for all threads. Or else zero.
static WORD_OFFSET: AtomicIsize = AtomicIsize::new(0);

global_asm!(
    ".pushsection .tbss,\"awT\",@nobits",
    ".p2align 3",
    ".globl spanwise_thread_word",
    ".hidden spanwise_thread_word",
    ".type spanwise_thread_word,@object",
    "spanwise_thread_word: .zero 8",
    ".size spanwise_thread_word,8",
    ".popsection",
);

/// A word of the calling thread's own, zero at first.
///
/// It uses a TLS descriptor. `thread_local!` goes through `__tls_get_addr`, which older glibc
/// makes several times slower once any other library with thread-locals is loaded; initial-exec
/// would stop the agent from being loaded late.
#[inline(always)]
pub fn thread_word() -> *mut usize {
    let address;
    // SAFETY: this is the descriptor sequence of the ABI. It should preserve all other registers,
    // but glibc's slow path has not always done so.
    unsafe {
        asm!(
            "leaq spanwise_thread_word@TLSDESC(%rip), %rax",
            "call *spanwise_thread_word@TLSCALL(%rax)",
            "addq %fs:0, %rax",
            out("rax") address,
            clobber_abi("C"),
            options(att_syntax),
        );
    }
    address
}

/// The offset of a thread-local symbol from the thread pointer, if all threads have the same. They
/// do unless the agent was loaded late and found no room beside the program's own thread-locals.
macro_rules! fixed_offset {
    ($symbol:literal) => {{
        let (offset, argument): (isize, isize);
        // SAFETY: the descriptor sequence of the ABI. The descriptor's second word is the offset
        // itself if that is fixed.
        unsafe {
            std::arch::asm!(
                concat!("leaq ", $symbol, "@TLSDESC(%rip), %rax"),
                "movq 8(%rax), %r12",
                concat!("call *", $symbol, "@TLSCALL(%rax)"),
                out("rax") offset,
                out("r12") argument,
                clobber_abi("C"),
                options(att_syntax),
            );
        }
        (offset == argument).then_some(offset)
    }};
}
pub(crate) use fixed_offset;

/// Lets [`peek_thread_word`] work, where it can.
pub fn locate_thread_word() {
    WORD_OFFSET.store(fixed_offset!("spanwise_thread_word").unwrap_or(0), Relaxed);
}

/// What [`thread_word`] holds, if that can be had without a call.
#[inline(always)]
pub fn peek_thread_word() -> Option<usize> {
    let offset = WORD_OFFSET.load(Relaxed);
    (offset != 0).then(|| {
        let word;
        // SAFETY: every thread has the word at this offset.
        unsafe {
            asm!("mov {}, fs:[{}]", lateout(reg) word, in(reg) offset, options(nostack, readonly, preserves_flags))
        };
        word
    })
}

#[inline(always)]
pub fn registers() -> Registers {
    let mut now = Registers::default();
    // SAFETY: it only reads registers.
    unsafe {
        asm!("mov rax, rbp", "mov rcx, rsp", "lea rdx, [rip]", out("rax") now.fp, out("rcx") now.sp, out("rdx") now.pc, options(nostack))
    };
    now
}

/// Those of the code that a signal interrupted.
pub fn interrupted(context: &libc::ucontext_t) -> Registers {
    let saved = |index: libc::c_int| context.uc_mcontext.gregs[index as usize] as u64;
    Registers {
        pc: saved(libc::REG_RIP),
        sp: saved(libc::REG_RSP),
        fp: saved(libc::REG_RBP),
        lr: 0,
    }
}

/// Every library calls this from its `_init`; passes on where the call came from.
#[unsafe(naked)]
#[unsafe(no_mangle)]
pub extern "C" fn __gmon_start__() {
    naked_asm!("endbr64", "mov rdi, [rsp]", "jmp {}", sym crate::loader::initialising)
}

/// The address to give C++ for a function that returns a class with a destructor, and has one
/// parameter. `$function` takes the place for the result first, and returns that place.
macro_rules! returning_in_memory {
    ($function:path) => {
        $function as *const ()
    };
}
pub(crate) use returning_in_memory;
