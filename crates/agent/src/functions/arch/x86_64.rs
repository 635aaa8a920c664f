//! The way from a stub into a hook and back, which must leave every register as it was: GCC's
//! `-fipa-ra` counts on a function to keep all that it does not use.

use super::announced;
use super::hooks::{self, Local};
use crate::arch::fixed_offset;
use spanwise_wire::plan::{Function, HOOKS, Hook, LOWERED};
use std::arch::{asm, global_asm, naked_asm};
use std::sync::atomic::{AtomicIsize, Ordering::Relaxed};

/// x87, SSE, AVX, AVX-512 and APX. The tiles of AMX are left out, as libc does not touch them.
const COMPONENTS: u32 = 0x8_00e7;
pub const DESCRIPTION_BYTES: usize = 64;

/// From the thread pointer to each thread's [`Local`]. Zero until it is known.
static LOCAL_OFFSET: AtomicIsize = AtomicIsize::new(0);

global_asm!(
    ".pushsection .tdata,\"awT\",@progbits",
    ".p2align 3",
    ".globl spanwise_functions_local",
    ".hidden spanwise_functions_local",
    ".type spanwise_functions_local,@object",
    "spanwise_functions_local: .quad -1",
    ".zero {size} - 8",
    ".size spanwise_functions_local,{size}",
    ".popsection",
    size = const size_of::<Local>(),
);

/// The error says why functions cannot be traced in this process.
pub fn prepare() -> Result<(), &'static str> {
    let offset = fixed_offset!("spanwise_functions_local").ok_or("the agent was not preloaded")?;
    let mut shadow_stack = 0usize;
    // SAFETY: it does nothing without a shadow stack.
    unsafe { asm!("rdsspq {}", inout(reg) shadow_stack) };
    if shadow_stack != 0 {
        Err("the program runs with a shadow stack")
    } else if !is_x86_feature_detected!("xsave") {
        Err("the processor has no XSAVE")
    } else {
        LOCAL_OFFSET.store(offset, Relaxed);
        Ok(())
    }
}

pub fn is_prepared() -> bool {
    local_offset() != 0
}

#[inline(always)]
pub fn local_offset() -> isize {
    LOCAL_OFFSET.load(Relaxed)
}

/// Only after [`prepare`] has succeeded, as it has before any hook can run.
#[inline(always)]
pub fn local() -> &'static Local {
    let thread_pointer: usize;
    // SAFETY: the first word there is the thread pointer itself, and the variable lasts as long as
    // the thread, from which the reference does not escape.
    unsafe {
        asm!("mov {}, fs:0", out(reg) thread_pointer, options(nostack, pure, readonly, preserves_flags));
        &*(thread_pointer.wrapping_add_signed(local_offset()) as *const Local)
    }
}

/// In the order of [`Hook`].
pub fn hooks() -> [usize; HOOKS] {
    [
        thunk::<{ Hook::Enter as u8 }>,
        thunk::<{ Hook::Leave as u8 }>,
        thunk::<{ Hook::TailCall as u8 }>,
        thunk::<{ Hook::HandOver as u8 }>,
        thunk::<{ Hook::Returned as u8 }>,
        thunk::<{ Hook::Caught as u8 }>,
    ]
    .map(|thunk| thunk as usize)
}

/// The agent is built for SSE2, whose instructions leave the upper parts of vectors alone.
#[unsafe(naked)]
unsafe extern "C" fn thunk<const HOOK: u8>() {
    naked_asm!(
        ".cfi_startproc",
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "push rax",
        "seto al",
        "lahf",
        ".irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11",
        "push \\register",
        ".endr",
        "and rsp, -16",
        "sub rsp, 256",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15",
        "movaps [rsp + 16 * \\n], xmm\\n",
        ".endr",
        "mov rdi, [rbp + 16]",
        "lea rsi, [rbp + 16 + {lowered}]",
        "call {run}",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15",
        "movaps xmm\\n, [rsp + 16 * \\n]",
        ".endr",
        "lea rsp, [rbp - 80]",
        ".irp register, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax",
        "pop \\register",
        ".endr",
        // It overflows just if `seto` gave one.
        "add al, 127",
        "sahf",
        "pop rax",
        "pop rbp",
        ".cfi_def_cfa rsp, 8",
        ".cfi_restore rbp",
        "ret {lowered}",
        ".cfi_endproc",
        lowered = const LOWERED,
        run = sym hooks::run::<HOOK>,
    )
}

/// Runs the hooks of a call, as its stubs would.
pub fn pretend_call(function: &Function) {
    // SAFETY: each thunk takes the stack back to where it was, and changes no register.
    unsafe {
        asm!(
            "lea rsp, [rsp - 128]",
            "push {function}",
            "call {enter}",
            "lea rsp, [rsp - 128]",
            "push {function}",
            "call {leave}",
            function = in(reg) function,
            enter = sym thunk::<{ Hook::Enter as u8 }>,
            leave = sym thunk::<{ Hook::Leave as u8 }>,
        );
    }
}

/// The two hooks of `-finstrument-functions`.
pub fn announcers() -> [*const (); 2] {
    [announcer::<false> as *const (), announcer::<true> as *const ()]
}

