//! Drives a sampler, and gives names to its frames.

use std::cell::RefCell;
use std::collections::HashMap;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use spanwise_sampler::cpu::*;
use spanwise_symbols::{Module, ModuleId, Symbolizer};

pub const FAST: Options = Options { hz: 500, off_cpu: true, python: true, recorders: 1 };
/// Only turns a hang into a failure.
const PATIENCE: Duration = Duration::from_secs(120);

/// Killed when dropped. Its input stays open until it is told to finish.
pub struct Program(pub Child);

impl Program {
    pub fn start(command: &mut Command) -> Self {
        Self(command.stdin(Stdio::piped()).spawn().unwrap())
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub struct Session {
    pub sampler: Sampler,
    pub program: Program,
    pub recording: Recording,
}

impl Session {
    pub fn start(command: &mut Command, options: Options) -> Self {
        let sampler = Sampler::for_children(options).unwrap();
        Self::of(sampler, Program::start(command))
    }

    pub fn of(sampler: Sampler, program: Program) -> Self {
        Self { sampler, program, recording: Recording::default() }
    }

    pub fn poll_until(&mut self, mut is_done: impl FnMut(&mut Self) -> bool) {
        let deadline = Instant::now() + PATIENCE;
        while !is_done(self) {
            assert!(Instant::now() < deadline, "remarks: {:?}", self.recording.remarks);
            self.recording.add(self.sampler.poll());
        }
    }

    /// The first blocked stack that passes through this function.
    pub fn wait_in(&mut self, function: &str) -> OffCpu {
        let (mut seen, mut found) = (0, None);
        self.poll_until(|Self { recording, .. }| {
            let has_it = |stack: &Stack| recording.names(stack).iter().any(|it| it == function);
            let new = &recording.waits[std::mem::replace(&mut seen, recording.waits.len())..];
            found = new.iter().find(|wait| wait.stack.as_ref().is_some_and(has_it)).cloned();
            found.is_some()
        });
        found.unwrap()
    }

    /// Ends the program's input, and samples it until it exits.
    pub fn finish(mut self) -> Recording {
        self.program.0.stdin = None;
        self.poll_until(|session| session.program.0.try_wait().unwrap().is_some());
        assert!(self.program.0.wait().unwrap().success());
        self.recording.add(self.sampler.finish());
        self.recording
    }
}

#[derive(Default)]
pub struct Recording {
    pub samples: Vec<Sample>,
    pub waits: Vec<OffCpu>,
    pub processes: Vec<u32>,
    pub thread_names: HashMap<Thread, String>,
    pub lost: u64,
    pub remarks: Vec<String>,
    pub modules: HashMap<ModuleId, Module>,
    pub functions: HashMap<FunctionId, Function>,
    symbolizer: RefCell<Symbolizer>,
}

impl Recording {
    pub fn of(command: &mut Command) -> Self {
        Session::start(command, FAST).finish()
    }

    pub fn add(&mut self, events: Vec<Event>) {
        for event in events {
            match event {
                Event::Module(id, module) => assert!(self.modules.insert(id, module).is_none()),
                Event::Function(id, it) => assert!(self.functions.insert(id, it).is_none()),
                Event::Process { pid, .. } => self.processes.push(pid),
                Event::Thread { thread, name, .. } => drop(self.thread_names.insert(thread, name)),
                Event::Exited { .. } => {}
                Event::Sample(sample) => self.samples.push(sample),
                Event::OffCpu(wait) => self.waits.push(wait),
                Event::Lost { count, .. } => self.lost += count,
                Event::Remark(remark) => self.remarks.push(remark),
            }
        }
    }

    /// One for each frame, innermost first; `?` if it has none.
    pub fn names(&self, stack: &Stack) -> Vec<String> {
        let name = |frame: &Frame| match *frame {
            Frame::Native { module, address } => {
                let mut symbols =
                    self.symbolizer.borrow_mut().look_up(&self.modules[&module], address);
                symbols.pop().map(|symbol| symbol.function)
            }
            Frame::Python { function, .. } | Frame::Jit { function } => {
                Some(self.functions[&function].name.clone())
            }
            Frame::Unknown { .. } => None,
        };
        stack.frames.iter().map(|frame| name(frame).unwrap_or("?".into())).collect()
    }

    /// The samples whose stacks have these functions in this order, innermost first.
    pub fn through(&self, functions: &[&str]) -> Vec<&Sample> {
        self.samples
            .iter()
            .filter(|sample| has_in_order(&self.names(&sample.stack), functions))
            .collect()
    }

    /// The same, of which there must be some, and all whole.
    #[track_caller]
    pub fn whole_through(&self, functions: &[&str]) -> Vec<&Sample> {
        let samples = self.through(functions);
        assert!(!samples.is_empty(), "no sample in {functions:?}; remarks: {:?}", self.remarks);
        if let Some(cut) = samples.iter().find(|sample| sample.stack.cut) {
            panic!("cut: {:?}", self.names(&cut.stack));
        }
        samples
    }

    #[track_caller]
    pub fn assert_split_75_to_25(&self, caller: &str) {
        let [major, minor] = ["major", "minor"].map(|it| self.whole_through(&[it, caller]).len());
        let share = 100.0 * major as f64 / (major + minor) as f64;
        assert!((share - 75.0).abs() <= 3.0, "{major} to {minor}, with {} lost", self.lost);
    }
}

pub fn has_in_order(names: &[String], wanted: &[&str]) -> bool {
    let mut names = names.iter();
    wanted.iter().all(|wanted| names.any(|name| name == wanted))
}

pub fn now() -> Nanos {
    Duration::from(nix::time::ClockId::CLOCK_BOOTTIME.now().unwrap()).as_nanos() as Nanos
}
