//! Explicit tasks. Each stretch for which a task has a thread is one span, so a task that another
//! interrupts contains it, and an untied task has a span for each of its parts.

use super::member;
use super::nesting::{Detail, Open, Timeline};
use super::operation::Operation::{
    Depend, ImplicitTask, Task, TaskCreate, TaskDependence, TaskSchedule,
};
use super::sharing::callbacks;
use crate::argument::Value::{Address, Bool};
use crate::session;

/// `ompt_task_status_t`.
const STATUSES: &[&str] = &[
    "complete",
    "yield",
    "cancel",
    "detach",
    "early_fulfill",
    "late_fulfill",
    "switch",
    "taskwait_complete",
];
const COMPLETE: u32 = 1;
const YIELD: u32 = 2;
const CANCEL: u32 = 3;
const DETACH: u32 = 4;
const SWITCH: u32 = 7;

const FLAGS: [(u32, &str); 5] = [
    (0x8, "target"),
    (0x10, "taskwait"),
    (0x0800_0000, "undeferred"),
    (0x1000_0000, "untied"),
    (0x2000_0000, "final"),
];

/// `ompt_dependence_t`.
#[repr(C)]
struct Dependence {
    variable: u64,
    kind: u32,
}

const DEPENDENCES: &[&str] = &["in", "out", "inout", "mutexinoutset", "source", "sink", "inoutset"];

callbacks! {
    5 create for TaskCreate
    [timeline, _parent: u64, _frame: u64, task: u64, flags: u32, _depends: u32, _code: u64] {
        let (mut arguments, mut count) = ([("task", Address(task)); 1 + FLAGS.len()], 1);
        for (_, name) in FLAGS.into_iter().filter(|(bit, _)| flags & bit != 0) {
            (arguments[count], count) = ((name, Bool(true)), count + 1);
        }
        timeline.instant(TaskCreate, &arguments[..count]);
    }

    6 schedule [timeline, prior: u64, status: u32, next: u64] {
        let why = ("status", member(STATUSES, status));
        timeline.instant(TaskSchedule, &[("prior", Address(prior)), why, ("next", Address(next))]);
        timeline.abandon_while(|open| open.operation.waits_for_lock());
        match status {
            COMPLETE | CANCEL | DETACH => finish(timeline, prior),
            YIELD | SWITCH => switch(timeline, prior, next),
            _ => {}
        }
    }

    18 dependences for Depend [timeline, task: u64, list: *const Dependence, count: i32] {
        for index in 0..count {
            // SAFETY: the list has that many entries.
            let Dependence { variable, kind } = unsafe { list.offset(index as isize).read() };
            let (task, kind) = (("task", Address(task)), ("kind", member(DEPENDENCES, kind)));
            timeline.instant(Depend, &[task, kind, ("variable", Address(variable))]);
        }
    }

    19 task_dependence for TaskDependence [timeline, source: u64, sink: u64] {
        timeline.instant(TaskDependence, &[("source", Address(source)), ("sink", Address(sink))])
    }
}

/// Where the task's stretch is, and the task that it interrupted. Addresses mean nothing beyond the
/// innermost parallel region, whose implicit task may have borrowed that of the task around it.
fn running(timeline: &Timeline, wanted: u64) -> Option<(usize, u64)> {
    let inwards = timeline.open().iter().enumerate().rev();
    inwards.take_while(|(_, open)| open.operation != ImplicitTask).find_map(|(index, open)| {
        match open.detail {
            Detail::Task { task, interrupted } if task == wanted => Some((index, interrupted)),
            _ => None,
        }
    })
}

/// The thread that lets go of an untied task last reports its end, and may have no part open.
fn finish(timeline: &mut Timeline, task: u64) {
    if let Some((index, _)) = running(timeline, task) {
        timeline.abandon_from(index + 1);
        timeline.close_from(index, session::now());
    }
}

/// The same event starts a task and suspends an untied one, which goes back to the task before it.
fn switch(timeline: &mut Timeline, prior: u64, next: u64) {
    if let Some((index, _)) = running(timeline, prior).filter(|&(_, before)| before == next) {
        return timeline.close_from(index, session::now());
    }
    // Any other task on top is the last part of an untied one, whose end another thread was told of.
    timeline.abandon_while(
        |open: &Open| matches!(open.detail, Detail::Task { task, .. } if task != prior),
    );
    timeline.begin(
        Task,
        Detail::Task { task: next, interrupted: prior },
        &[("task", Address(next))],
    );
}
