//! Puts the sampler's samples and waits on a track for each thread.

mod lives;

pub use lives::Lives;

use super::output::Output;
use super::tally::Trouble;
use crate::sampling::{News, Sampling, Wait};
use rustc_hash::FxHashMap;
use spanwise_sampler::cpu::{self, Sample, Stack, Thread};
use spanwise_trace::{
    Event, Fact, Flags, Kind, Nanos, Note, ProcessId, StackId, Track, TrackId, TrackKind, Value,
    key,
};

#[derive(Default)]
pub struct Cpu {
    pub lives: Lives,
    threads: FxHashMap<Thread, ThreadState>,
    /// The period of the samples that are made from waits, if any are.
    wall_clock: Option<Nanos>,
}

#[derive(Default)]
struct ThreadState {
    name: String,
    track: Option<(ProcessId, TrackId)>,
}

impl Cpu {
    pub fn new(sampling: Option<Sampling>) -> Self {
        let wall_clock = sampling.filter(|it| it.wall_clock).map(Sampling::period);
        Self { wall_clock, ..Self::default() }
    }

    pub fn take(&mut self, news: News, out: &mut Output) {
        match news {
            News::Began(process, stack_start) => self.lives.begin(*process, stack_start, out),
            News::Wait(wait) => self.wait(&wait, out),
            News::Other(event) => self.event(event, out),
        }
    }

    fn event(&mut self, event: cpu::Event, out: &mut Output) {
        match event {
            cpu::Event::Module(id, module) => out.stacks.sampled.define_module(id, module),
            cpu::Event::Function(id, function) => out.stacks.sampled.define_function(id, function),
            cpu::Event::Thread { thread, name, .. } => self.name(thread, name, out),
            cpu::Event::Sample(sample) => self.sample(&sample, out),
            cpu::Event::Exited { thread, time, is_last } => {
                self.threads.remove(&thread);
                if is_last {
                    self.lives.end(thread.pid, time, out);
                }
            }
            cpu::Event::Lost { count, .. } => out.tally.add(Trouble::LostSamples, count),
            cpu::Event::Remark(remark) => out.note_once(Note::Remark(remark)),
            // These come as other news.
            cpu::Event::Process { .. } | cpu::Event::OffCpu(_) => {}
        }
    }

    fn sample(&mut self, Sample { thread, time, in_kernel, stack }: &Sample, out: &mut Output) {
        let mut id = out.stacks.intern_sampled(stack);
        if *in_kernel {
            id = out.stacks.push_label("(kernel)", id);
        }
        let track = self.track(*thread, true, out);
        out.add(track, sample(*time, id, flags(stack)), &[]);
    }

    fn wait(&mut self, wait: &Wait, out: &mut Output) {
        let Wait { thread, start, end, .. } = *wait;
        let track = self.track(thread, false, out);
        let mut stack = wait.stack.as_ref().map_or(StackId(0), |it| out.stacks.intern_sampled(it));
        let (name, label) =
            if wait.preempted { ("preempted", "(preempted)") } else { ("blocked", "(blocked)") };
        let (name, value) = (out.name(name), stack.0.into());
        let folded = wait.is_folded.then(|| out.arg(key::FOLDED, Value::Bool(true)));
        let event = Event { start, end, name, value, kind: Kind::Blocked, ..Event::default() };
        out.add(track, event, folded.as_slice());

        if let Some(period) = self.wall_clock {
            if wait.stack.is_none() {
                stack = out.stacks.push_label(label, stack);
            }
            for time in (start.next_multiple_of(period)..end).step_by(period as usize) {
                out.add(track, sample(time, stack, Flags::empty()), &[]);
            }
        }
    }

    fn name(&mut self, thread: Thread, name: String, out: &mut Output) {
        let state = self.threads.entry(thread).or_default();
        // After an exec, the new name is for a new track.
        if let Some((process, track)) = state.track
            && state.name != name
            && self.lives.known_id(thread.pid) == Some(process)
        {
            let described = describe(process, thread, &name, out);
            out.define(Fact::Track(track, described));
        }
        state.name = name;
    }

    fn track(&mut self, thread: Thread, is_sample: bool, out: &mut Output) -> TrackId {
        let state = self.threads.entry(thread).or_default();
        let process = self.lives.id(thread.pid, &state.name, is_sample, out);
        match state.track {
            Some((owner, track)) if owner == process => track,
            _ => {
                let described = describe(process, thread, &state.name, out);
                state.track.insert((process, out.new_track(described))).1
            }
        }
    }
}

fn describe(process: ProcessId, thread: Thread, name: &str, out: &mut Output) -> Track {
    Track { process, kind: TrackKind::Cpu { tid: thread.tid }, name: out.name(name) }
}

fn flags(stack: &Stack) -> Flags {
    if stack.approximate { Flags::APPROXIMATE } else { Flags::empty() }
}

fn sample(time: Nanos, stack: StackId, flags: Flags) -> Event {
    let value = stack.0.into();
    Event { start: time, end: time, value, flags, kind: Kind::Sample, ..Event::default() }
}
