//! A thread's timer. It uses system calls, since before glibc 2.34 the functions are in librt.

use super::signal;
use libc::{c_int, c_void};
use spanwise_wire::mailbox::Mailbox;
use std::cell::Cell;
use std::mem::zeroed;
use std::ops::Range;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

static EXIT_KEY: AtomicU32 = AtomicU32::new(0);

thread_local! {
    static STACK: Cell<OwnStack> = const { Cell::new(OwnStack(0)) };
    /// With the pid of the process that it belongs to.
    static TIMER: Cell<Option<(c_int, u32)>> = const { Cell::new(None) };
}

/// Memory that is safe to read from anywhere in it to its end. It is one word, so that it can
/// travel with the signal: a handler must not use thread-locals, whose first use may allocate.
#[derive(Clone, Copy)]
pub struct OwnStack(pub usize);

impl OwnStack {
    const GRAIN: usize = 256;
    const SIZE_BITS: u32 = 16;
    /// An unlimited main stack is said to reach down to the heap, which then grows into that range.
    const MOST: usize = 8 << 20;

    /// That of the calling thread, up to `limit` at most.
    pub fn find(limit: usize) -> Self {
        let Range { start, end } = crate::calls::backtrace::own_stack();
        let end = end.min(limit) / Self::GRAIN;
        let size = end.saturating_sub(start.div_ceil(Self::GRAIN)).min(Self::MOST / Self::GRAIN);
        Self(end << Self::SIZE_BITS | size)
    }

    pub fn range(self) -> Range<usize> {
        let (end, size) = (self.0 >> Self::SIZE_BITS, self.0 % (1 << Self::SIZE_BITS));
        end.wrapping_sub(size).wrapping_mul(Self::GRAIN)..end * Self::GRAIN
    }
}

pub fn follow_forks_and_exits() -> Option<()> {
    extern "C" fn forked() {
        signal::adopt();
        if let Some((_, mailbox)) = super::prepared() {
            crate::guest::unnoticed(|| start(mailbox, STACK.get()));
        }
    }
    extern "C" fn exiting(_: *mut c_void) {
        TIMER
            .take()
            .into_iter()
            .filter(|&(_, pid)| pid == std::process::id())
            .for_each(|it| delete(it.0));
    }
    let mut key = 0;
    // SAFETY: the pointer is to a local, and the functions last as long as the program.
    let done = unsafe {
        libc::pthread_key_create(&mut key, Some(exiting)) == 0
            && libc::pthread_atfork(None, None, Some(forked)) == 0
    };
    done.then(|| EXIT_KEY.store(key, Relaxed))
}

/// For the calling thread.
pub fn start(mailbox: &Mailbox, stack: OwnStack) {
    STACK.set(stack);
    let is_visible = pid_namespace().is_none_or(|own| own == mailbox.pid_namespace.load(Relaxed));
    let timer = is_visible.then(|| create(mailbox.period.load(Relaxed), stack)).flatten();
    TIMER.set(timer.map(|timer| (timer, std::process::id())));
    if timer.is_some() {
        // SAFETY: the key is ours, and its value only has to be other than null.
        unsafe { libc::pthread_setspecific(EXIT_KEY.load(Relaxed), std::ptr::dangling()) };
    } else {
        mailbox.unsampled_threads.fetch_add(1, Relaxed);
    }
}

pub fn delete(timer: c_int) {
    // SAFETY: the call takes no pointers.
    unsafe { libc::syscall(libc::SYS_timer_delete, timer) };
}

fn create(period: u64, stack: OwnStack) -> Option<c_int> {
    let tid = crate::thread::id();
    let time = |nanos: u64| libc::timespec {
        tv_sec: (nanos / 1_000_000_000) as _,
        tv_nsec: (nanos % 1_000_000_000) as _,
    };
    // The first comes at any point of a period, so that threads shorter than one get their share.
    let first = 1 + (u64::from(tid).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) % period.max(1);
    let times = libc::itimerspec { it_interval: time(period), it_value: time(first) };
    let mut timer: c_int = 0;
    // SAFETY: the pointers are to locals, for which zero bytes are valid.
    unsafe {
        let mut event: libc::sigevent = zeroed();
        (event.sigev_notify, event.sigev_notify_thread_id) = (libc::SIGEV_THREAD_ID, tid as c_int);
        (event.sigev_signo, event.sigev_value.sival_ptr) = (signal::NUMBER, stack.0 as *mut c_void);
        let clock = libc::CLOCK_THREAD_CPUTIME_ID;
        (libc::syscall(libc::SYS_timer_create, clock, &raw const event, &raw mut timer) == 0
            && libc::syscall(libc::SYS_timer_settime, timer, 0, &raw const times, 0usize) == 0)
            .then_some(timer)
    }
}

fn pid_namespace() -> Option<u64> {
    use std::os::unix::fs::MetadataExt;
    std::fs::metadata("/proc/self/ns/pid").ok().map(|namespace| namespace.ino())
}
