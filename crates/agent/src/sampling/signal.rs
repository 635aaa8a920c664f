//! The timers' signal, and how it is shared with a program that wants it too.
//!
//! It is SIGURG, which hardly any program uses and which is ignored by default. So however the
//! handler is lost, by an exec or a reset, the signal cannot kill. A program's own handler, such as
//! Go's, is remembered here instead of being installed, and gets all but the timers' signals.

use super::handler;
use crate::lifecycle::Next;
use libc::{SA_ONSTACK, SA_RESETHAND, SA_RESTART, SA_SIGINFO, SIG_DFL, SIG_IGN};
use libc::{c_int, c_void, sighandler_t, siginfo_t};
use std::mem::{transmute, zeroed};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI32, AtomicU32, AtomicUsize};

pub const NUMBER: c_int = libc::SIGURG;

type Action = libc::sigaction;
type Handler = unsafe extern "C-unwind" fn(c_int, *mut siginfo_t, *mut c_void);

static SIGACTION: Next = Next::new(c"sigaction");
static SIGNAL: Next = Next::new(c"signal");

/// The pid of the process that has our handler. A `vfork` child shares this memory, but not that.
static OWNER: AtomicU32 = AtomicU32::new(0);
static THEIR_HANDLER: AtomicUsize = AtomicUsize::new(SIG_DFL);
static THEIR_FLAGS: AtomicI32 = AtomicI32::new(0);

/// Now, because `dlsym` is not safe in a signal handler.
pub fn find_originals() {
    _ = (SIGACTION.address(), SIGNAL.address());
}

pub fn install() -> bool {
    // SAFETY: the pointer is to a local, for which zero bytes are valid.
    let theirs = unsafe {
        let mut theirs = zeroed();
        original(NUMBER, std::ptr::null(), &mut theirs);
        theirs
    };
    let is_installed = stand_in_for(theirs);
    if is_installed {
        adopt();
    }
    is_installed
}

/// A forked child has inherited the handler.
pub fn adopt() {
    OWNER.store(std::process::id(), Relaxed);
}

pub fn unblock() {
    // SAFETY: the pointers are to a local, for which zero bytes are valid.
    unsafe {
        let mut set = zeroed();
        libc::sigaddset(&mut set, NUMBER);
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &set, std::ptr::null_mut());
    }
}

fn is_ours(number: c_int) -> bool {
    number == NUMBER && OWNER.load(Relaxed) == std::process::id()
}

fn stand_in_for(mut action: Action) -> bool {
    THEIR_HANDLER.store(action.sa_sigaction, Relaxed);
    THEIR_FLAGS.store(action.sa_flags, Relaxed);
    // SAFETY: the pointers are to a local.
    unsafe {
        if matches!(action.sa_sigaction, SIG_DFL | SIG_IGN) {
            // Another handler might jump away, and leave a slot half filled.
            libc::sigfillset(&mut action.sa_mask);
        }
        action.sa_sigaction = dispatch as Handler as usize;
        // A goroutine's stack has no room for a signal.
        action.sa_flags = action.sa_flags & !SA_RESETHAND | SA_SIGINFO | SA_RESTART | SA_ONSTACK;
        original(NUMBER, &action, std::ptr::null_mut()) == 0
    }
}

/// # Safety
/// Only the kernel calls it.
unsafe extern "C-unwind" fn dispatch(number: c_int, info: *mut siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel's arguments are valid. A handler of one argument ignores the other two.
    unsafe {
        if (*info).si_code == libc::SI_TIMER {
            return handler::take_sample(&*info.cast(), &*context.cast());
        }
        let theirs = match THEIR_FLAGS.load(Relaxed) & SA_RESETHAND {
            0 => THEIR_HANDLER.load(Relaxed),
            _ => THEIR_HANDLER.swap(SIG_DFL, Relaxed),
        };
        if !matches!(theirs, SIG_DFL | SIG_IGN) {
            transmute::<usize, Handler>(theirs)(number, info, context);
        }
    }
}

/// # Safety
/// As for libc's `sigaction`.
unsafe fn original(number: c_int, new: *const Action, old: *mut Action) -> c_int {
    type Function = unsafe extern "C" fn(c_int, *const Action, *mut Action) -> c_int;
    // SAFETY: the caller's promise, and libc's function has this signature.
    unsafe { transmute::<*mut c_void, Function>(SIGACTION.address())(number, new, old) }
}

/// # Safety
/// As for libc's.
#[unsafe(no_mangle)]
unsafe extern "C" fn sigaction(number: c_int, new: *const Action, old: *mut Action) -> c_int {
    // SAFETY: the caller's promise. The two may be the same, so `new` is read first.
    unsafe {
        if !is_ours(number) {
            return original(number, new, old);
        }
        let new = new.as_ref().copied();
        if !old.is_null() {
            original(number, std::ptr::null(), old);
            (*old).sa_sigaction = THEIR_HANDLER.load(Relaxed);
            (*old).sa_flags = THEIR_FLAGS.load(Relaxed);
        }
        if new.is_none_or(stand_in_for) { 0 } else { -1 }
    }
}

/// # Safety
/// As for libc's.
#[unsafe(no_mangle)]
unsafe extern "C" fn signal(number: c_int, handler: sighandler_t) -> sighandler_t {
    type Function = unsafe extern "C" fn(c_int, sighandler_t) -> sighandler_t;
    // SAFETY: libc's function has this signature, and zero bytes are a valid action.
    unsafe {
        if !is_ours(number) || handler == libc::SIG_ERR {
            return transmute::<*mut c_void, Function>(SIGNAL.address())(number, handler);
        }
        let old = THEIR_HANDLER.load(Relaxed);
        stand_in_for(Action { sa_sigaction: handler, sa_flags: SA_RESTART, ..zeroed() });
        old
    }
}
