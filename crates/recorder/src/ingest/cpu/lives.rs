//! Tells which of the trace's processes a sampled pid is.
//!
//! The sampler sees every life: each fork and each exec. The agent joins in most programs, but in
//! no static one, and in a forked child only if it has something to say. The two reports come in
//! either order. A life that the agent never claims gets a process of its own, once it has an event.

use crate::ingest::output::Output;
use crate::procfs;
use rustc_hash::FxHashMap;
use spanwise_trace::{Fact, Nanos, Process, ProcessId};

/// A shorter life that ends in an exec, as most forks do, counts as part of the next.
const PRELUDE: Nanos = 200_000_000;
/// Unless it did some work.
const PRELUDE_SAMPLES: u64 = 3;

#[derive(Default)]
pub struct Lives {
    lives: FxHashMap<u32, Life>,
    /// By pid, oldest first.
    joins: FxHashMap<u32, Vec<Join>>,
    /// Whether lives are found by polling, and so may seem to begin after their agent has joined.
    pub are_late: bool,
}

struct Life {
    facts: Process,
    stack_start: Option<u64>,
    id: Option<ProcessId>,
    /// Whether the id was made here, and no agent has claimed it.
    is_own: bool,
    samples: u64,
}

struct Join {
    id: ProcessId,
    start: Nanos,
    birth: u64,
    execs: u32,
}

impl Lives {
    pub fn begin(&mut self, facts: Process, stack_start: Option<u64>, out: &mut Output) {
        let mut life = Life { facts, stack_start, id: None, is_own: false, samples: 0 };
        let pid = life.facts.pid;
        if let Some(earlier) = self.lives.get(&pid).filter(|earlier| earlier.is_own) {
            if earlier.is_prelude_to(&life.facts) && !life.facts.command.is_empty() {
                (life.facts.start, life.facts.execs) = (earlier.facts.start, earlier.facts.execs);
                (life.id, life.is_own) = (earlier.id, true);
                life.define(out);
            } else {
                life.facts.execs = earlier.execs_of(&life.facts);
                self.end(pid, life.facts.start, out);
            }
        }
        self.lives.insert(pid, life);
    }

    pub fn end(&mut self, pid: u32, time: Nanos, out: &mut Output) {
        if let Some(mut life) = self.lives.remove(&pid).filter(|life| life.is_own) {
            life.facts.end = Some(time);
            life.define(out);
        }
    }

    pub fn end_all(&mut self, time: Nanos, out: &mut Output) {
        Vec::from_iter(self.lives.keys().copied())
            .into_iter()
            .for_each(|pid| self.end(pid, time, out));
    }

    /// The id for a process whose agent has joined.
    pub fn join(&mut self, process: &mut Process, out: &mut Output) -> ProcessId {
        let mut claimed = None;
        match self.lives.get_mut(&process.pid) {
            Some(life) if life.is_own && (life.is_prelude_to(process) || life.is(process)) => {
                (process.start, life.is_own) = (life.facts.start, false);
                process.execs = process.execs.max(life.facts.execs);
                claimed = life.id;
            }
            Some(life) if life.is_own => process.execs = process.execs.max(life.execs_of(process)),
            Some(life) => {
                if life.facts.birth == process.birth {
                    process.execs = process.execs.max(life.facts.execs);
                }
                life.id.take_if(|_| self.are_late);
            }
            None => {}
        }
        let id = claimed.unwrap_or_else(|| out.new_process(process.pid));
        let Process { start, birth, execs, .. } = *process;
        let join = Join { id, start, birth, execs };
        self.joins.entry(process.pid).or_default().push(join);
        id
    }

    pub fn known_id(&self, pid: u32) -> Option<ProcessId> {
        self.lives.get(&pid)?.id
    }

    /// `name` stands in for the command of a process that was gone before that could be read.
    pub fn id(&mut self, pid: u32, name: &str, is_sample: bool, out: &mut Output) -> ProcessId {
        let life = self.lives.entry(pid).or_insert_with(|| Life {
            facts: procfs::describe(pid),
            stack_start: None,
            id: None,
            is_own: false,
            samples: 0,
        });
        life.samples += u64::from(is_sample);
        if let Some(id) = life.id {
            return id;
        }
        let facts = &mut life.facts;
        let joins = self.joins.get(&pid).into_iter().flatten();
        let mut joins = joins.filter(|join| [0, join.birth].contains(&facts.birth));
        let last = joins.clone().next_back();
        let join = if self.are_late { last } else { joins.find(|join| join.start >= facts.start) };
        if let Some(join) = join {
            return *life.id.insert(join.id);
        }
        facts.execs = facts.execs.max(last.map_or(0, |join| join.execs + 1));
        if facts.command.is_empty() {
            // It is empty in the middle of an exec, too.
            let again = Some(procfs::describe(pid).command).filter(|again| !again.is_empty());
            facts.command = again.unwrap_or(name.into());
        }
        let id = out.new_process(pid);
        (life.id, life.is_own) = (Some(id), true);
        life.define(out);
        id
    }
}

impl Life {
    fn is_prelude_to(&self, next: &Process) -> bool {
        self.facts.birth == next.birth
            && next.start < self.facts.start + PRELUDE
            && self.samples <= PRELUDE_SAMPLES
    }

    /// Workers change their command to show a title, but only an exec moves the stack.
    fn is(&self, process: &Process) -> bool {
        let has_same_stack =
            || self.stack_start.is_some() && self.stack_start == procfs::stack_start(process.pid);
        self.facts.birth == process.birth
            && (self.facts.command == process.command || has_same_stack())
    }

    fn execs_of(&self, next: &Process) -> u32 {
        if self.facts.birth == next.birth { self.facts.execs + 1 } else { 0 }
    }

    fn define(&self, out: &mut Output) {
        self.id.into_iter().for_each(|id| out.define(Fact::Process(id, self.facts.clone())));
    }
}
