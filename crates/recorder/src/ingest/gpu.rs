//! One process's GPU work: puts it on its queue's track, and never before its launch.
//!
//! A GPU has its own clock, and the vendor's alignment of it is sometimes microseconds off. To
//! correct that, work is held back until its launch has been seen, which may be in another ring.

use super::output::Output;
use super::tally::Trouble;
use super::waits::Waits;
use crate::clock;
use rustc_hash::FxHashMap;
use spanwise_trace::{
    Arg, Checkpoint, Device, DeviceId, Event, Fact, Flags, Kind, NameId, Nanos, ProcessId, Track,
    TrackId, TrackKind,
};
use std::collections::VecDeque;

const SECOND: Nanos = 1_000_000_000;
/// How long work is held back for a launch, or a description of its GPU, that does not come.
const PATIENCE: Nanos = SECOND / 4;
/// Far more than a GPU's queues can hold.
const MAX_LAUNCHES: usize = 1 << 16;
/// Some launches never make work, such as those that are captured into a graph. These limit what
/// they cost in checkpoints.
const PENDING_FOR: Nanos = 10 * SECOND;
const MAX_PENDING: usize = 1 << 10;

pub struct Work {
    pub event: Event,
    pub args: Vec<Arg>,
    pub device: u32,
    pub queue: u64,
}

struct Launch {
    track: TrackId,
    name: NameId,
    start: Nanos,
    bytes: u64,
    has_work: bool,
}

#[derive(Clone, Copy)]
struct Queue {
    track: TrackId,
    device: Option<DeviceId>,
    name: NameId,
}

pub struct Gpu {
    process: ProcessId,
    process_start: Nanos,
    pub waits: Waits,
    /// By the process's own number. A GPU enters the trace only when it is used.
    devices: FxHashMap<u32, Device>,
    queues: FxHashMap<u64, Queue>,
    launches: FxHashMap<u64, Launch>,
    /// Their correlations, oldest first.
    launch_order: VecDeque<u64>,
    /// With the time of the first drain that could not settle it.
    held: Vec<(Work, Option<Nanos>)>,
    watermark: Option<Nanos>,
}

impl Gpu {
    pub fn new(process: ProcessId, process_start: Nanos) -> Self {
        let (waits, devices, queues, launches, launch_order, held) = Default::default();
        Self {
            process,
            process_start,
            waits,
            devices,
            queues,
            launches,
            launch_order,
            held,
            watermark: None,
        }
    }

    pub fn describe_device(&mut self, number: u32, device: Device) {
        self.devices.insert(number, device);
    }

    pub fn name_queue(&mut self, key: u64, name: NameId, out: &mut Output) {
        self.update_queue(key, |queue| queue.name = name, out);
    }

    pub fn launched(&mut self, track: TrackId, call: Event, bytes: u64) {
        let launch = self.launches.entry(call.correlation).or_insert_with(|| {
            self.launch_order.push_back(call.correlation);
            Launch { track, name: call.name, start: call.start, bytes, has_work: false }
        });
        // A driver call inside a runtime call has the same correlation.
        if call.start < launch.start {
            (launch.name, launch.start) = (call.name, call.start);
        }
        if self.launch_order.len() > MAX_LAUNCHES {
            self.launch_order.pop_front().and_then(|oldest| self.launches.remove(&oldest));
        }
    }

    pub fn work(&mut self, work: Work, out: &mut Output) {
        if self.is_ready(&work) {
            self.store(work, clock::now(), out)
        } else {
            self.held.push((work, None))
        }
    }

    /// Stores the work that need not, or cannot, be held any longer.
    pub fn settle(&mut self, now: Nanos, out: &mut Output) {
        for (work, since) in std::mem::take(&mut self.held) {
            let since = since.unwrap_or(now);
            if self.is_ready(&work) || now >= since + PATIENCE {
                self.store(work, clock::now(), out);
            } else {
                self.held.push((work, Some(since)));
            }
        }
    }

    pub fn watermark(&mut self, time: Nanos, out: &mut Output) {
        self.watermark = Some(time);
        for link in self.waits.resolve(time) {
            let value = out.new_link();
            for (kind, (queue, correlation)) in
                [(Kind::Signal, link.signal), (Kind::Wait, link.wait)]
            {
                let track = self.queue(queue, out).track;
                out.add(
                    track,
                    Event {
                        start: link.time,
                        end: link.time,
                        correlation,
                        value,
                        kind,
                        ..Event::default()
                    },
                    &[],
                );
            }
        }
    }

