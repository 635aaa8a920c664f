//! One process's GPU work: completes it, and puts it on its queue's track, never before its launch.
//!
//! A GPU has its own clock, and the vendor's alignment of it is sometimes microseconds off. To
//! correct that, work is held back until its launch has been seen, which may be in another ring.

mod dispatches;
mod graphs;
mod kernels;
mod launches;
mod ledger;
mod lines;
mod operators;
mod queues;
mod readings;
mod replays;
mod waits;

pub use graphs::Node;
pub use ledger::Change;
pub use operators::Origin;
pub use readings::Level;

use super::output::Output;
use super::tally::Trouble;
use crate::clock;
use dispatches::Dispatches;
use graphs::Graphs;
use kernels::Kernels;
use launches::{Launch, Launches};
use ledger::Ledger;
use queues::Queues;
use readings::Readings;
use replays::Replays;
use spanwise_trace::{Arg, Checkpoint, Event, Flags, Kind, NameId, Nanos, ProcessId, Value, key};
use std::collections::VecDeque;
use waits::Waits;

const SECOND: Nanos = 1_000_000_000;
/// How long work is held back for a launch, or a description, that does not come.
const PATIENCE: Nanos = SECOND / 4;
/// The same for the counters of a kernel, which may be run many times over for them.
const COUNTING_PATIENCE: Nanos = 60 * SECOND;
/// Threads drop their events if the recorder shows no progress for long.
const PIECES_BETWEEN_SIGNS: usize = 1 << 14;
/// A thread reads the clock a little before it writes the record.
const WRITING_TIME: Nanos = SECOND / 50;

pub struct Work {
    pub event: Event,
    pub args: Vec<Arg>,
    pub device: u32,
    pub queue: u64,
    /// The vendor's number for its node of a graph, or zero.
    pub node: u64,
    pub symbol: Option<u64>,
    /// The number by which probes know it.
    pub dispatch: u64,
}

pub struct Gpu {
    process: ProcessId,
    process_start: Nanos,
    pub launches: Launches,
    pub queues: Queues,
    pub kernels: Kernels,
    pub graphs: Graphs,
    pub waits: Waits,
    pub ledger: Ledger,
    pub dispatches: Dispatches,
    pub readings: Readings,
    replays: Replays,
    /// With the time of the first drain that could not settle it.
    held: VecDeque<(Work, Option<Nanos>)>,
    /// Whether some work has been held for as long as it may be. If no launch has ever come
    /// either, launches are not being recorded, and no more work waits for one.
    has_waited_in_vain: bool,
    /// The latest that the vendor's library has given, if it holds records back.
    pub watermark: Option<Nanos>,
    /// What that was a drain ago: since then, the records before it have come from all rings.
    drained_watermark: Option<Nanos>,
}

impl Gpu {
    pub fn new(process: ProcessId, process_start: Nanos) -> Self {
        Self {
            process,
            process_start,
            launches: Launches::default(),
            queues: Queues::new(process),
            kernels: Kernels::default(),
            graphs: Graphs::default(),
            waits: Waits::default(),
            ledger: Ledger::new(process),
            dispatches: Dispatches::default(),
            readings: Readings::new(process),
            replays: Replays::default(),
            held: VecDeque::new(),
            has_waited_in_vain: false,
            watermark: None,
            drained_watermark: None,
        }
    }

    pub fn work(&mut self, work: Work, out: &mut Output) {
        // A graph's nodes are told apart by their order.
        let overtakes = self
            .held
            .back()
            .is_some_and(|(held, _)| held.event.correlation == work.event.correlation);
        if self.is_ready(&work) && !overtakes && !may_be_tagged(out) {
            self.store(work, out)
        } else {
            self.held.push_back((work, None))
        }
    }

