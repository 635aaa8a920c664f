//! The records that the other tool wants, and from when to when.

use super::{delivery, owner, stand_ins, subscription};
use crate::cuda::cupti::{Api, Clock, Completed, Requested, SUCCESS, Status};
use crate::session;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

const KINDS: usize = 128;
const OPEN: u64 = u64::MAX;

/// For each kind: when it was switched on, and when off. The second is zero once the tool has had
/// all that it is owed.
static WINDOWS: [[AtomicU64; 2]; KINDS] = [const { [const { AtomicU64::new(0) }; 2] }; KINDS];

pub fn wants_kind(kind: u32) -> bool {
    WINDOWS.get(kind as usize).is_some_and(|[_, until]| until.load(SeqCst) == OPEN)
}

pub fn wants_any() -> bool {
    (0..KINDS as u32).any(wants_kind)
}

pub fn ever_wanted(kind: u32) -> bool {
    WINDOWS.get(kind as usize).is_some_and(|[since, _]| since.load(SeqCst) != 0)
}

/// `time` is the record's first, if it has one.
pub fn is_owed(kind: u32, time: Option<u64>) -> bool {
    let Some([since, until]) = WINDOWS.get(kind as usize) else { return false };
    let window = since.load(SeqCst)..until.load(SeqCst);
    !window.is_empty() && time.is_none_or(|time| time == 0 || window.contains(&time))
}

fn note(kind: u32, enable: bool) {
    let Some([since, until]) = WINDOWS.get(kind as usize) else { return };
    if !enable {
        _ = until.compare_exchange(OPEN, session::now().0, SeqCst, SeqCst);
    } else if until.load(SeqCst) == 0 {
        since.store(session::now().0, SeqCst);
    }
    if enable {
        until.store(OPEN, SeqCst);
    }
}

fn set_kind(kind: u32, enable: bool, real: impl FnOnce(u32) -> Status) -> Status {
    note(kind, enable);
    let status =
        if owner().is_some_and(|tracer| tracer.wants_kind(kind)) { SUCCESS } else { real(kind) };
    if status != SUCCESS {
        note(kind, false);
    } else if enable && owner().is_some() {
        delivery::hold_a_buffer();
    }
    status
}

/// A tool may ask for single calls without their kind.
fn set_call(api: Api, enable: u8, real: impl FnOnce() -> Status) -> Status {
    if enable != 0 {
        set_kind(api.kind(), true, |_| SUCCESS);
    }
    real()
}

/// Delivers what the tool is owed, and forgets the kinds that it has switched off.
fn settle() {
    delivery::deliver();
    for [_, until] in &WINDOWS {
        _ = until.fetch_update(SeqCst, SeqCst, |time| (time != OPEN).then_some(0));
    }
    if wants_any() {
        delivery::hold_a_buffer();
    }
}

stand_ins! {
    real;

    fn cuptiActivityRegisterCallbacks(requested: Option<Requested>, completed: Option<Completed>) {
        let callbacks = requested.zip(completed).inspect(|&callbacks| delivery::set_callbacks(callbacks));
        if owner().is_some() && callbacks.is_some() { SUCCESS } else { real(requested, completed) }
    }

    fn cuptiActivityRegisterTimestampCallback(clock: Option<Clock>) {
        delivery::set_clock(clock);
        if owner().is_some() { SUCCESS } else { real(clock) }
    }

    fn cuptiGetTimestamp(time: Option<&mut u64>) {
        match time {
            Some(time) if owner().is_some() => {
                *time = delivery::their_time();
                SUCCESS
            }
            time => real(time),
        }
    }

    fn cuptiActivityEnable(kind: u32) {
        set_kind(kind, true, real)
    }

    fn cuptiActivityDisable(kind: u32) {
        set_kind(kind, false, real)
    }

    fn cuptiActivityEnableDriverApi(id: u32, enable: u8) {
        set_call(Api::Driver, enable, || real(id, enable))
    }

    fn cuptiActivityEnableRuntimeApi(id: u32, enable: u8) {
        set_call(Api::Runtime, enable, || real(id, enable))
    }

    fn cuptiActivityFlushAll(flags: u32) {
        let status = real(flags);
        if owner().is_some() {
            settle();
        }
        status
    }

    /// It would detach the agent too, so only the tool's own part is undone.
    fn cuptiFinalize() {
        for kind in (0..KINDS as u32).filter(|&kind| wants_kind(kind)) {
            set_kind(kind, false, |kind| {
                _ = owner().map(|tracer| tracer.cupti.set_kind(kind, false));
                SUCCESS
            });
        }
        subscription::end(owner().is_none());
        if owner().is_some() { SUCCESS } else { real() }
    }
}
