//! What there is to show: hosts, their processes, and those processes' tracks.

use super::lane::Lane;
use super::sort::{SortedFile, SortedTrack};
use super::store::Extent;
use serde::{Deserialize, Serialize};
use spanwise_analysis::gpus;
use spanwise_trace::{Catalog, Nanos, ProcessId, Trace, TrackKind};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

#[derive(Default, Serialize, Deserialize)]
pub struct Layout {
    pub from: Nanos,
    pub to: Nanos,
    /// From when to when anything was.
    pub captured: Vec<[Nanos; 2]>,
    /// Some recorder has not said that it ended.
    pub is_unfinished: bool,
    /// In the order of the screen, as are the tracks and lanes.
    pub groups: Vec<Group>,
    pub tracks: Vec<Track>,
    pub lanes: Vec<Lane>,
    /// By track; they are not drawn.
    pub annotations: BTreeMap<usize, Lane>,
    /// For each GPU of the report, the gaps in each file that has work on it.
    pub gaps: Vec<Vec<Extent>>,
}

/// A process, or the counters of a machine.
#[derive(Serialize, Deserialize)]
pub struct Group {
    /// It stays the same while a recording grows, unlike the group's place.
    pub key: String,
    pub host: String,
    pub pid: Option<u32>,
    pub rank: Option<u32>,
    pub command: String,
    pub tracks: Range<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Queue,
    Process,
    Thread,
    Cpu,
    Counter,
}

#[derive(Serialize, Deserialize)]
pub struct Track {
    pub key: String,
    pub group: usize,
    pub role: Role,
    pub label: String,
    pub tid: Option<u32>,
    /// Its place in the report.
    pub gpu: Option<usize>,
    pub unit: String,
    pub levels: [f64; 2],
    pub events: u64,
    pub samples: u64,
    pub lanes: Range<usize>,
}

impl Layout {
    pub fn new(trace: &Trace, files: Vec<SortedFile>) -> Self {
        let catalogs = || trace.files.iter().map(|file| &file.catalog);
        let gpus = gpus::of_job(catalogs());
        let places = gpus.iter().enumerate();
        let places: BTreeMap<_, _> = places
            .flat_map(|(place, gpu)| gpu.ids.iter().map(move |&id| (id, (place, gpu.index))))
            .collect();
        let mut layout = Self {
            from: trace.window.from.saturating_sub(trace.start),
            to: trace.extent().to.saturating_sub(trace.start),
            is_unfinished: catalogs().any(|catalog| catalog.ending.is_none()),
            gaps: vec![Vec::new(); gpus.len()],
            ..Self::default()
        };

        let mut first_ranks = BTreeMap::new();
        for catalog in catalogs() {
            let ranks = catalog.processes.values().filter_map(|process| process.rank);
            let first = first_ranks.entry(&catalog.recording.host).or_insert(u32::MAX);
            *first = ranks.fold(*first, u32::min);
        }
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for ((file, sorted), catalog) in files.into_iter().enumerate().zip(catalogs()) {
            for (device, gaps) in sorted.gaps {
                places.get(&(file, device)).iter().for_each(|gpu| layout.gaps[gpu.0].push(gaps));
            }
            let host = &catalog.recording.host;
            for sorted in sorted.tracks {
                let process = catalog.process_of(sorted.id);
                let owner = catalog
                    .processes
                    .get(&process)
                    .map(|known| (known.rank.is_none(), known.rank, file, process));
                let track =
                    describe(catalog, file, &sorted, |device| places.get(&(file, device)).copied());
                groups
                    .entry((first_ranks[host], host, owner.is_none(), owner))
                    .or_default()
                    .push((track, sorted));
            }
        }
        for ((_, host, _, owner), tracks) in groups {
            let (file, id) = owner.map_or((0, ProcessId(0)), |(.., file, id)| (file, id));
            let process = owner.and_then(|_| trace.files[file].catalog.processes.get(&id));
            let group = Group {
                key: process.map_or(format!("m{host}"), |_| format!("p{file}.{}", id.0)),
                host: host.clone(),
                pid: process.map(|process| process.pid),
                rank: process.and_then(|process| process.rank),
                command: process.map(|process| process.command.clone()).unwrap_or_default(),
                tracks: 0..0,
            };
            layout.add(group, tracks);
        }
        let ends = layout.lanes.iter().filter_map(|lane| Some(lane.leaves.last()?.end));
        layout.to = ends.fold(layout.to.max(layout.from + 1), Nanos::max);
        layout
    }

