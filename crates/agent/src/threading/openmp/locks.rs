//! Locks, and the `critical`, `atomic` and `ordered` constructs. Each use gives two spans: the wait
//! for the lock, and the time for which it was held.

use super::BEGIN;
use super::nesting::{Detail, Timeline, UNPAIRED};
use super::operation::Operation::{self, *};
use super::sharing::callbacks;
use crate::argument::Value::Address;
use crate::{pause, session};
use spanwise_wire::Ticks;

/// A lock that another thread releases would stay in the list for ever.
const MAX_HELD: usize = 64;

/// Locks are released in any order, so a hold is written only when it is over.
pub struct Held {
    lock: u64,
    /// `None` if the capture was paused.
    since: Option<Ticks>,
}

callbacks! {
    24 init for LockInit [timeline, _kind: u32, _hint: u32, _how: u32, lock: u64, _code: u64] {
        timeline.instant(LockInit, &[("lock", Address(lock))])
    }

    25 destroy for LockDestroy [timeline, _kind: u32, lock: u64, _code: u64] {
        timeline.instant(LockDestroy, &[("lock", Address(lock))])
    }

    26 acquire [timeline, kind: u32, _hint: u32, _how: u32, lock: u64, _code: u64] {
        match wait_and_hold(kind) {
            (LockTest, _) => timeline.instant(LockTest, &[("lock", Address(lock))]),
            (wait, _) => timeline.begin(wait, Detail::None, &[("lock", Address(lock))]),
        }
    }

    27 acquired [timeline, kind: u32, lock: u64, _code: u64] {
        end_wait(timeline, wait_and_hold(kind).0);
        let held = timeline.held();
        held.retain(|held| held.lock != lock);
        if held.len() == MAX_HELD {
            held.remove(0);
        }
        held.push(Held { lock, since: (!pause::is_paused()).then(session::now) });
    }

    28 nested [timeline, endpoint: u32, _lock: u64, _code: u64] {
        // The owner took the lock again, which is reported in place of `acquired`.
        if endpoint == BEGIN {
            end_wait(timeline, LockWait);
        }
    }

    17 released [timeline, kind: u32, lock: u64, _code: u64] {
        let (hold, argument) = (wait_and_hold(kind).1, ("lock", Address(lock)));
        let index = timeline.held().iter().rposition(|held| held.lock == lock);
        match index.map(|index| timeline.held().remove(index).since) {
            Some(Some(since)) => timeline.span_since(hold, since, &[argument]),
            Some(None) => {}
            None => timeline.instant(hold, &[argument, UNPAIRED]),
        }
    }
}

/// From an `ompt_mutex_t`.
fn wait_and_hold(kind: u32) -> (Operation, Operation) {
    match kind {
        2 | 4 => (LockTest, Lock),
        5 => (CriticalWait, Critical),
        6 => (AtomicWait, Atomic),
        7 => (OrderedWait, Ordered),
        _ => (LockWait, Lock),
    }
}

/// A test of a lock has no wait to end.
fn end_wait(timeline: &mut Timeline, wait: Operation) {
    if timeline.open().last().is_some_and(|open| open.operation == wait) {
        timeline.end(wait);
    }
}
