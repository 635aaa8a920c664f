//! Threads, parallel regions, work sharing and barriers.

use super::nesting::{Detail, Timeline};
use super::operation::Operation::{self, *};
use super::sharing::callbacks;
use super::teams::Membership;
use super::{BEGIN, END, member, text};
use crate::argument::Value::{self, Address, Unsigned};
use crate::names::Name;
use crate::session;

const LEAGUE: u32 = 0x4000_0000;
const INITIAL_TASK: u32 = 1;
const TASKGROUP: u32 = 6;

callbacks! {
    1 thread_begin for ThreadBegin [timeline, kind: u32, _thread: u64] {
        timeline.instant(ThreadBegin, &[("kind", member(&["initial", "worker", "other"], kind))])
    }

    2 thread_end [timeline, _thread: u64] {
        timeline.abandon_while(|open| {
            open.operation.waits_for_lock() || open.operation.shares_work()
        });
        timeline.instant(ThreadEnd, &[]);
    }

    3 parallel_begin
    [timeline, _task: u64, _frame: u64, _region: u64, requested: u32, flags: u32, code: u64] {
        let arguments = [("requested", Unsigned(requested.into())), ("code", Address(code))];
        timeline.begin(region(flags), Detail::None, &arguments);
    }

    4 parallel_end [timeline, _region: u64, _task: u64, flags: u32, _code: u64] {
        timeline.end(region(flags))
    }

    7 implicit_task
    [timeline, endpoint: u32, team: u64, _task: u64, threads: u32, index: u32, flags: u32] {
        // An initial task is the whole life of its thread.
        if flags & INITIAL_TASK == 0 && endpoint & BEGIN != 0 {
            begin_implicit_task(timeline, team, threads, index);
        }
        if flags & INITIAL_TASK == 0 && endpoint & END != 0 {
            end_implicit_task(timeline);
        }
    }

    20 work [timeline, kind: u32, endpoint: u32, _region: u64, _task: u64, count: u64, _code: u64] {
        let operation = match kind {
            2 => Sections,
            3 => Single,
            4 => SingleOther,
            5 => Workshare,
            6 => Distribute,
            7 => Taskloop,
            8 => Scope,
            _ => Loop,
        };
        let schedule = ["static", "dynamic", "guided"].get(kind.wrapping_sub(10) as usize);
        let count = ("count", Unsigned(count));
        match schedule {
            Some(name) => timeline.scope(operation, endpoint, &[count, ("schedule", text(name))]),
            None => timeline.scope(operation, endpoint, &[count]),
        }
    }

    21 masked for Masked [timeline, endpoint: u32, _region: u64, _task: u64, _code: u64] {
        timeline.scope(Masked, endpoint, &[])
    }

    23 sync_region [timeline, kind: u32, endpoint: u32, _region: u64, _task: u64, _code: u64] {
        let operation = match kind {
            1 | 3 => Barrier,
            5 => Taskwait,
            TASKGROUP => Taskgroup,
            7 => Reduction,
            _ => ImplicitBarrier,
        };
        timeline.scope(operation, endpoint, &[]);
    }

    16 sync_region_wait for TaskgroupWait
    [timeline, kind: u32, endpoint: u32, _region: u64, _task: u64, _code: u64] {
        // The other kinds of region are nothing but their wait.
        if kind == TASKGROUP {
            timeline.scope(TaskgroupWait, endpoint, &[]);
        }
    }

    31 reduction for Reduction
    [timeline, _kind: u32, endpoint: u32, _region: u64, _task: u64, _code: u64] {
        timeline.scope(Reduction, endpoint, &[])
    }

    32 dispatch for Dispatch [timeline, _region: u64, _task: u64, kind: u32, instance: u64] {
        match kind {
            1 => timeline.instant(Dispatch, &[("first", Unsigned(instance))]),
            3..=5 if instance != 0 => {
                // SAFETY: for these kinds it points to an `ompt_dispatch_chunk_t`.
                let [first, count] = unsafe { *(instance as *const [u64; 2]) };
                let chunk = [("first", Unsigned(first)), ("count", Unsigned(count))];
                timeline.instant(Dispatch, &chunk);
            }
            _ => timeline.instant(Dispatch, &[("code", Address(instance))]),
        }
    }

    29 flush for Flush [timeline, _thread: u64, _code: u64] {
        timeline.instant(Flush, &[])
    }

    30 cancel for Cancel [timeline, _task: u64, flags: u32, _code: u64] {
        let lowest = |names, bits: u32| member(names, bits.trailing_zeros() + 1);
        let construct = lowest(&["parallel", "sections", "loop", "taskgroup"], flags);
        let state = lowest(&["activated", "detected", "discarded"], flags >> 4);
        timeline.instant(Cancel, &[("construct", construct), ("state", state)]);
    }

    37 error for Error [timeline, severity: u32, message: *const u8, length: usize, _code: u64] {
        // SAFETY: it is null, or has that length.
        let message = unsafe { std::ptr::slice_from_raw_parts(message, length).as_ref() };
        let message = Value::Text(Name::new(message.unwrap_or_default()));
        let severity = member(&["warning", "fatal"], severity);
        timeline.instant(Error, &[("severity", severity), ("message", message)]);
    }
}

fn region(flags: u32) -> Operation {
    if flags & LEAGUE == 0 { Parallel } else { Teams }
}

fn begin_implicit_task(timeline: &mut Timeline, team: u64, threads: u32, index: u32) {
    let membership = (threads > 1 && team != 0).then(|| Membership::new(team, index == 0));
    let arguments = [("thread", Unsigned(index.into())), ("threads", Unsigned(threads.into()))];
    timeline.begin(
        ImplicitTask,
        membership.flatten().map_or(Detail::None, Detail::Team),
        &arguments,
    );
}

fn end_implicit_task(timeline: &mut Timeline) {
    let task = timeline.partner(ImplicitTask).map(|index| timeline.open()[index].detail);
    if let Some(Detail::Team(membership)) = task {
        membership.leave(session::now());
    }
    timeline.end(ImplicitTask);
}
