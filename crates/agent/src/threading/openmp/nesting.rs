//! Pairs the begins and ends that one thread is told of.
//!
//! They do not always pair up. libomp never ends a `single` that GCC compiled or a cancelled loop,
//! and an untied task can end on another thread than it began on. What has no partner becomes an
//! instant with the argument `unpaired`, and the spans around it keep their true ends.

use super::locks::Held;
use super::operation::Operation;
use super::teams::Membership;
use crate::argument::Value;
use crate::thread::{self, Thread};
use crate::{guest, pause, session};
use spanwise_wire::Ticks;
use spanwise_wire::record::{Record, Stack};

pub type Arguments<'a> = [(&'static str, Value<'a>)];

pub const UNPAIRED: (&str, Value) = ("unpaired", Value::Bool(true));

/// A thread's own.
pub struct Nesting {
    /// A forked child starts afresh.
    process: u32,
    tid: u32,
    /// Outermost first, recorded or not.
    open: Vec<Open>,
    held: Vec<Held>,
    /// When a barrier last began, or any scope ended.
    latest: Ticks,
}

#[derive(Clone, Copy)]
pub struct Open {
    pub operation: Operation,
    pub detail: Detail,
    /// No later than the time in its record.
    start: Ticks,
}

#[derive(Clone, Copy)]
pub enum Detail {
    None,
    Team(Membership),
    /// A stretch of an explicit task, and the task that it took the thread from.
    Task {
        task: u64,
        interrupted: u64,
    },
}

/// The calling thread's nesting, and its way to the recorder.
pub struct Timeline<'a> {
    thread: &'a mut Thread,
    nesting: &'a mut Nesting,
}

pub fn with(work: impl FnOnce(&mut Timeline)) {
    thread::with(|thread| {
        guest::contain(|| {
            let process = session::number();
            let own = thread.openmp.take().filter(|nesting| nesting.process == process);
            let mut nesting = own.unwrap_or_else(|| {
                let (open, held) = Default::default();
                Box::new(Nesting { process, tid: thread::id(), open, held, latest: Ticks(0) })
            });
            work(&mut Timeline { thread, nesting: &mut nesting });
            thread.openmp = Some(nesting);
        })
    });
}

impl Timeline<'_> {
    pub fn open(&self) -> &[Open] {
        &self.nesting.open
    }

    pub fn held(&mut self) -> &mut Vec<Held> {
        &mut self.nesting.held
    }

    /// For the callbacks that say which end of a scope they are.
    pub fn scope(&mut self, operation: Operation, endpoint: u32, arguments: &Arguments) {
        if endpoint & super::BEGIN != 0 {
            self.begin(operation, Detail::None, arguments);
        }
        if endpoint & super::END != 0 {
            self.end(operation);
        }
    }

    pub fn begin(&mut self, operation: Operation, detail: Detail, arguments: &Arguments) {
        let ends_sharing = operation.shares_work() || operation.is_barrier();
        self.abandon_while(|open| {
            open.operation.waits_for_lock() || ends_sharing && open.operation.shares_work()
        });
        self.nesting.open.push(Open { operation, detail, start: session::now() });
        if let Some(plan) = operation.plan() {
            plan.begin(0, false, self.thread, |thread| describe(thread, arguments));
        }
        if operation.is_barrier() {
            self.nesting.latest = session::now();
        }
    }

    pub fn end(&mut self, operation: Operation) {
        let Some(index) = self.partner(operation) else {
            return self.instant(operation, &[UNPAIRED]);
        };
        self.abandon_from(index + 1);
        // A worker hears that its last barrier and its task have ended only when it is next needed.
        let task = if operation.is_barrier() { index.checked_sub(1) } else { Some(index) };
        let ended = match task.map(|task| self.nesting.open[task].detail) {
            Some(Detail::Team(membership)) => membership.ended(self.nesting.latest),
            _ => None,
        };
        self.close_from(index, ended.unwrap_or_else(session::now));
    }

    /// Where the begin that belongs to this end is.
    pub fn partner(&self, operation: Operation) -> Option<usize> {
        // Runtimes disagree with themselves: `sections` may end as a loop.
        let matches = |open: Operation| {
            open == operation
                || open.shares_work() && operation.shares_work()
                || open.is_barrier() && operation.is_barrier()
        };
        let is_limit = |open: Operation| match open {
            Operation::ImplicitTask => !matches!(operation, Operation::Parallel | Operation::Teams),
            Operation::Task => !operation.stays_on_its_thread(),
            _ => false,
        };
        let open = self.open();
        let index =
            open.iter().rposition(|open| matches(open.operation) || is_limit(open.operation))?;
        matches(open[index].operation).then_some(index)
    }

    /// Ends the scopes from that one inwards.
    pub fn close_from(&mut self, index: usize, time: Ticks) {
        self.nesting.latest = time;
        for open in self.nesting.open.drain(index..) {
            if open.operation.plan().is_some() {
                self.thread.pop_at(Stack::CALLS, time);
            }
        }
    }

    /// Turns the scopes from that one inwards, whose ends will never come, into instants.
    pub fn abandon_from(&mut self, index: usize) {
        for open in self.nesting.open.drain(index..).rev() {
            if open.operation.plan().is_some() {
                describe(self.thread, &[UNPAIRED]);
                self.thread.pop_at(Stack::CALLS, open.start);
            }
        }
    }

    pub fn abandon_while(&mut self, is_over: impl Fn(&Open) -> bool) {
        let kept = self.open().iter().rposition(|open| !is_over(open));
        self.abandon_from(kept.map_or(0, |kept| kept + 1));
    }

    pub fn instant(&mut self, operation: Operation, arguments: &Arguments) {
        if let Some(plan) = operation.plan().filter(|_| !pause::is_paused()) {
            describe(self.thread, arguments);
            self.thread.event(plan.name, |name| Record::Mark { name, time: session::now() });
        }
    }

    /// A span that ends now, and need not nest with the others.
    pub fn span_since(&mut self, operation: Operation, start: Ticks, arguments: &Arguments) {
        if let Some(plan) = operation.plan() {
            let (tid, end) = (self.nesting.tid, session::now());
            describe(self.thread, arguments);
            self.thread.event(plan.name, |name| Record::Call { name, tid, start, end });
        }
    }
}

fn describe(thread: &mut Thread, arguments: &Arguments) {
    arguments.iter().for_each(|&(key, value)| thread.argument(key, value));
}
