//! The program's own switch for the capture. It acts on the whole process, as in AMD's tools.
//!
//! What begins while paused is not recorded. What began before keeps its true end.

use crate::{cuda, session, thread};
use spanwise_wire::record::Record;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static PAUSED: AtomicBool = AtomicBool::new(false);

#[inline(always)]
pub fn is_paused() -> bool {
    PAUSED.load(Relaxed)
}

pub fn set_paused(paused: bool) {
    if PAUSED.swap(paused, Relaxed) != paused {
        thread::with(|thread| thread.write(Record::Pause { paused, time: session::now() }));
        cuda::follow_pause();
    }
}
