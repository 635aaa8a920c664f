//! Turns the records of all rings into definitions, batches of events and checkpoints.

mod annotations;
mod counters;
mod cpu;
mod functions;
mod gate;
mod gpu;
mod lane;
mod output;
mod process;
mod python;
mod ring;
mod tally;
mod windows;

pub use gate::Change;
pub use python::PythonOptions;

use crate::clock::{self, Clock};
use crate::metrics::Reading;
use crate::sampling::{self, News};
use crate::{Options, procfs};
use counters::Counters;
use cpu::Cpu;
use gate::Gate;
use output::{Choices, Output};
use process::ProcessState;
use ring::RingState;
use rustc_hash::FxHashMap;
use spanwise_sampler::gpu::{Identity, Metric};
use spanwise_symbols::Debuginfod;
use spanwise_trace::{
    Batch, Checkpoint, DeviceId, Fact, Nanos, Note, Process, ProcessId, Sink, TrackId,
};
use spanwise_wire::control::Control;
use spanwise_wire::ring::RingId;
use spanwise_wire::selection::Domain;
use std::io;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

pub struct Ingest {
    out: Output,
    /// By the number that the door gave.
    processes: FxHashMap<u32, ProcessState>,
    rings: FxHashMap<RingId, RingState>,
    metric_tracks: FxHashMap<(DeviceId, Metric), TrackId>,
    cpu: Cpu,
    counters: Counters,
    /// How long after its start an event may come from outside the rings.
    lateness: Nanos,
    latest_exit: Nanos,
    /// Whether there were records since the latest `publish`.
    news: bool,
    published_events: u64,
}

impl Ingest {
    pub fn new(clock: Clock, control: &'static Control, options: &Options) -> Self {
        let (processes, rings, metric_tracks) = Default::default();
        let choices = Choices {
            kernels: options.domains.has(Domain::Kernels),
            copies: options.domains.has(Domain::Copies),
            kernel_rename: options.kernel_rename,
            whole_graphs: options.whole_graphs,
            python: python::Unmet::new(&options.python),
            inspection: options.inspection.clone(),
            meters: Vec::new(),
        };
        let mut out = Output::new(control, clock, choices, Gate::new(&options.windows));
        for meter in &options.meters {
            let key = out.name(spanwise_trace::meters::key(meter));
            out.choices.meters.push((meter.clone(), key));
        }
        Self {
            out,
            metric_tracks,
            processes,
            rings,
            cpu: Cpu::new(options.sampling),
            counters: Counters::default(),
            lateness: options.sampling.map_or(0, |_| sampling::LATENESS),
            latest_exit: 0,
            news: false,
            published_events: 0,
        }
    }

    pub fn define(&mut self, fact: Fact) {
        self.out.define(fact);
    }

    pub fn warn(&mut self, warning: String) {
        self.out.note_once(Note::Warning(warning));
    }

    pub fn remark(&mut self, remark: String) {
        self.out.note_once(Note::Remark(remark));
    }

    /// The GPUs that have been used for the first time since the last call.
    pub fn take_new_devices(&mut self) -> Vec<(DeviceId, Identity)> {
        std::mem::take(&mut self.out.new_devices)
    }

    pub fn metrics(&mut self, Reading { device, time, values }: Reading) {
        for (metric, value) in values {
            let track = *self.metric_tracks.entry((device, metric)).or_insert_with(|| {
                let name = self.out.name(metric.name());
                self.out.counter_track(ProcessId(0), Some(device), name, metric.unit())
            });
            self.out.count(track, time, value);
        }
    }

    /// The processes that have become known since the last call, with their pids.
    pub fn take_new_processes(&mut self) -> Vec<(ProcessId, u32)> {
        std::mem::take(&mut self.out.new_processes)
    }

    pub fn counters(&mut self, changes: Vec<crate::counters::Change>) {
        changes.into_iter().for_each(|change| self.counters.take(change, &mut self.out));
    }

    pub fn cpu(&mut self, news: Vec<News>) {
        news.into_iter().for_each(|news| self.cpu.take(news, &mut self.out));
    }

    /// The sampler has no perf_event, and learns of processes only by polling.
    pub fn expect_late_processes(&mut self) {
        self.cpu.lives.are_late = true;
    }

    /// The processes began before the recording, and will outlive it.
    pub fn expect_running_processes(&mut self) {
        self.out.tally.is_attached = true;
    }

    /// Ends the counters, and the processes that only the sampler knows.
    pub fn finish_cpu(&mut self, time: Nanos) {
        self.counters.finish(time, &mut self.out);
        self.cpu.lives.end_all(time, &mut self.out);
    }

    pub fn finish_python(&mut self) {
        self.out.choices.python.warnings().into_iter().for_each(|warning| self.warn(warning));
    }

    pub fn use_debuginfod(&mut self) {
        match Debuginfod::from_environment() {
            Ok(debuginfod) => self.out.stacks.ask(debuginfod),
            Err(reason) => self.warn(format!("debuginfod is not used: {reason}.")),
        }
    }

    /// Gives the search for symbols this much longer.
    pub fn finish_stacks(&mut self, patience: Duration) {
        self.out.update_stacks(patience);
        let (unnamed, half_named) = self.out.stacks.unfinished();
        // A few are those that start any program, in a run too short to read libc's.
        if half_named >= 100 {
            self.remark(format!("Frames whose debug information was not read in time, shown without lines: {half_named}."));
        }
        if unnamed > 0 {
            self.remark(format!("Frames whose names were not found in time, shown as a file and an address: {unnamed}."));
        }
    }

    pub fn keep_up(&mut self, now: Nanos) {
        self.out.clock.keep_up(now);
    }

