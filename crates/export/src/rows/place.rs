//! Where in the job a track is.

use rustc_hash::FxHashMap;
use spanwise_analysis::gpus;
use spanwise_trace::{Device, Process, ProcessId, Trace, Track, TrackId, TrackKind};

pub struct Place<'a> {
    pub host: &'a str,
    /// With the index of its file.
    pub process_id: (usize, ProcessId),
    /// There is none for the machine's own counters.
    pub process: Option<&'a Process>,
    pub rank: Option<u32>,
    pub kind: TrackKind,
    /// As the program or the profiler named the track.
    pub name: String,
    /// With its index on the host, as the report has it.
    pub gpu: Option<(u32, &'a Device)>,
}

impl<'a> Place<'a> {
    pub fn all(trace: &'a Trace) -> FxHashMap<(usize, TrackId), Self> {
        let catalogs = || trace.files.iter().map(|file| &file.catalog);
        let mut gpus = FxHashMap::default();
        for gpu in gpus::of_job(catalogs()) {
            gpus.extend(gpu.ids.iter().map(|&id| (id, (gpu.index, gpu.device))));
        }
        let mut places = FxHashMap::default();
        for (file, catalog) in catalogs().enumerate() {
            for (&id, track) in &catalog.tracks {
                let device = match track.kind {
                    TrackKind::Queue { device, .. } | TrackKind::Counter { device, .. } => device,
                    _ => None,
                };
                let gpu = device.and_then(|device| gpus.get(&(file, device)).copied());
                places.insert((file, id), Self { gpu, ..Self::new(trace, file, track) });
            }
        }
        places
    }

    /// For a track whose definition was in a damaged block.
    pub fn stray(trace: &'a Trace, file: usize) -> Self {
        Self::new(trace, file, &Track::default())
    }

    fn new(trace: &'a Trace, file: usize, track: &Track) -> Self {
        let catalog = &trace.files[file].catalog;
        let process = catalog.processes.get(&track.process);
        Self {
            host: &catalog.recording.host,
            process_id: (file, track.process),
            process,
            rank: process.and_then(|process| process.rank).or(catalog.recording.rank),
            kind: track.kind,
            name: catalog.text(track.name),
            gpu: None,
        }
    }

    pub fn pid(&self) -> u32 {
        self.process.map_or(0, |process| process.pid)
    }

    pub fn tid(&self) -> Option<u32> {
        match self.kind {
            TrackKind::Thread { tid } | TrackKind::Cpu { tid } => Some(tid),
            _ => None,
        }
    }

    /// The number of its stream or hardware queue.
    pub fn queue(&self) -> Option<u32> {
        match self.kind {
            TrackKind::Queue { number, .. } => Some(number),
            _ => None,
        }
    }

    /// A name that stands alone, such as `GPU 1 stream 7 weights`.
    pub fn label(&self) -> String {
        let gpu = self.gpu.map(|(index, _)| format!("GPU {index} ")).unwrap_or_default();
        let queue = match self.kind {
            TrackKind::Queue { number, hardware: true, .. } => format!("queue {number} "),
            TrackKind::Queue { number, .. } => format!("stream {number} "),
            _ => String::new(),
        };
        format!("{gpu}{queue}{}", self.name).trim_end().to_owned()
    }
}
