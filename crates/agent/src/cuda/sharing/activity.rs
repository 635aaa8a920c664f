//! The records that the other tool wants, and from when to when.

use super::switches::Switches;
use super::{delivery, owner, stand_ins, subscription};
use crate::cuda::cupti::{Api, Clock, Completed, Requested, SUCCESS, Status};
use crate::session;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

const KINDS: usize = 128;
const OPEN: u64 = u64::MAX;

/// For each kind: when it was switched on, and when off. The second is zero once the tool has had
/// all that it is owed.
static WINDOWS: [[AtomicU64; 2]; KINDS] = [const { [const { AtomicU64::new(0) }; 2] }; KINDS];
static CALLS: [Switches; 2] = [const { Switches::new() }; 2];
/// The same, except that switching a whole kind off leaves them on.
static OWED_CALLS: [Switches; 2] = [const { Switches::new() }; 2];

pub fn wants_kind(kind: u32) -> bool {
    WINDOWS.get(kind as usize).is_some_and(|[_, until]| until.load(SeqCst) == OPEN)
}

pub fn wants_any() -> bool {
    (0..KINDS as u32).any(wants_kind)
}

pub fn wants_call(api: Api, id: u32) -> bool {
    CALLS[api.index()].get(id)
}

pub fn ever_wanted(kind: u32) -> bool {
    WINDOWS.get(kind as usize).is_some_and(|[since, _]| since.load(SeqCst) != 0)
}

/// `id` is that of a call, and `time` the record's first, if it has one.
pub fn is_owed(kind: u32, id: u32, time: Option<u64>) -> bool {
    let Some([since, until]) = WINDOWS.get(kind as usize) else { return false };
    let window = since.load(SeqCst)..until.load(SeqCst);
    !window.is_empty()
        && time.is_none_or(|time| time == 0 || window.contains(&time))
        && Api::with_kind(kind).is_none_or(|api| OWED_CALLS[api.index()].get(id))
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
    let api = Api::with_kind(kind);
    note(kind, enable);
    if let Some(api) = api {
        CALLS[api.index()].set_all(enable);
        if enable {
            OWED_CALLS[api.index()].set_all(true);
        }
    }
    let Some(tracer) = owner() else { return real(kind) };
    let status = match api {
        Some(api) => {
            _ = tracer.set_calls(api);
            SUCCESS
        }
        None if tracer.wants_kind(kind) => SUCCESS,
        None => real(kind),
    };
    if status != SUCCESS {
        note(kind, false);
    } else if enable {
        delivery::hold_a_buffer();
    }
    status
}

fn set_call(api: Api, id: u32, enable: bool, real: impl FnOnce(u32, u8) -> Status) -> Status {
    CALLS[api.index()].set(id, enable);
    OWED_CALLS[api.index()].set(id, enable);
    note(api.kind(), CALLS[api.index()].any());
    if enable && owner().is_some() {
        delivery::hold_a_buffer();
    }
    real(id, (enable || owner().is_some_and(|tracer| tracer.wants_call(api, id))).into())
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
        set_call(Api::Driver, id, enable != 0, real)
    }

    fn cuptiActivityEnableRuntimeApi(id: u32, enable: u8) {
        set_call(Api::Runtime, id, enable != 0, real)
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
