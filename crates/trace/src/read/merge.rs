//! Reads the events of all tracks and files in order of their start.
//!
//! A span is stored when it ends and GPU work when the vendor reports it, so the order of a file
//! is not that of time. But each block's header has its earliest start: a block is loaded when the
//! merge reaches that time and dropped when it is used up, so memory follows what is in flight and
//! not the size of the trace.

use super::links::{Joiner, Link};
use super::{Error, Trace};
use crate::{Arg, Batch, Event, Kind, Nanos, TrackId, Worlds};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::collections::binary_heap::{BinaryHeap, PeekMut};
use std::rc::Rc;

/// An event, as [`Trace::for_each`] gives it.
#[derive(Clone, Copy, Debug)]
pub struct Entry<'a> {
    /// Counts the entries from zero.
    pub number: u64,
    /// The index of the file whose catalog explains the ids.
    pub file: usize,
    pub track: TrackId,
    /// On the trace's clock, and clipped to its window.
    pub event: Event,
    pub args: &'a [Arg],
    /// The links that end here.
    pub links: &'a [Link],
}

/// A place in a run of a loaded batch.
struct Cursor {
    /// Of the event there: parents come before their children, and signals before their waits.
    key: Reverse<(Nanos, Reverse<Nanos>, Kind, u64)>,
    file: usize,
    batch: Rc<Batch>,
    run: usize,
    index: usize,
}

impl Trace {
    /// Passes on each event of the window in order of its start, with its links joined up.
    pub fn for_each<E: From<Error>>(
        &self,
        consume: impl FnMut(Entry) -> Result<(), E>,
    ) -> Result<(), E> {
        self.for_each_in(&Vec::from_iter(0..self.files.len()), consume)
    }

    /// The same for some of the files, by their indexes.
    pub fn for_each_in<E: From<Error>>(
        &self,
        files: &[usize],
        mut consume: impl FnMut(Entry) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut merge = Merge { trace: self, cursors: BinaryHeap::new(), opened: 0 };
        let mut unloaded = Vec::new();
        for (index, file) in files.iter().map(|&index| (index, &self.files[index])) {
            merge.open(index, file.prelude()?);
            merge.open(index, file.unfinished.clone());
            unloaded.extend(
                file.event_blocks()
                    .map(|block| (file.align(block.header.contents.earliest_start), index, block)),
            );
        }
        unloaded.sort_by_key(|&(earliest, ..)| earliest);
        let mut unloaded = unloaded.into_iter().peekable();

        let mut joiner = Joiner::new(Worlds::new(self.files.iter().map(|file| &file.catalog)));
        let mut counters_before = BTreeMap::new();
        let mut number = 0;
        let mut give = |number: &mut u64, file, track, event, args: &[Arg], links: &[Link]| {
            *number += 1;
            consume(Entry { number: *number - 1, file, track, event, args, links })
        };
        loop {
            while let Some((_, file, block)) =
                unloaded.next_if(|&(earliest, ..)| earliest <= merge.next_start())
            {
                let mut batch = Batch::default();
                if self.files[file].load(block, &mut batch)? {
                    merge.open(file, batch);
                }
            }
            // A counter's value from before the window still stands when the window begins.
            if merge.next_start() >= self.window.from {
                while let Some(((file, track), event)) = counters_before.pop_first() {
                    let event = Event { start: self.window.from, end: self.window.from, ..event };
                    give(&mut number, file, track, event, &[], &[])?;
                }
            }
            let Some(mut cursor) = merge.cursors.peek_mut() else { return Ok(()) };
            let (file, run) = (&self.files[cursor.file], &cursor.batch.runs[cursor.run]);
            let stored = run.events[cursor.index];
            let whole =
                Event { start: file.align(stored.start), end: file.align(stored.end), ..stored };
            if whole.start >= self.window.to {
                return Ok(());
            }
            let mut event = whole;
            let inside = self.window.clip(&mut event);
            let links = joiner.join(
                cursor.file,
                &file.catalog,
                run.track,
                &whole,
                inside.then_some(number),
            );
            if inside {
                give(
                    &mut number,
                    cursor.file,
                    run.track,
                    event,
                    cursor.batch.args.get(event.args),
                    links,
                )?;
            } else if event.kind == Kind::Counter {
                counters_before.insert((cursor.file, run.track), event);
            }
            cursor.index += 1;
            if !cursor.update_key(self) {
                PeekMut::pop(cursor);
            }
        }
    }
}

struct Merge<'a> {
    trace: &'a Trace,
    cursors: BinaryHeap<Cursor>,
    /// Breaks ties in favour of the run that was opened first.
    opened: u64,
}

impl Merge<'_> {
    fn open(&mut self, file: usize, batch: Batch) {
        let batch = Rc::new(batch);
        for run in 0..batch.runs.len() {
            self.opened += 1;
            let key = Reverse((0, Reverse(0), Kind::default(), self.opened));
            let mut cursor = Cursor { key, file, batch: Rc::clone(&batch), run, index: 0 };
            if cursor.update_key(self.trace) {
                self.cursors.push(cursor);
            }
        }
    }

    fn next_start(&self) -> Nanos {
        self.cursors.peek().map_or(Nanos::MAX, |cursor| cursor.key.0.0)
    }
}

impl Cursor {
    /// Returns false at the end of the run.
    fn update_key(&mut self, trace: &Trace) -> bool {
        let Some(event) = self.batch.runs[self.run].events.get(self.index) else { return false };
        // Work that starts at the very moment of its launch must still come after it.
        let file = &trace.files[self.file];
        let end = if event.kind.is_gpu_work() { 0 } else { file.align(event.end) };
        self.key = Reverse((file.align(event.start), Reverse(end), event.kind, self.key.0.3));
        true
    }
}

impl PartialEq for Cursor {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key
    }
}

impl Eq for Cursor {}

impl PartialOrd for Cursor {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Cursor {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        self.key.cmp(&other.key)
    }
}
