//! CPU samples where perf_event is denied: each thread has a timer, and copies its own stack when
//! that fires. Where perf_event works, the recorder offers no mailbox and nothing here runs.
//!
//! A timer counts its thread's CPU time, so a thread that waits, as in a GPU driver's ioctl, gets no
//! signal. The kernel deletes timers at a fork or an exec; the child or new program makes its own.

mod handler;
mod signal;
mod threads;
mod timer;

use crate::loader::Object;
use crate::session;
use spanwise_wire::control::Shared;
use spanwise_wire::mailbox::Mailbox;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Has a mailbox, if it is anything.
static SAMPLING: OnceLock<Option<Shared<'static>>> = OnceLock::new();

static LOADS: AtomicU64 = AtomicU64::new(0);

pub fn watch(_: &Object) {
    LOADS.fetch_add(1, Relaxed);
}

/// For the main thread, as the program starts.
pub fn start() {
    signal::find_originals();
    if let Some(mailbox) = mailbox() {
        timer::start(mailbox, timer::OwnStack::find(usize::MAX));
    }
}

/// The first call installs the handler. It may come before `start`, from another library's constructor.
fn mailbox() -> Option<&'static Mailbox> {
    // Joining allocates, and an allocator may start a thread.
    if SAMPLING.get().is_none() && session::is_joining() {
        return None;
    }
    let prepare = || {
        let shared = session::shared().filter(|shared| shared.mailbox.is_some())?;
        timer::follow_forks_and_exits()?;
        signal::install().then_some(shared)
    };
    (*SAMPLING.get_or_init(prepare))?.mailbox
}

/// For signal handlers and forked children, which must not wait for anything.
fn prepared() -> Option<(Shared<'static>, &'static Mailbox)> {
    let shared = (*SAMPLING.get()?)?;
    Some((shared, shared.mailbox?))
}