    /// Stores what need not, or cannot, be held any longer. `now` is when the drain began.
    pub fn settle(&mut self, now: Nanos, out: &mut Output) {
        for place in 1..=self.held.len() {
            let Some((work, since)) = self.held.pop_front() else { break };
            if place.is_multiple_of(PIECES_BETWEEN_SIGNS) {
                out.show_progress();
            }
            let (is_new, since) = (since.is_none(), since.unwrap_or(now));
            let is_due = if self.dispatches.awaits_counts(&work) {
                now >= since + COUNTING_PATIENCE
            } else {
                self.has_waited_in_vain |= now >= since + PATIENCE;
                self.is_ready(&work) || now >= since + PATIENCE
            };
            if is_due && !(is_new && may_be_tagged(out)) {
                self.store(work, out);
            } else {
                self.held.push_back((work, Some(since)));
            }
        }
        if self.held.is_empty() {
            self.held.shrink_to(PIECES_BETWEEN_SIGNS);
        }
        self.replays.take_idle(now).into_iter().for_each(|replay| self.queues.add(replay, out));
        self.readings.settle(now, &self.queues, out);
        let vendors = self.watermark.map_or(Nanos::MAX, |_| self.drained_watermark.unwrap_or(0));
        self.resolve(vendors.min(now.saturating_sub(WRITING_TIME)), out);
        self.drained_watermark = self.watermark;
    }

    pub fn add_state(&self, checkpoint: &mut Checkpoint) {
        let held = self.held.iter().map(|(work, _)| work.event.start);
        let unreported =
            held.chain(self.watermark).chain(self.ledger.earliest()).chain(self.replays.starts());
        let unreported = unreported.chain(self.readings.earliest());
        checkpoint.watermark = unreported.fold(checkpoint.watermark, Nanos::min);
        self.launches.add_pending(checkpoint);
    }

    pub fn finish(mut self, out: &mut Output) {
        for (work, _) in std::mem::take(&mut self.held) {
            self.store(work, out);
        }
        self.replays
            .take_idle(Nanos::MAX)
            .into_iter()
            .for_each(|replay| self.queues.add(replay, out));
        self.resolve(Nanos::MAX, out);
        self.readings.finish(&self.queues, out);
        self.ledger.finish(out);
        if out.choices.kernels {
            out.tally.add(Trouble::MissingWork, self.launches.unanswered_kernels(out));
        }
    }

    /// Deals with what depends on order, up to a time before which no record is missing.
    fn resolve(&mut self, until: Nanos, out: &mut Output) {
        for link in self.waits.resolve(until) {
            let (start, end, value) = (link.time, link.time, out.new_link());
            for (kind, (queue, correlation)) in
                [(Kind::Signal, link.signal), (Kind::Wait, link.wait)]
            {
                let track = self.queues.track(queue, out);
                out.add(
                    track,
                    Event { start, end, correlation, value, kind, ..Event::default() },
                    &[],
                );
            }
        }
        self.ledger.resolve(until, &self.queues, out);
    }

    fn is_ready(&self, work: &Work) -> bool {
        let correlation = work.event.correlation;
        let has_no_launch = correlation == 0 || self.has_waited_in_vain && self.launches.is_empty();
        self.queues.knows_device(work.device)
            && work.symbol.is_none_or(|symbol| self.kernels.knows(symbol))
            && (has_no_launch || self.launches.knows(correlation))
    }

