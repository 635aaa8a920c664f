//! The hot path without its ways out, for the usual ranges and for the hooks of traced functions,
//! which may not call libc. Each of these gives up where it would have to.

use super::{BUSY, State, Thread};
use crate::names::Name;
use crate::{arch, session};
use spanwise_wire::record::{Record, Slot};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU32, compiler_fence};

/// Like [`with`](super::with), but gives up if the thread's state is not at hand, not ready or in use.
#[inline(always)]
pub fn try_with<R>(work: impl FnOnce(&mut Thread) -> Option<R>) -> Option<R> {
    // SAFETY: the word is null or points to this thread's own state, and `BUSY` makes sure that
    // only one reference to `thread` exists.
    unsafe {
        let (state, process) = (arch::peek_thread_word()? as *mut State, session::number());
        if state.is_null() || (*state).ready_for.load(Relaxed) != process {
            return None;
        }
        (*state).ready_for.store(BUSY, Relaxed);
        compiler_fence(SeqCst);
        let result = work(&mut (*state).thread);
        compiler_fence(SeqCst);
        (*state).ready_for.store(process, Relaxed);
        result
    }
}

/// Returns whether `work` ran.
#[inline(always)]
pub fn if_ready(work: impl FnOnce(&mut Thread)) -> bool {
    try_with(
        #[inline(always)]
        |thread| {
            work(thread);
            Some(())
        },
    )
    .is_some()
}

/// Whether the caller has interrupted other work of the agent, which may be the join.
pub fn is_busy() -> bool {
    session::is_joining() || ready_for().is_some_and(|word| word.load(Relaxed) == BUSY)
}

/// Frees the state from work that a signal interrupted, and that will never go on.
pub fn abandon_work() {
    ready_for().inspect(|word| _ = word.compare_exchange(BUSY, session::number(), SeqCst, SeqCst));
}

fn ready_for() -> Option<&'static AtomicU32> {
    // SAFETY: the word is null or points to this thread's own state.
    unsafe {
        let state = *arch::thread_word() as *const State;
        (!state.is_null()).then(|| &(*state).ready_for)
    }
}

impl Thread {
    #[inline(always)]
    pub fn known_name(&self, name: Name) -> Option<Slot> {
        self.names.find(name)
    }

    /// Returns false if the record does not fit in the present page.
    #[inline(always)]
    pub fn append(&mut self, record: Record) -> bool {
        record.encode(
            #[inline(always)]
            |words| self.outlet.producer.append(words),
        )
    }
}
