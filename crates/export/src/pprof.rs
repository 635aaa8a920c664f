//! pprof's gzipped protobuf, with samples, CPU time and blocked time by thread and source line.
//!
//! The field numbers are those of its `profile.proto`.

use crate::Error;
use crate::protobuf::Message;
use flate2::Compression;
use flate2::write::GzEncoder;
use rustc_hash::FxHashMap;
use spanwise_analysis::stacks;
use spanwise_trace::{Catalog, Kind, LocationId, StackId, Trace, TrackKind, Window};
use std::collections::BTreeMap;
use std::io::Write;

const SAMPLE_TYPE: u64 = 1;
const SAMPLE: u64 = 2;
const LOCATION: u64 = 4;
const FUNCTION: u64 = 5;
const STRING: u64 = 6;
const TIME: u64 = 9;
const DURATION: u64 = 10;
const PERIOD_TYPE: u64 = 11;
const PERIOD: u64 = 12;
const DEFAULT_TYPE: u64 = 14;

#[derive(Default)]
struct Profile {
    fields: Message,
    strings: FxHashMap<String, u64>,
    functions: FxHashMap<(u64, u64), u64>,
    locations: FxHashMap<(usize, LocationId), u64>,
}

pub fn write(trace: &Trace, out: &mut dyn Write) -> Result<u64, Error> {
    let mut profile = Profile::default();
    profile.string("");
    for (field, name, unit) in [
        (SAMPLE_TYPE, "samples", "count"),
        (SAMPLE_TYPE, "cpu", "nanoseconds"),
        (SAMPLE_TYPE, "blocked", "nanoseconds"),
        (PERIOD_TYPE, "cpu", "nanoseconds"),
    ] {
        let (name, unit) = (profile.string(name), profile.string(unit));
        profile.fields.message(field, |kind| kind.number(1, name).number(2, unit));
    }
    let mut events = 0;
    for (position, file) in trace.files.iter().enumerate() {
        let (catalog, mut sums) = (&file.catalog, BTreeMap::<_, (u64, u64)>::new());
        file.for_each_batch(0, |batch| {
            for (track, event) in batch
                .events()
                .filter(|(_, event)| event.kind != Kind::Call && event.stack() != StackId(0))
            {
                let (samples, blocked) = sums.entry((track, event.stack())).or_default();
                *samples += u64::from(event.kind == Kind::Sample);
                *blocked = blocked.saturating_add(event.duration());
                events += 1;
            }
        })?;
        for ((track, stack), (samples, blocked)) in sums {
            let mut sample = Message::default();
            for location in catalog.code.frames(stack) {
                sample.number(1, profile.location(position, catalog, location));
            }
            sample
                .number(2, samples)
                .number(2, samples.saturating_mul(catalog.recording.sample_period))
                .number(2, blocked);
            let track = catalog.tracks.get(&track).cloned().unwrap_or_default();
            let process = catalog.processes.get(&track.process);
            let tid = if let TrackKind::Cpu { tid } = track.kind { Some(tid) } else { None };
            let numbers = [
                ("pid", process.map(|process| process.pid)),
                ("tid", tid),
                ("rank", process.and_then(|process| process.rank)),
            ];
            let numbers =
                numbers.into_iter().filter_map(|(key, number)| Some((key, number?.to_string())));
            for (key, text) in numbers.chain([("thread", catalog.text(track.name))]) {
                let (key, text) = (profile.string(key), profile.string(&text));
                sample.message(3, |label| label.number(1, key).number(2, text));
            }
            profile.fields.bytes(SAMPLE, sample.0);
        }
    }
    if events == 0 {
        return Err(Error::NoSamples);
    }
    let (recording, cpu) = (&trace.files[0].catalog.recording, profile.string("cpu"));
    let Window { from, to } = trace.extent();
    profile.fields.number(TIME, recording.real_time).number(DURATION, to.saturating_sub(from));
    profile.fields.number(PERIOD, recording.sample_period).number(DEFAULT_TYPE, cpu);
    let mut zipped = GzEncoder::new(out, Compression::fast());
    zipped.write_all(&profile.fields.0)?;
    zipped.finish()?;
    Ok(events)
}

impl Profile {
    fn string(&mut self, text: &str) -> u64 {
        self.strings.get(text).copied().unwrap_or_else(|| {
            let index = self.strings.len() as u64;
            self.strings.insert(text.to_owned(), index);
            self.fields.bytes(STRING, text);
            index
        })
    }

    fn function(&mut self, frame: &stacks::Frame) -> u64 {
        let file = frame.file.as_deref().or(frame.module.as_deref()).unwrap_or_default();
        let (name, file, next) =
            (self.string(&frame.function), self.string(file), self.functions.len() as u64 + 1);
        *self.functions.entry((name, file)).or_insert_with(|| {
            self.fields.message(FUNCTION, |function| {
                function.number(1, next).number(2, name).number(4, file)
            });
            next
        })
    }

    fn location(&mut self, file: usize, catalog: &Catalog, location: LocationId) -> u64 {
        if let Some(&id) = self.locations.get(&(file, location)) {
            return id;
        }
        let (id, mut fields) = (self.locations.len() as u64 + 1, Message::default());
        self.locations.insert((file, location), id);
        fields.number(1, id);
        for frame in stacks::frames_at(catalog, location) {
            let function = self.function(&frame);
            fields.message(4, |line| line.number(1, function).number(2, frame.line.unwrap_or(0)));
        }
        self.fields.bytes(LOCATION, fields.0);
        id
    }
}
