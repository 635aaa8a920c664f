use super::{Functions, SystemCall};
use libc::*;
use spanwise_symbols::Registers;
use spanwise_wire::attach::{ERROR_BYTES, NOTE_OFFSET, Note, state};
use std::fs::File;
use std::io;
use std::mem::offset_of;
use std::os::unix::fs::FileExt;

/// The kernel resumes these after a stop, with what is left of their time.
pub const HARMLESS_WAITS: &[i64] = &[
    SYS_futex,
    SYS_poll,
    SYS_ppoll,
    SYS_select,
    SYS_pselect6,
    SYS_nanosleep,
    SYS_clock_nanosleep,
    SYS_restart_syscall,
    SYS_wait4,
    SYS_waitid,
    SYS_pause,
    SYS_rt_sigsuspend,
    SYS_flock,
];

/// These start again from the beginning, and so does a timeout if they have one.
pub const RESTARTED_WAITS: &[i64] = &[
    SYS_read,
    SYS_readv,
    SYS_accept,
    SYS_accept4,
    SYS_recvfrom,
    SYS_recvmsg,
    SYS_epoll_wait,
    SYS_epoll_pwait,
    SYS_epoll_pwait2,
    SYS_rt_sigtimedwait,
    SYS_semop,
    SYS_semtimedop,
    SYS_msgrcv,
    SYS_io_getevents,
];

/// The kernel's own results, which mean "start again" and never reach the program.
const RESTART_SYS: i64 = -512;
const RESTART_ALWAYS: i64 = -513;
const RESTART_UNLESS_HANDLED: i64 = -514;
const RESTART_WITH_BLOCK: i64 = -516;

const SYSCALL_BYTES: u64 = 2;
const RED_ZONE: u64 = 128;

std::arch::global_asm!(
    include_str!("x86_64.s"),
    red_zone = const RED_ZONE,
    note_offset = const NOTE_OFFSET,
    note_bytes = const size_of::<Note>(),
    entry = const offset_of!(Note, entry),
    entry_name = const offset_of!(Note, entry_name),
    agent_path = const offset_of!(Note, agent_path),
    state = const offset_of!(Note, state),
    error = const offset_of!(Note, error),
    error_bytes = const ERROR_BYTES,
    failed = const state::FAILED,
);

/// Code that runs at any address, from its first byte.
pub fn stub(functions: &Functions) -> Option<Vec<u8>> {
    unsafe extern "C" {
        static spanwise_stub: u8;
        static spanwise_stub_functions: u8;
    }
    let (start, end) = (&raw const spanwise_stub, &raw const spanwise_stub_functions);
    // SAFETY: the two labels enclose the stub, which is read-only data here.
    let code = unsafe { std::slice::from_raw_parts(start, end.addr() - start.addr()) };
    let addresses = [
        functions.errno_location,
        functions.pthread_create,
        functions.pthread_detach,
        functions.register_atfork,
        functions.dlopen,
        functions.dlsym,
        functions.dlerror,
    ];
    Some([code, addresses.map(u64::to_ne_bytes).as_flattened()].concat())
}

/// The registers of a thread that is stopped.
pub struct Saved(user_regs_struct);

impl Saved {
    /// Also undoes the one trace that a stop leaves: it makes `epoll_wait` and a few others fail.
    /// They now start again, unless a signal's handler runs, when failing is right.
    pub fn read(tid: u32) -> io::Result<Self> {
        // SAFETY: zero bytes are valid for it.
        let mut saved: user_regs_struct = unsafe { std::mem::zeroed() };
        transfer(PTRACE_GETREGS, tid, &mut saved)?;
        // `close` has done its work even if it says that it was interrupted.
        let may_repeat = saved.orig_rax as i64 >= 0 && saved.orig_rax as i64 != SYS_close;
        if may_repeat && saved.rax as i64 == -i64::from(EINTR) {
            saved.rax = RESTART_UNLESS_HANDLED as u64;
            transfer(PTRACE_SETREGS, tid, &mut saved)?;
        }
        Ok(Self(saved))
    }

    pub fn for_unwinding(&self) -> Registers {
        Registers { pc: self.0.rip, sp: self.0.rsp, fp: self.0.rbp, lr: 0 }
    }

    pub fn system_call(&self) -> Option<SystemCall> {
        let &user_regs_struct { orig_rax, rax, rdi, rsi, rdx, r10, .. } = &self.0;
        let is_waiting =
            matches!(rax as i64, RESTART_SYS | RESTART_UNLESS_HANDLED | RESTART_WITH_BLOCK);
        let number = orig_rax as i64;
        (number >= 0).then_some(SystemCall { number, arguments: [rdi, rsi, rdx, r10], is_waiting })
    }

    /// Sends the thread through the stub, and from there to where it would have gone on. Nothing
    /// changes for the thread until the last step, which is atomic.
    pub fn divert(&self, tid: u32, stub: u64, memory: &File) -> io::Result<()> {
        let mut new = self.0;
        // What the kernel would do to start the call again.
        let again = match new.rax as i64 {
            RESTART_SYS | RESTART_ALWAYS | RESTART_UNLESS_HANDLED => Some(new.orig_rax),
            RESTART_WITH_BLOCK => Some(SYS_restart_syscall as u64),
            _ => None,
        };
        if let Some(number) = again.filter(|_| self.system_call().is_some()) {
            (new.rax, new.rip) = (number, new.rip - SYSCALL_BYTES);
        }
        new.rsp = new.rsp.wrapping_sub(RED_ZONE + 8);
        memory.write_all_at(&new.rip.to_ne_bytes(), new.rsp)?;
        (new.rip, new.orig_rax) = (stub, u64::MAX);
        transfer(PTRACE_SETREGS, tid, &mut new)
    }
}

fn transfer(request: c_uint, tid: u32, registers: &mut user_regs_struct) -> io::Result<()> {
    // SAFETY: both requests take a pointer to this structure.
    let result = unsafe { ptrace(request, tid as pid_t, 0usize, std::ptr::from_mut(registers)) };
    Ok(nix::errno::Errno::result(result).map(drop)?)
}
