//! One pass, in order of time, over some files that share no GPU with the rest.

use super::Plan;
use super::history::{Context, History, Sighting, State};
use super::idle::{Cause, CauseKind, Ending, Gaps, Wait};
use super::meanings::{CallKind, Names, Paths};
use super::overlap::{Overlap, Use};
use super::steps::Steps;
use super::stragglers::Collectives;
use rustc_hash::FxHashMap;
use spanwise_trace::{
    Catalog, Entry, Event, Kind, LinkKind, NameId, Nanos, ProcessId, Recent, StackId, Trace,
    TrackId, TrackKind, Value,
};

#[derive(Clone, Copy)]
pub struct Launch {
    pub thread: usize,
    pub start: Nanos,
    pub end: Nanos,
    pub name: NameId,
    path: u32,
    stack: StackId,
    step: u64,
    /// The thread's wait for the GPU since its launch before.
    pub after_wait: Option<Wait>,
}

#[derive(Clone, Copy)]
struct TrackFacts {
    process: ProcessId,
    thread: Option<usize>,
    gpu: Option<usize>,
}

#[derive(Default)]
pub struct Gpu {
    pub gaps: Gaps,
    pub overlap: Overlap,
    /// Since the warm-up, with their bytes.
    pub pageable: (Sum, u64),
}

#[derive(Clone, Copy, Default)]
pub struct Sum {
    pub count: u64,
    pub nanos: Nanos,
}

impl Sum {
    pub fn add(&mut self, other: Self) {
        (self.count, self.nanos) =
            (self.count + other.count, self.nanos.saturating_add(other.nanos));
    }
}

/// A thread's latest wait for the GPU, and its latest copy call, which may have been part of that.
#[derive(Clone, Copy, Default)]
struct Waiting {
    wait: Option<Wait>,
    copy: Option<(Nanos, Nanos)>,
}

pub struct Pass<'a> {
    trace: &'a Trace,
    plan: &'a Plan,
    /// The place in the job of each file's devices.
    places: &'a FxHashMap<(usize, spanwise_trace::DeviceId), usize>,
    tracks: FxHashMap<(usize, TrackId), TrackFacts>,
    thread_ids: FxHashMap<(usize, ProcessId, u32), usize>,
    threads: Vec<History>,
    waiting: Vec<Waiting>,
    names: Names<'a>,
    launches: Recent<(usize, ProcessId, u64), Launch, { 1 << 16 }>,
    /// The end of each queue's recent work, by its start.
    ends: Recent<(usize, TrackId, Nanos), Nanos, { 1 << 12 }>,
    resumed_at: FxHashMap<(usize, ProcessId), Nanos>,
    pub paths: Paths,
    pub gpus: FxHashMap<usize, Gpu>,
    pub by_path: FxHashMap<u32, Sum>,
    /// With whether the stack is a sample's, and not a backtrace. Those with none are under zero.
    pub by_stack: FxHashMap<(usize, StackId, bool), Sum>,
    pub steps: Steps<'a>,
    pub collectives: Collectives,
}

impl<'a> Pass<'a> {
    pub fn new(
        trace: &'a Trace,
        places: &'a FxHashMap<(usize, spanwise_trace::DeviceId), usize>,
        plan: &'a Plan,
    ) -> Self {
        let (tracks, thread_ids, threads, waiting, launches, ends, resumed_at) = Default::default();
        let (gpus, by_path, by_stack, collectives, paths) = Default::default();
        let (names, steps) = (Names::new(trace), Steps::new(trace, plan.step.as_deref()));
        Self {
            trace,
            plan,
            places,
            tracks,
            thread_ids,
            threads,
            waiting,
            names,
            launches,
            ends,
            resumed_at,
            paths,
            gpus,
            by_path,
            by_stack,
            steps,
            collectives,
        }
    }

    pub fn add(&mut self, entry: Entry) {
        let (file, event) = (entry.file, &entry.event);
        let catalog = &self.trace.files[file].catalog;
        let facts = self.track(file, entry.track, catalog);
        match (event.kind, facts.thread, facts.gpu) {
            (Kind::Kernel | Kind::Copy | Kind::Fill, _, Some(gpu)) => {
                self.work(&entry, facts.process, gpu)
            }
            (Kind::Mark, ..) if *catalog.name(event.name) == *b"capture resumed" => {
                _ = self.resumed_at.insert((file, facts.process), event.start)
            }
            (
                Kind::Range | Kind::Function | Kind::Call | Kind::Sample | Kind::Blocked,
                thread,
                _,
            ) => {
                let step = self.steps.add(file, facts.process, event);
                if let Some(thread) = thread {
                    self.on_thread(file, facts.process, thread, event, step);
                }
            }
            _ => {}
        }
    }

    fn on_thread(
        &mut self,
        file: usize,
        process: ProcessId,
        thread: usize,
        event: &Event,
        step: u64,
    ) {
        let (history, &Event { start, end, name, .. }) = (&mut self.threads[thread], event);
        let outer = history.context_at(start);
        match event.kind {
            Kind::Sample | Kind::Blocked => {
                let state = match event.kind {
                    Kind::Sample => State::Running,
                    _ if *self.trace.files[file].catalog.name(name) == *b"preempted" => {
                        State::Preempted
                    }
                    _ => State::Blocked,
                };
                history.sight(Sighting { start, end, stack: event.stack(), state });
            }
            Kind::Call => {
                history.enter(
                    start,
                    end,
                    Context {
                        call: if outer.call == NameId(0) { name } else { outer.call },
                        ..outer
                    },
                );
                self.call(file, process, thread, event, outer.path, step);
            }
            _ => history.enter(
                start,
                end,
                Context { path: self.paths.child((outer.path, file, name)), ..outer },
            ),
        }
        if self.threads[thread].is_full() {
            let horizon = self.gpus.values().map(|gpu| gpu.gaps.busy_until).min().unwrap_or(start);
            self.threads[thread].shrink(horizon, start);
        }
    }

