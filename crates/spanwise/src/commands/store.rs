//! Where a recording goes: into its file, and into the summary that is shown when it ends.

use spanwise_analysis::{Part, Report, Summary};
use spanwise_recorder::Spool;
use spanwise_trace::{Batch, Catalog, Checkpoint, Definition, Sink, Window, Writer};
use std::fs::File;
use std::io;

/// The summary is saved in the file after this much, or after `SUMMARY_RATIO` times its own size if
/// that is more. `report` then has only the rest to decode.
const SUMMARY_EVERY: u64 = 16 << 20;
const SUMMARY_RATIO: u64 = 32;

pub struct Store {
    /// After the first error, only that.
    writer: io::Result<Writer<Spool>>,
    catalog: Catalog,
    summary: Summary,
    next_summary: u64,
}

impl Store {
    pub fn new(file: io::Result<File>) -> Self {
        let writer = file.and_then(Spool::new).and_then(Writer::new);
        Self {
            writer,
            catalog: Catalog::default(),
            summary: Summary::default(),
            next_summary: SUMMARY_EVERY,
        }
    }

    /// The report on all that was captured, and whether all that was written too.
    pub fn finish(self) -> (Report, io::Result<()>) {
        let start = self.catalog.recording.start;
        let recorded =
            Window { from: start, to: self.catalog.ending.map_or(start, |ending| ending.time) };
        let part =
            Part { catalog: &self.catalog, summary: self.summary, shift: 0, damaged_bytes: 0 };
        (
            Report::new(&[part], recorded, Window::ALL),
            self.writer.and_then(|writer| writer.into_inner().finish()),
        )
    }

    fn write(
        &mut self,
        write: impl FnOnce(&mut Writer<Spool>) -> io::Result<()>,
    ) -> io::Result<()> {
        if let Ok(Err(error)) = self.writer.as_mut().map(write) {
            self.writer = Err(error);
        }
        self.writer.as_ref().map(drop).map_err(|error| error.kind().into())
    }
}

impl Sink for Store {
    fn define(&mut self, definitions: &[Definition]) -> io::Result<()> {
        definitions.iter().for_each(|definition| self.catalog.apply(definition.clone()));
        self.write(|writer| writer.define(definitions))
    }

    fn events(&mut self, batch: &Batch) -> io::Result<()> {
        self.summary.add(batch, &self.catalog);
        self.write(|writer| writer.events(batch))
    }

    fn checkpoint(&mut self, checkpoint: &Checkpoint) -> io::Result<()> {
        if let Some(position) = self
            .writer
            .as_ref()
            .ok()
            .map(Writer::position)
            .filter(|&position| position >= self.next_summary)
        {
            let state = self.summary.save();
            self.next_summary = position + SUMMARY_EVERY.max(SUMMARY_RATIO * state.len() as u64);
            self.write(|writer| writer.summary(&state))?;
        }
        self.write(|writer| writer.checkpoint(checkpoint))
    }
}