    /// GPUs come first, then the threads from the busiest down, each with its samples.
    fn add(&mut self, group: Group, mut tracks: Vec<(Track, SortedTrack)>) {
        // Each of a host's recorders reads the same counters of the machine.
        tracks.sort_by_key(|(track, _)| std::cmp::Reverse(track.events));
        let mut seen = BTreeSet::new();
        tracks.retain(|(track, _)| {
            let is_shared = group.pid.is_none() && track.role == Role::Counter;
            !is_shared || seen.insert(track.label.clone())
        });
        let first_track = self.tracks.len();
        let mut weights = BTreeMap::<_, u64>::new();
        for (track, _) in &tracks {
            let is_main = track.tid.is_some() && track.tid == group.pid;
            let weight = weights.entry(track.tid).or_default();
            let own = if track.role == Role::Cpu { track.samples } else { track.events };
            *weight = if is_main { u64::MAX } else { weight.saturating_add(own) };
        }
        tracks.sort_by_key(|(track, sorted)| {
            let sort = if track.role == Role::Cpu { Role::Thread } else { track.role };
            let weight = if track.role == Role::Queue { track.events } else { weights[&track.tid] };
            (
                sort,
                track.gpu.is_none(),
                track.gpu,
                std::cmp::Reverse(weight),
                track.tid,
                track.role,
                sorted.id,
            )
        });
        for (track, SortedTrack { lanes, annotations, .. }) in tracks {
            let (place, first) = (self.tracks.len(), self.lanes.len());
            self.lanes.extend(lanes.into_iter().map(|lane| Lane { track: place, ..lane }));
            self.annotations.extend((annotations.events > 0).then_some((place, annotations)));
            self.tracks.push(Track {
                group: self.groups.len(),
                lanes: first..self.lanes.len(),
                ..track
            });
        }
        self.groups.push(Group { tracks: first_track..self.tracks.len(), ..group });
    }

    pub fn lanes_of_group(&self, group: usize) -> Range<usize> {
        let tracks = &self.tracks[self.groups[group].tracks.clone()];
        tracks[0].lanes.start..tracks[tracks.len() - 1].lanes.end
    }

    pub fn track_of(&self, lane: usize) -> &Track {
        &self.tracks[self.lanes[lane].track]
    }
}

/// `gpu_of` gives a device's place in the report, and its index.
fn describe(
    catalog: &Catalog,
    file: usize,
    sorted: &SortedTrack,
    gpu_of: impl Fn(spanwise_trace::DeviceId) -> Option<(usize, u32)>,
) -> Track {
    let track = catalog.tracks.get(&sorted.id).cloned().unwrap_or_default();
    let name = catalog.text(track.name);
    let or = |otherwise: &str| if name.is_empty() { otherwise.to_owned() } else { name.clone() };
    let (role, label, tid, device, unit) = match track.kind {
        TrackKind::Thread { tid } => (Role::Thread, or("thread"), Some(tid), None, None),
        TrackKind::Cpu { tid } => (Role::Cpu, or("thread"), Some(tid), None, None),
        TrackKind::Queue { device, number, hardware: true } => {
            (Role::Queue, or(&format!("queue {number}")), None, device, None)
        }
        TrackKind::Queue { device, number, .. } => {
            (Role::Queue, format!("stream {number} {name}").trim_end().into(), None, device, None)
        }
        TrackKind::Counter { device, unit } => {
            (Role::Counter, or("counter"), None, device, Some(unit))
        }
        TrackKind::Process => (Role::Process, or("any thread"), None, None, None),
    };
    let gpu = device.and_then(gpu_of);
    Track {
        key: format!("{file}.{}", sorted.id.0),
        group: 0,
        role,
        label: gpu.map_or(label.clone(), |(_, index)| format!("GPU {index} {label}")),
        tid,
        gpu: gpu.map(|(place, _)| place),
        unit: unit.map(|unit| catalog.text(unit)).unwrap_or_default(),
        levels: sorted.levels,
        events: sorted.lanes.iter().map(|lane| lane.events).sum(),
        samples: sorted.samples,
        lanes: 0..0,
    }
}