    fn call(
        &mut self,
        file: usize,
        process: ProcessId,
        thread: usize,
        event: &Event,
        path: u32,
        step: u64,
    ) {
        let (&Event { start, end, name, .. }, stack) = (event, event.stack());
        let (kind, waiting) = (self.names.kind(file, name), &mut self.waiting[thread]);
        // A runtime call and the driver call inside it share a correlation.
        if event.correlation != 0
            && kind != CallKind::Wait
            && self.launches.get(&(file, process, event.correlation)).is_none()
        {
            let after_wait = waiting
                .wait
                .take_if(|wait| kind != CallKind::Other && wait.end <= start)
                .map(|mut wait| {
                    if wait.cause.stack == StackId(0) {
                        wait.cause.stack = self.threads[thread].stack_within(wait.start, wait.end);
                    }
                    wait
                });
            self.launches.insert(
                (file, process, event.correlation),
                Launch { thread, start, end, name, path, stack, step, after_wait },
            );
        }
        let copy =
            std::mem::replace(&mut waiting.copy, (kind == CallKind::Copy).then_some((start, end)));
        if matches!(kind, CallKind::Wait | CallKind::BlockingCopy) {
            // A copy to pageable memory waits for the stream itself, whatever it is called.
            let start =
                copy.filter(|&(from, to)| to - from > end - start).map_or(start, |(from, _)| from);
            let cause = Cause {
                kind: CauseKind::Synchronisation,
                file,
                name,
                path,
                stack,
                is_blocked: false,
            };
            let is_longer = |wait: &Wait| wait.end - wait.start > end - start;
            waiting.wait = waiting.wait.filter(is_longer).or(Some(Wait { start, end, cause }));
        }
    }

    fn work(
        &mut self,
        &Entry { file, track, ref event, args, links, .. }: &Entry,
        process: ProcessId,
        gpu: usize,
    ) {
        let catalog = &self.trace.files[file].catalog;
        let launch = self.launches.get(&(file, process, event.correlation)).copied();
        let on_other_gpu = |link: &&spanwise_trace::Link| {
            link.kind == LinkKind::Wait
                && catalog.device_of(link.from.track) != catalog.device_of(track)
        };
        let awaited = links.iter().filter(on_other_gpu).filter_map(|link| {
            Some((link.from.name, *self.ends.get(&(file, link.from.track, link.from.start))?))
        });
        let awaited = awaited.max_by_key(|&(_, end)| end);
        if catalog.devices.len() > 1 {
            self.ends.insert((file, track, event.start), event.end);
        }

        let (state, usage) = (self.gpus.entry(gpu).or_default(), self.names.use_of(file, event));
        for thread in launch.map(|launch| launch.thread).into_iter().chain(state.gaps.last_launcher)
        {
            self.threads[thread].context_at(event.start);
        }
        let is_warm = match self.plan.warm_up_pieces {
            Some(pieces) => state.gaps.pieces >= pieces,
            None => launch.is_some_and(|launch| launch.step > 1),
        };
        if is_warm && state.gaps.warm_up.is_none() && state.gaps.first_work.is_some() {
            state.gaps.end_warm_up();
            state.pageable = Default::default();
        }
        let resumed_at = self.resumed_at.get(&(file, process)).copied().unwrap_or(0);
        state.gaps.add(
            &Ending { work: event, launch: launch.as_ref(), awaited, resumed_at, file },
            &self.threads,
            &mut self.names,
        );
        state.overlap.add(usage, event.start, event.end);
        if usage == Use::Communication {
            self.collectives.add(file, process, gpu, event);
        }

        let Some(launch) = launch else { return };
        // Of a graph's launch, only the first work follows the wait.
        if launch.after_wait.is_some() {
            self.launches
                .insert((file, process, event.correlation), Launch { after_wait: None, ..launch });
        }
        let sum = Sum { count: 1, nanos: event.duration() };
        self.by_path.entry(launch.path).or_default().add(sum);
        let sampled = || self.threads[launch.thread].stack_within(launch.start, launch.end);
        let key = if launch.stack != StackId(0) {
            (file, launch.stack, false)
        } else {
            (file, sampled(), true)
        };
        self.by_stack.entry(key).or_default().add(sum);
        self.steps.add_work(file, process, launch.step, event);
        if event.kind == Kind::Copy
            && args
                .iter()
                .any(|arg| arg.value == Value::Bool(true) && *catalog.name(arg.key) == *b"pageable")
        {
            state.pageable.0.add(sum);
            state.pageable.1 = state.pageable.1.saturating_add(event.value);
        }
    }

    fn track(&mut self, file: usize, id: TrackId, catalog: &Catalog) -> TrackFacts {
        *self.tracks.entry((file, id)).or_insert_with(|| {
            let track = catalog.tracks.get(&id).cloned().unwrap_or_default();
            let thread = match track.kind {
                TrackKind::Thread { tid } | TrackKind::Cpu { tid }
                    if !catalog.devices.is_empty() =>
                {
                    Some(*self.thread_ids.entry((file, track.process, tid)).or_insert_with(|| {
                        self.threads.push(History::default());
                        self.waiting.push(Waiting::default());
                        self.names.processes.push((file, track.process));
                        self.threads.len() - 1
                    }))
                }
                _ => None,
            };
            TrackFacts {
                process: track.process,
                thread,
                gpu: catalog
                    .device_of(id)
                    .and_then(|device| self.places.get(&(file, device)).copied()),
            }
        })
    }
}