    pub fn add_state(&self, checkpoint: &mut Checkpoint) {
        let recent = self
            .latest_launches()
            .take_while(|(_, launch)| launch.start + PENDING_FOR > checkpoint.time);
        let pending: Vec<_> =
            recent.filter(|(_, launch)| !launch.has_work).take(MAX_PENDING).collect();
        let held = self.held.iter().map(|(work, _)| work.event.start);
        let unreported =
            pending.iter().map(|(_, launch)| launch.start).chain(held).chain(self.watermark);
        checkpoint.watermark = unreported.fold(checkpoint.watermark, Nanos::min);
        for (correlation, &Launch { track, name, start, .. }) in pending {
            checkpoint.state.push(
                track,
                Event {
                    start,
                    end: start,
                    correlation,
                    name,
                    kind: Kind::Call,
                    ..Event::default()
                },
            );
        }
    }

    pub fn finish(mut self, out: &mut Output) {
        for (work, _) in std::mem::take(&mut self.held) {
            self.store(work, clock::now(), out);
        }
        self.watermark(Nanos::MAX, out);
        // Small copies may be done by the CPU, so only kernels are sure to be missed.
        let unanswered =
            self.latest_launches().map(|(_, launch)| launch).take_while(|launch| !launch.has_work);
        let kernels = unanswered
            .filter(|launch| out.text(launch.name).windows(6).any(|word| word == b"Launch"))
            .count();
        out.tally.add(Trouble::MissingWork, kernels as u64);
    }

    /// The newest first.
    fn latest_launches(&self) -> impl Iterator<Item = (u64, &Launch)> {
        self.launch_order
            .iter()
            .rev()
            .filter_map(|&correlation| Some((correlation, self.launches.get(&correlation)?)))
    }

    fn is_ready(&self, work: &Work) -> bool {
        let correlation = work.event.correlation;
        self.devices.contains_key(&work.device)
            && (correlation == 0 || self.launches.contains_key(&correlation))
    }

    fn store(
        &mut self,
        Work { mut event, args, device, queue: key }: Work,
        now: Nanos,
        out: &mut Output,
    ) {
        let launch = self.launches.get_mut(&event.correlation).map(|launch| {
            launch.has_work = true;
            if event.kind == Kind::Copy && event.value == 0 {
                event.value = launch.bytes;
            }
            launch.start
        });
        let plausible = self.process_start.saturating_sub(SECOND).max(1)..now + SECOND;
        if !plausible.contains(&event.start)
            || !plausible.contains(&event.end)
            || event.end < event.start
        {
            return out.tally.add(Trouble::UntimedWork, 1);
        }
        if let Some(launch) = launch.filter(|&launch| launch > event.start) {
            event = Event {
                start: launch,
                end: launch + event.duration(),
                flags: event.flags | Flags::CORRECTED,
                ..event
            };
        }
        let queue = self.queue(key, out);
        if queue.device.is_none() {
            let unknown = || Device {
                name: "unknown GPU".into(),
                uuid: String::new(),
                partition: device,
                index: device,
            };
            let device = out.device(self.devices.get(&device).cloned().unwrap_or_else(unknown));
            self.update_queue(key, |queue| queue.device = Some(device), out);
        }
        out.add(queue.track, event, &args);
    }

    fn queue(&mut self, key: u64, out: &mut Output) -> Queue {
        *self.queues.entry(key).or_insert_with(|| {
            let (device, name) = (None, NameId(0));
            Queue {
                track: out.new_track(queue_track(self.process, key, device, name)),
                device,
                name,
            }
        })
    }

    fn update_queue(&mut self, key: u64, update: impl FnOnce(&mut Queue), out: &mut Output) {
        let mut queue = self.queue(key, out);
        update(&mut queue);
        out.define(Fact::Track(
            queue.track,
            queue_track(self.process, key, queue.device, queue.name),
        ));
        self.queues.insert(key, queue);
    }
}

fn queue_track(process: ProcessId, key: u64, device: Option<DeviceId>, name: NameId) -> Track {
    Track { process, kind: TrackKind::Queue { device, number: key as u32 }, name }
}
