//! The first pass: sorts each file's events into lanes, and writes their leaves.
//!
//! Files are read one by one and not merged, so that memory does not grow with their number.

use super::args::ArgWriter;
use super::dictionary::{Class, Interner, StackId};
use super::gaps::GapFinder;
use super::lane::{Lane, LaneWriter};
use super::nesting::Nesting;
use super::record::Record;
use super::store::{Appender, Extent, Store};
use super::translator::Translator;
use crate::progress::{Progress, WHOLE_FILE};
use crate::workers;
use rustc_hash::FxHashMap;
use spanwise_trace::{
    ArgTable, ArgsId, Calls, Catalog, DeviceId, Event, Follower, Joins, Kind, Link, Nanos,
    ProcessId, Trace, TrackId, TrackKind, Window,
};
use std::io;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;

/// Far more launches than any GPU's queues can hold.
const LAUNCHES: usize = 1 << 17;
const EVENTS_BETWEEN_NEWS: u64 = 1 << 16;

pub struct SortedFile {
    pub tracks: Vec<SortedTrack>,
    pub gaps: Vec<(DeviceId, Extent)>,
}

pub struct SortedTrack {
    pub id: TrackId,
    pub lanes: Vec<Lane>,
    pub annotations: Lane,
    /// Of a counter, the lowest and the highest value.
    pub levels: [f64; 2],
    pub samples: u64,
}

#[derive(Default)]
struct TrackWriter {
    id: TrackId,
    process: usize,
    /// Among the launches.
    bookmark: usize,
    is_thread: bool,
    gpu: Option<usize>,
    nesting: Nesting,
    lanes: Vec<LaneWriter>,
    annotations: LaneWriter,
    levels: [f64; 2],
    samples: u64,
}

struct Sorter<'a, 'b> {
    trace: &'a Trace,
    extent: Window,
    catalog: &'a Catalog,
    progress: &'a Progress,
    translator: Translator<'a>,
    args: ArgWriter,
    out: &'b mut Appender<'a>,
    tracks: Vec<TrackWriter>,
    places: FxHashMap<TrackId, usize>,
    processes: FxHashMap<ProcessId, usize>,
    /// The spans around each recent call.
    launches: Calls<StackId, LAUNCHES>,
    gpus: Vec<(DeviceId, GapFinder)>,
    untold_events: u64,
    told_part: u64,
}

pub fn all(
    trace: &Trace,
    store: &Store,
    interner: &Mutex<Interner>,
    progress: &Progress,
) -> io::Result<Vec<SortedFile>> {
    progress.files.store(trace.files.len() as u64, Relaxed);
    let extent = trace.extent();
    workers::share(trace.files.len(), |files| {
        let (mut out, mut sorted) = (Appender::new(store), Vec::new());
        for file in files {
            let catalog = &trace.files[file].catalog;
            let mut sorter = Sorter {
                trace,
                extent,
                catalog,
                progress,
                translator: Translator::new(catalog, interner),
                args: ArgWriter::default(),
                out: &mut out,
                tracks: Vec::new(),
                places: FxHashMap::default(),
                processes: FxHashMap::default(),
                launches: Calls::default(),
                gpus: Vec::new(),
                untold_events: 0,
                told_part: 0,
            };
            // The fewest there can be: links are looked up when an event is selected.
            trace
                .follow(&[file], Joins::WaitsAmongGpus, &mut sorter)
                .map_err(|failure| failure.0)?;
            sorted.push((file, sorter.finish()?));
        }
        out.flush().map(|()| sorted)
    })
}

struct Failure(io::Error);

impl From<spanwise_trace::Error> for Failure {
    fn from(error: spanwise_trace::Error) -> Self {
        Self(io::Error::other(error))
    }
}

impl Follower for Sorter<'_, '_> {
    /// The track's place, and the offsets of the batch's lists of arguments as far as they are known.
    type Lane = (usize, FxHashMap<ArgsId, u64>);
    type Error = Failure;
    const READS_AHEAD: bool = true;

    fn lane(&mut self, _: usize, track: TrackId) -> Self::Lane {
        let place = self.places.get(&track).copied().unwrap_or_else(|| self.new_track(track));
        (place, FxHashMap::default())
    }

    #[inline]
    fn add(
        &mut self,
        (track, offsets): &mut Self::Lane,
        _: u64,
        event: &Event,
        args: &ArgTable,
        _: &[Link],
    ) -> Result<(), Failure> {
        self.untold_events += 1;
        if self.untold_events == EVENTS_BETWEEN_NEWS {
            self.tell(event.start);
        }
        if Class::of(event.kind) == Class::Text && event.kind != Kind::Annotation {
            return Ok(());
        }
        let args = match event.args {
            ArgsId(0) => 0,
            id => match offsets.get(&id) {
                Some(&offset) => offset,
                None => {
                    let offset = self.args.add(args.get(id), &mut self.translator, self.out);
                    *offsets.entry(id).or_insert(offset.map_err(Failure)?)
                }
            },
        };
        self.sort(*track, event, args).map_err(Failure)
    }
}