#[unsafe(naked)]
unsafe extern "C" fn announcer<const LEAVES: bool>() {
    naked_asm!(
        ".cfi_startproc",
        "endbr64",
        ".irp register, rdi, rsi, rax",
        "push \\register",
        ".cfi_adjust_cfa_offset 8",
        ".endr",
        "lea rsi, [rsp + 24]",
        "call {run}",
        ".irp register, rsi, rsi, rdi",
        "pop \\register",
        ".cfi_adjust_cfa_offset -8",
        ".endr",
        "jmp rax",
        ".cfi_endproc",
        run = sym announced::run::<LEAVES>,
    )
}

/// Room for the vector registers in full. It is not on the stack, which may be a small one for
/// signals. Zero bytes are valid.
#[repr(C, align(64))]
pub struct Vectors([u8; 3072]);

impl Vectors {
    /// Runs `work`, which may call libc, to its end, without changing them or `errno`.
    #[inline(never)]
    pub fn keep(&mut self, work: impl FnOnce()) {
        let area = self.0.as_mut_ptr();
        // SAFETY: the area is aligned, holds these components, and its header was zero at first.
        unsafe { asm!("xsave64 [{}]", in(reg) area, in("eax") COMPONENTS, in("edx") 0) };
        without_signals(|| hooks::uncancelled(work));
        // SAFETY: it is what was saved above, and the registers are declared as changed.
        unsafe {
            asm!("xrstor64 [{}]", in(reg) area, in("eax") COMPONENTS, in("edx") 0, clobber_abi("C"))
        };
    }
}

/// A handler might never return, and leave a page half turned or an event half replayed.
#[inline(always)]
fn without_signals(work: impl FnOnce()) {
    use libc::{SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP};
    // A fault that is blocked kills. The last two are libc's own.
    let spared = [SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP, 32, 33];
    let held = spared.into_iter().fold(u64::MAX, |set, number| set & !(1 << (number - 1)));
    let change_mask = |how: libc::c_int, set: u64| {
        let mut previous = 0u64;
        let (set, place) = (&raw const set as usize, &raw mut previous as usize);
        // SAFETY: both point to locals, of the size that the kernel's sets have.
        unsafe { system_call(libc::SYS_rt_sigprocmask, [how as usize, set, place, 8, 0, 0]) };
        previous
    };
    let previous = change_mask(libc::SIG_BLOCK, held);
    work();
    if held & !previous != 0 {
        change_mask(libc::SIG_UNBLOCK, held & !previous);
    }
}

/// Without libc, whose `mmap` the program may have replaced with a function that is traced.
pub fn map_zeroed(bytes: usize) -> Option<*mut u8> {
    let access = (libc::PROT_READ | libc::PROT_WRITE) as usize;
    let flags = (libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE) as usize;
    // SAFETY: a new mapping.
    let address = unsafe { system_call(libc::SYS_mmap, [0, bytes, access, flags, usize::MAX, 0]) };
    (address > 0).then_some(address as *mut u8)
}

pub fn is_on_signal_stack() -> bool {
    let mut stack = libc::stack_t { ss_sp: std::ptr::null_mut(), ss_flags: 0, ss_size: 0 };
    // SAFETY: it only fills in the local.
    unsafe { system_call(libc::SYS_sigaltstack, [0, &raw mut stack as usize, 0, 0, 0, 0]) };
    stack.ss_flags & libc::SS_ONSTACK != 0
}

/// # Safety
/// As for the call itself.
unsafe fn system_call(number: i64, [a, b, c, d, e, f]: [usize; 6]) -> i64 {
    let result;
    // SAFETY: the caller's promise.
    unsafe {
        asm!(
            "syscall",
            inout("rax") number => result,
            in("rdi") a, in("rsi") b, in("rdx") c, in("r10") d, in("r8") e, in("r9") f,
            out("rcx") _, out("r11") _,
            options(nostack),
        );
    }
    result
}

/// # Safety
/// `code` lies in a module's code, and not in its last four bytes if it looks like a long jump.
pub unsafe fn jump_target(code: *const u8) -> Option<*const u8> {
    // SAFETY: the caller's promise.
    let distance = unsafe { (*code == 0xe9).then(|| code.add(1).cast::<i32>().read_unaligned())? };
    Some(code.wrapping_offset(5 + distance as isize))
}

/// Call frame information for the one byte at `pc`, whose caller is about to run the instruction at
/// `address`. Returns the two entries, and the offset of the second.
pub fn describe(pc: usize, address: usize, lowered: u32) -> ([u8; DESCRIPTION_BYTES], usize) {
    const RSP: u8 = 7;
    const RIP: u8 = 16;
    // Its length and id, version 1, no augmentation, the two factors, and the return register.
    const COMMON: [u8; 16] = [12, 0, 0, 0, 0, 0, 0, 0, 1, 0, 1, 0x78, RIP, 0, 0, 0];
    let parts: [&[u8]; 7] = [
        &COMMON,
        // Its length, and the distance back to the common entry.
        &[44, 0, 0, 0, 20, 0, 0, 0],
        &pc.to_le_bytes(),
        &1usize.to_le_bytes(),
        // `DW_CFA_def_cfa`, with the offset in two bytes.
        &[0x0c, RSP, lowered as u8 | 0x80, (lowered >> 7) as u8],
        // `DW_CFA_val_expression` of `DW_OP_addr`. The unwinder looks one byte before that.
        &[0x16, RIP, 9, 0x03],
        &(address + 1).to_le_bytes(),
    ];
    let mut bytes = [0; DESCRIPTION_BYTES];
    bytes.iter_mut().zip(parts.into_iter().flatten()).for_each(|(place, byte)| *place = *byte);
    (bytes, COMMON.len())
}