    fn store(&mut self, mut work: Work, out: &mut Output) {
        self.kernels.describe(&mut work, out);
        self.dispatches.describe(&mut work);
        let launch = self.launches.answer(&work.event);
        let node = match (work.node, launch.graph) {
            (0, 0) => None,
            (0, graph) => Some(self.graphs.next_of_replay(graph, &work.event)),
            (node, _) => Some(self.graphs.numbered(node)),
        };
        let is_kernel = work.event.kind == Kind::Kernel;
        if !(if is_kernel { out.choices.kernels } else { out.choices.copies }) {
            return;
        }
        if !self.set_times(&mut work.event, &launch) {
            return out.tally.add(Trouble::UntimedWork, 1);
        }
        // CUPTI goes on recording work for a moment after its launches have stopped being recorded.
        let is_stray = launch.start == 0 && (!self.launches.is_empty() || may_be_tagged(out));
        if is_stray && !out.gate.is_inside(self.process, work.event.start) {
            return;
        }
        if launch.queue != 0 && self.queues.can_take(launch.queue, &work) {
            work.queue = launch.queue;
        }
        if launch.graph != 0 && out.choices.whole_graphs {
            let nodes = self.graphs.captured_nodes(launch.graph);
            return self.replays.fold(work, launch.graph, nodes, out);
        }

        launch.origin.describe(&mut work.args, out);
        let mut range = launch.range;
        if let Some((graph, index, node)) = node {
            work.args.push(out.arg(key::GRAPH, Value::Unsigned(graph.into())));
            work.args.push(out.arg(key::GRAPH_NODE, Value::Unsigned(index.into())));
            if node.range != NameId(0) {
                work.args.push(out.arg(key::CAPTURED_IN, Value::Text(node.range)));
                range = node.range;
            }
        }
        if !is_kernel {
            work.args.extend(launch.is_pageable.then(|| out.arg("pageable", Value::Bool(true))));
            let (bytes, direction) =
                node.map_or((launch.bytes, launch.direction), |(.., node)| (node.bytes, node.name));
            complete_transfer(&mut work.event, bytes, direction, out);
        } else if out.choices.kernel_rename && range != NameId(0) {
            let own_name = std::mem::replace(&mut work.event.name, range);
            work.args.push(out.arg(key::KERNEL, Value::Text(own_name)));
        }
        self.queues.add(work, out);
    }

    /// Returns false if they cannot be true.
    fn set_times(&self, event: &mut Event, launch: &Launch) -> bool {
        let plausible = self.process_start.saturating_sub(SECOND).max(1)..clock::now() + SECOND;
        let valid = plausible.contains(&event.start)
            && plausible.contains(&event.end)
            && event.end >= event.start;
        if valid && launch.start > event.start {
            (event.start, event.end) = (launch.start, launch.start + event.duration());
            event.flags |= Flags::CORRECTED;
        }
        valid
    }
}

/// A tag is written before its kernel runs, but in another ring, and so may come a drain later.
fn may_be_tagged(out: &Output) -> bool {
    !out.choices.inspection.plan.probes.is_empty()
}

/// Gives a copy or fill what its own record lacked.
fn complete_transfer(event: &mut Event, bytes: u64, direction: NameId, out: &mut Output) {
    if event.value == 0 {
        event.value = bytes;
    }
    if event.name == NameId(0) {
        event.name = match event.kind {
            Kind::Fill => out.name("fill"),
            _ if direction == NameId(0) => out.name("device to device"),
            _ => direction,
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::clock::Clock;
    use crate::ingest::gate::Gate;
    use crate::ingest::output::Choices;
    use spanwise_sampler::gpu::Identity;
    use spanwise_wire::control::Control;
    use std::sync::atomic::Ordering::Relaxed;

    #[test]
    fn work_stops_waiting_for_launches_that_are_not_recorded_until_one_is() {
        // SAFETY: it is made of atomic numbers, and begins as zeroed memory in a recording too.
        let control: &Control = Box::leak(Box::new(unsafe { std::mem::zeroed() }));
        let (choices, gate) =
            (Choices { kernels: true, ..Choices::default() }, Gate::new(&Default::default()));
        let out = &mut Output::new(control, Clock::for_nanoseconds(), choices, gate);
        let (now, mut gpu) = (clock::now(), Gpu::new(ProcessId(1), 0));
        gpu.queues.describe_device(0, Default::default(), Identity::Nvidia { uuid: [0; 16] });
        let kernel = |correlation| Work {
            event: Event {
                start: now,
                end: now,
                correlation,
                kind: Kind::Kernel,
                ..Event::default()
            },
            args: Vec::new(),
            device: 0,
            queue: 0,
            node: 0,
            symbol: None,
            dispatch: 0,
        };

        (0..100_000).for_each(|_| gpu.work(kernel(1), out));
        gpu.settle(now, out);
        assert_eq!(out.buffered, 0);
        let progress = control.progress.load(Relaxed);
        gpu.settle(now + PATIENCE, out);
        assert_eq!(out.buffered, 100_000);
        assert!(control.progress.load(Relaxed) > progress);

        gpu.work(kernel(2), out);
        assert_eq!(out.buffered, 100_001);
        gpu.launches.begin(3, now);
        gpu.work(kernel(4), out);
        assert_eq!(out.buffered, 100_001);
    }
}
