//! The processes, GPUs and tracks of one recording. Files describe them before or after their
//! events, and describe many that have none, so they are defined last and only if they were used.

use crate::vocabulary::UNKNOWN_GPU;
use rustc_hash::FxHashMap;
use spanwise_trace::{
    Device, DeviceId, Fact, NameId, Nanos, Process, ProcessId, Track, TrackId, TrackKind,
};
use std::collections::BTreeSet;

/// The first process. It stands in where a file does not say whose an event is.
pub const MAIN: ProcessId = ProcessId(1);

#[derive(PartialEq, Eq, Hash)]
enum Key {
    Thread(u32),
    Queue(DeviceId, u64, bool),
    Counter(Option<DeviceId>, NameId),
    Named(NameId),
}

pub struct Places {
    processes: Vec<Process>,
    process_ids: FxHashMap<u32, ProcessId>,
    /// With the file's own number for each.
    pub devices: Vec<(u64, Device)>,
    device_ids: FxHashMap<u64, DeviceId>,
    /// With whether each has events.
    tracks: Vec<(Track, bool)>,
    track_ids: FxHashMap<(ProcessId, Key), TrackId>,
}

impl Places {
    pub fn new() -> Self {
        let (process_ids, devices, device_ids, tracks, track_ids) = Default::default();
        Self {
            processes: vec![Process::default()],
            process_ids,
            devices,
            device_ids,
            tracks,
            track_ids,
        }
    }

    /// Zero means the main one, which takes the first other pid that it hears of.
    pub fn process(&mut self, pid: u32) -> ProcessId {
        if pid == 0 {
            return MAIN;
        }
        *self.process_ids.entry(pid).or_insert_with(|| {
            self.processes.pop_if(|process| process.pid == 0);
            self.processes.push(Process { pid, ..Process::default() });
            ProcessId(self.processes.len() as u32)
        })
    }

    pub fn about(&mut self, process: ProcessId) -> &mut Process {
        &mut self.processes[process.0 as usize - 1]
    }

    pub fn processes(&mut self) -> &mut [Process] {
        &mut self.processes
    }

    pub fn device(&mut self, number: u64) -> DeviceId {
        *self.device_ids.entry(number).or_insert_with(|| {
            let (name, index) = (UNKNOWN_GPU.into(), number as u32);
            self.devices
                .push((number, Device { name, uuid: String::new(), partition: index, index }));
            DeviceId(self.devices.len() as u32)
        })
    }

    pub fn about_device(&mut self, number: u64) -> &mut Device {
        let id = self.device(number);
        &mut self.devices[id.0 as usize - 1].1
    }

    pub fn thread(&mut self, process: ProcessId, tid: u32) -> TrackId {
        self.track(process, Key::Thread(tid), TrackKind::Thread { tid }, NameId(0))
    }

    pub fn stream(&mut self, process: ProcessId, device: u64, number: u64) -> TrackId {
        self.queue(process, device, number, false)
    }

    pub fn queue(
        &mut self,
        process: ProcessId,
        device: u64,
        number: u64,
        hardware: bool,
    ) -> TrackId {
        let device = self.device(device);
        let kind = TrackKind::Queue { device: Some(device), number: number as u32, hardware };
        self.track(process, Key::Queue(device, number, hardware), kind, NameId(0))
    }

    pub fn counter(
        &mut self,
        process: ProcessId,
        device: Option<u64>,
        name: NameId,
        unit: NameId,
    ) -> TrackId {
        let device = device.map(|number| self.device(number));
        self.track(process, Key::Counter(device, name), TrackKind::Counter { device, unit }, name)
    }

    /// A track for what belongs to no one thread.
    pub fn named(&mut self, process: ProcessId, name: NameId) -> TrackId {
        self.track(process, Key::Named(name), TrackKind::Process, name)
    }

    pub fn tracks(&mut self) -> impl Iterator<Item = &mut Track> {
        self.tracks.iter_mut().map(|(track, _)| track)
    }

    pub fn rename(&mut self, track: TrackId, name: NameId) {
        self.tracks[track.0 as usize - 1].0.name = name;
    }

    pub(super) fn mark_used(&mut self, track: TrackId) {
        self.tracks[track.0 as usize - 1].1 = true;
    }

    pub(super) fn into_facts(self, start: Nanos, end: Nanos) -> Vec<Fact> {
        let (mut facts, mut processes, mut devices) =
            (Vec::new(), BTreeSet::new(), BTreeSet::new());
        for (id, (track, _)) in (1..).zip(self.tracks).filter(|(_, (_, is_used))| *is_used) {
            processes.insert(track.process);
            if let TrackKind::Queue { device, .. } | TrackKind::Counter { device, .. } = track.kind
            {
                devices.extend(device);
            }
            facts.push(Fact::Track(TrackId(id), track));
        }
        for id in processes {
            let process = self.processes[id.0 as usize - 1].clone();
            facts.push(Fact::Process(id, Process { start, end: Some(end), ..process }));
        }
        let device = |id: DeviceId| Fact::Device(id, self.devices[id.0 as usize - 1].1.clone());
        facts.extend(devices.into_iter().map(device));
        facts
    }

    fn track(&mut self, process: ProcessId, key: Key, kind: TrackKind, name: NameId) -> TrackId {
        *self.track_ids.entry((process, key)).or_insert_with(|| {
            self.tracks.push((Track { process, kind, name }, false));
            TrackId(self.tracks.len() as u32)
        })
    }
}