impl Sorter<'_, '_> {
    #[inline]
    fn sort(&mut self, place: usize, event: &Event, args: u64) -> io::Result<()> {
        let (track, translator) = (&mut self.tracks[place], &mut self.translator);
        let start = event.start.saturating_sub(self.trace.start);
        let mut record = Record {
            start,
            end: event.end.saturating_sub(self.trace.start).max(start),
            flags: event.flags.bits(),
            correlation: event.correlation,
            value: event.value,
            args,
            ..Record::default()
        };
        let lane = match event.kind {
            Kind::Annotation => return track.annotations.add(&record, self.out),
            Kind::Counter => {
                record.name = translator.name(event.kind, event.name);
                let ([low, high], value) = (track.levels, f64::from_bits(event.value));
                if value.is_finite() {
                    track.levels = [low.min(value), high.max(value)];
                }
                0
            }
            Kind::Sample => {
                (record.name, record.stack) = translator.sample(event.stack());
                track.samples += 1;
                // It stands for the time that led up to it, since the thread last woke.
                let ends = track.lanes.iter().map(|lane| lane.end);
                let earliest = ends.filter(|&end| end <= start).max().unwrap_or(0);
                let period = self.catalog.recording.sample_period;
                (record.start, record.value) = (start.saturating_sub(period).max(earliest), 0);
                0
            }
            Kind::Blocked => {
                record.name = translator.name(event.kind, event.name);
                (record.stack, record.value) = (translator.stack(event.stack()).1, 0);
                1
            }
            kind => {
                let (lane, mut parent) = track.nesting.place(start, record.end);
                if kind.is_gpu_work() {
                    let launch =
                        self.launches.find(track.process, event.correlation, &mut track.bookmark);
                    parent = launch.copied().unwrap_or_default();
                    if let Some(gpu) = track.gpu {
                        self.gpus[gpu].1.add(start, record.end);
                    }
                } else if kind == Kind::Call && event.correlation != 0 {
                    self.launches.add(track.process, event.correlation, || parent);
                }
                (record.name, record.stack) = translator.span(parent, kind, event.name);
                record.value = match kind {
                    _ if event.value == 0 => 0,
                    Kind::Call => translator.stack(event.stack()).1.0.into(),
                    Kind::Range | Kind::Mark => translator.text(event.domain()).0.into(),
                    _ => event.value,
                };
                let nests = track.is_thread && Class::of(kind).nests();
                track.nesting.occupy(lane, record.end, nests.then_some(record.stack));
                lane
            }
        };
        if lane >= track.lanes.len() {
            track.lanes.resize_with(lane + 1, LaneWriter::default);
        }
        track.lanes[lane].add(&record, self.out)
    }

    /// Adds to the progress, now that the file is read up to this time.
    #[cold]
    fn tell(&mut self, time: Nanos) {
        let Window { from, to } = self.extent;
        let length = to.saturating_sub(from).max(1);
        let part = ((time.saturating_sub(from) as f64 / length as f64).min(1.0) * WHOLE_FILE as f64)
            as u64;
        self.progress.sorted_events.fetch_add(std::mem::take(&mut self.untold_events), Relaxed);
        self.progress.sorted_files.fetch_add(part.saturating_sub(self.told_part), Relaxed);
        self.told_part = self.told_part.max(part);
    }

    fn new_track(&mut self, id: TrackId) -> usize {
        let kind = self.catalog.tracks.get(&id).map(|track| track.kind);
        let gpu = self.catalog.device_of(id).map(|device| {
            self.gpus.iter().position(|(known, _)| *known == device).unwrap_or_else(|| {
                self.gpus.push((device, GapFinder::default()));
                self.gpus.len() - 1
            })
        });
        let next = self.processes.len();
        self.tracks.push(TrackWriter {
            id,
            process: *self.processes.entry(self.catalog.process_of(id)).or_insert(next),
            is_thread: matches!(kind, Some(TrackKind::Thread { .. })),
            gpu,
            ..TrackWriter::default()
        });
        self.places.insert(id, self.tracks.len() - 1);
        self.tracks.len() - 1
    }

    fn finish(mut self) -> io::Result<SortedFile> {
        self.tell(Nanos::MAX);
        let mut file = SortedFile { tracks: Vec::new(), gaps: Vec::new() };
        for TrackWriter { id, lanes, annotations, levels, samples, .. } in self.tracks {
            let lanes = lanes.into_iter().map(|lane| lane.finish(self.out));
            let mut lanes = lanes.collect::<io::Result<Vec<_>>>()?;
            lanes.retain(|lane| lane.events > 0);
            let annotations = annotations.finish(self.out)?;
            file.tracks.extend((!lanes.is_empty()).then_some(SortedTrack {
                id,
                lanes,
                annotations,
                levels,
                samples,
            }));
        }
        for (device, finder) in self.gpus {
            file.gaps.push((device, self.out.append(&serde_json::to_vec(&finder.finish())?)?));
        }
        Ok(file)
    }
}