    pub fn knows(&self, process: u32) -> bool {
        self.processes.contains_key(&process)
    }

    pub fn live_processes(&self) -> usize {
        self.processes.len()
    }

    /// When the last event of the processes that have ended was.
    pub fn latest_exit(&self) -> Nanos {
        self.latest_exit
    }

    pub fn buffered(&self) -> usize {
        self.out.buffered
    }

    pub fn published_events(&self) -> u64 {
        self.published_events
    }

    pub fn join(&mut self, number: u32, mut process: Process) {
        // The same pid again: it has run `exec`, or has died and its pid is another's.
        for earlier in self
            .processes
            .values_mut()
            .map(|state| &mut state.facts)
            .filter(|earlier| earlier.pid == process.pid)
        {
            earlier.end.get_or_insert(process.start);
            if earlier.birth == process.birth {
                process.execs = process.execs.max(earlier.execs + 1);
            }
        }
        let id = self.cpu.lives.join(&mut process, &mut self.out);
        self.processes.insert(number, ProcessState::new(id, process, &mut self.out));
    }

    /// Finds out which processes have ended.
    pub fn call_the_roll(&mut self, now: Nanos) {
        for ProcessState { facts, .. } in self.processes.values_mut() {
            if facts.end.is_none() && procfs::is_gone(facts) {
                facts.end = Some(clock::now().max(now));
            }
        }
    }

    /// Treats the processes that are still running as ended. Returns whether there were any.
    pub fn abandon_processes(&mut self, now: Nanos) -> bool {
        let mut running: Vec<_> = self
            .processes
            .values_mut()
            .map(|state| &mut state.facts)
            .filter(|facts| facts.end.is_none())
            .collect();
        running.iter_mut().for_each(|facts| facts.end = Some(now));
        let Some(first) = running.iter().min_by_key(|facts| facts.start) else { return false };
        let whose = procfs::name_some(first, running.len());
        if !self.out.tally.is_attached {
            self.warn(format!("Process {whose} outlived the command, and the recording."));
        }
        true
    }

    /// The processes for which the next drain is the last.
    pub fn gone_processes(&self) -> Vec<u32> {
        self.processes
            .iter()
            .filter(|(_, state)| state.facts.end.is_some())
            .map(|(&number, _)| number)
            .collect()
    }

    pub fn records(&mut self, id: RingId, words: &[u64]) {
        let Some(process) = self.processes.get_mut(&id.process()) else { return };
        self.news = true;
        let ring = self.rings.entry(id).or_default();
        if let Some(end) = ring.records(words, process, &mut self.out)
            && let Some(mut ring) = self.rings.remove(&id)
        {
            process.annotations.deliver(ring.tid, &mut ring.lane);
            end_ring(ring, end, &mut self.out);
        }
    }

    pub fn after_drain(&mut self, now: Nanos, gone: &[u32]) {
        self.out.gate.note_drain(now);
        for (&number, process) in self.processes.iter_mut().filter(|it| it.1.annotations.has_ends())
        {
            let rings = self.rings.iter_mut().filter(|(id, _)| id.process() == number);
            rings.for_each(|(_, ring)| process.annotations.deliver(ring.tid, &mut ring.lane));
            process.annotations.after_drain();
        }
        for &number in gone {
            let Some(process) = self.processes.remove(&number) else { continue };
            let end = process.facts.end.unwrap_or(now);
            for (_, ring) in self.rings.extract_if(|id, _| id.process() == number) {
                end_ring(ring, end, &mut self.out);
            }
            process.finish(end, &mut self.out);
            self.latest_exit = self.latest_exit.max(end);
            self.news = true;
        }
        for process in self.processes.values_mut() {
            process.settle(now, &mut self.out);
        }
    }

    /// Gives the sink the new definitions, and then the events that have ended. Returns whether
    /// the state may have changed since the last call.
    pub fn publish(&mut self, sink: &mut dyn Sink) -> io::Result<bool> {
        let has_closed = self.settle_windows();
        let has_news = std::mem::take(&mut self.news) && self.is_capturing() || has_closed;
        self.out.update_notes();
        self.out.update_stacks(Duration::ZERO);
        let mut batch = self.out.take_batch();
        for ring in self.rings.values_mut() {
            batch.runs.extend(ring.lane.take_ended(&batch.args, &mut self.out));
        }
        self.out.gate.filter(&mut batch);
        batch.sort();
        self.published_events += batch.len() as u64;
        let defined = sink.define(&self.out.take_definitions());
        let stored = sink.events(&batch);
        self.out.recycle(batch);
        defined.and(stored).map(|()| has_news)
    }

    /// The state just after `publish`. Every ring has been read up to the time `drained`.
    pub fn checkpoint(&mut self, drained: Nanos) -> Checkpoint {
        let mut checkpoint = Checkpoint {
            time: clock::now(),
            real_time: clock::real_time(),
            watermark: drained.saturating_sub(self.lateness),
            state: Batch::default(),
        };
        self.rings.values().for_each(|ring| ring.lane.add_open(&self.out.args, &mut checkpoint));
        self.processes.values_mut().for_each(|process| process.add_state(&mut checkpoint));
        self.out.add_counters(&mut checkpoint);
        self.out.gate.filter_state(&mut checkpoint);
        checkpoint.state.sort();
        checkpoint
    }
}

fn end_ring(ring: RingState, end: Nanos, out: &mut Output) {
    if ring.keeper {
        _ = out.control.keepers.fetch_update(Relaxed, Relaxed, |keepers| keepers.checked_sub(1));
    }
    ring.lane.finish(end, out);
}
