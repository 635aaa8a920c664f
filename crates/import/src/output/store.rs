//! Keeps events in a temporary file, in Spanwise's own format. The file has no name, so nothing is
//! left behind however the command ends.
//!
//! Other tools write their events table by table or stream by stream. Readers cope with that, but
//! a GPU's busy time is exact only if its work comes roughly in order. So where there is much GPU
//! work, it goes to a second file first, and is merged from there.

use spanwise_trace::{
    Arg, Batch, Definition, Event, Sink, Trace, TraceFile, TrackId, Window, Writer,
};
use std::fs::File;
use std::io;
use std::path::Path;

const BATCH_EVENTS: usize = 1 << 15;

#[derive(Default)]
pub struct Store {
    main: Spool,
    gpu_work: Spool,
}

impl Store {
    pub fn add(&mut self, track: TrackId, event: Event, args: &[Arg]) -> io::Result<()> {
        let spool = if event.kind.is_gpu_work() { &mut self.gpu_work } else { &mut self.main };
        spool.add(track, event, args)
    }

    pub fn finish(mut self, definitions: &[Definition], path: &Path) -> io::Result<TraceFile> {
        if self.gpu_work.writer.is_some() {
            let unordered = vec![self.gpu_work.finish(&[], path)?];
            let trace = Trace::open_with(&[], unordered, Window::ALL).map_err(io::Error::other)?;
            let add = |entry: spanwise_trace::Entry| -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
                Ok(self.main.add(entry.track, entry.event, entry.args)?)
            };
            trace.for_each(add).map_err(io::Error::other)?;
        } else {
            self.main.flush()?;
            self.main.batch = self.gpu_work.batch;
        }
        self.main.finish(definitions, path)
    }
}

#[derive(Default)]
struct Spool {
    writer: Option<Writer<File>>,
    batch: Batch,
    /// For each track, its place among the batch's runs, counted from one.
    runs: Vec<usize>,
    events: usize,
}

impl Spool {
    fn add(&mut self, track: TrackId, event: Event, args: &[Arg]) -> io::Result<()> {
        let event = Event { args: self.batch.args.intern(args), ..event };
        let index = track.0 as usize;
        self.runs.resize(self.runs.len().max(index + 1), 0);
        match self.runs[index].checked_sub(1) {
            Some(run) => self.batch.runs[run].events.push(event),
            None => {
                self.batch.push(track, event);
                self.runs[index] = self.batch.runs.len();
            }
        }
        self.events += 1;
        if self.events == BATCH_EVENTS { self.flush().map(drop) } else { Ok(()) }
    }

    fn flush(&mut self) -> io::Result<&mut Writer<File>> {
        let mut batch = std::mem::take(&mut self.batch);
        batch.sort();
        self.runs.clear();
        self.events = 0;
        let writer = self.writer.take().map_or_else(|| Writer::new(tempfile::tempfile()?), Ok)?;
        let writer = self.writer.insert(writer);
        writer.events(&batch)?;
        Ok(writer)
    }

    fn finish(mut self, definitions: &[Definition], path: &Path) -> io::Result<TraceFile> {
        self.flush()?.define(definitions)?;
        let file = self.writer.map_or_else(tempfile::tempfile, |writer| Ok(writer.into_inner()))?;
        TraceFile::new(file, path).map_err(io::Error::other)
    }
}
