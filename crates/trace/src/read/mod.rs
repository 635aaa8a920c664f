//! Opens traces. Damage is never an error: a reader gets what is left, and is told what is not.

mod blocks;
mod file;
mod links;
mod merge;

pub use file::TraceFile;
pub use links::{Link, LinkKind, Origin};
pub use merge::Entry;

use crate::{Event, FORMAT_VERSION, Flags, Nanos};
use std::io;
use std::path::{Path, PathBuf};

/// Of the files in a trace's folder.
pub const FILE_EXTENSION: &str = "trace";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
    #[error("{} is not a Spanwise trace", .0.display())]
    NotATrace(PathBuf),
    #[error(
        "{} has format version {version}, and this Spanwise reads up to version {FORMAT_VERSION}; use a newer Spanwise",
        path.display()
    )]
    TooNew { path: PathBuf, version: u32 },
}

impl Error {
    fn io(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { path: path.to_owned(), cause }
    }
}

/// The times from `from` up to, but not including, `to`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Window {
    pub from: Nanos,
    pub to: Nanos,
}

impl Window {
    pub const ALL: Self = Self { from: 0, to: Nanos::MAX };

    /// Cuts the event to fit. Returns false if no part of it is inside.
    #[inline]
    pub fn clip(&self, event: &mut Event) -> bool {
        let inside = event.start < self.to && (event.start >= self.from || event.end > self.from);
        if inside && (event.start < self.from || event.end > self.to) {
            (event.start, event.end) = (event.start.max(self.from), event.end.min(self.to));
            event.flags |= Flags::CLIPPED;
        }
        inside
    }

    fn shifted(self, by: i64) -> Self {
        let shift = |time: Nanos, open_end| {
            if time == open_end { time } else { time.saturating_add_signed(by) }
        };
        Self { from: shift(self.from, 0), to: shift(self.to, Nanos::MAX) }
    }
}

/// The files of one or more recorders, on the clock of the first.
pub struct Trace {
    pub files: Vec<TraceFile>,
    /// Files that are there, but hold nothing that can be read.
    pub unreadable: Vec<Error>,
    /// When the first recorder started.
    pub start: Nanos,
    /// What is read.
    pub window: Window,
}

impl Trace {
    /// Opens trace folders, or single files of them. `window` counts from the trace's start.
    pub fn open(paths: &[PathBuf], window: Window) -> Result<Self, Error> {
        let (mut files, mut unreadable) = (Vec::new(), Vec::new());
        let mut seen = std::collections::HashSet::new();
        for path in paths {
            let members = if path.is_dir() { files_in(path)? } else { vec![path.clone()] };
            if members.is_empty() {
                return Err(Error::NotATrace(path.clone()));
            }
            for member in members
                .iter()
                .filter(|member| seen.insert(member.canonicalize().unwrap_or(member.into())))
            {
                match TraceFile::open(member) {
                    Ok(file) => files.push(file),
                    Err(error) if member != path && !matches!(error, Error::TooNew { .. }) => {
                        unreadable.push(error)
                    }
                    Err(error) => return Err(error),
                }
            }
        }
        let Some(first) = files.iter().min_by_key(|file| file.catalog.recording.real_time == 0)
        else {
            return Err(unreadable.pop().unwrap_or(Error::NotATrace(PathBuf::new())));
        };

        let reference = first.catalog.recording.clone();
        let mut shifts = std::collections::HashMap::from([(reference.clock, 0)]);
        for file in &mut files {
            // Files on one clock move together, or their anchors' errors would pull them apart.
            let own = &file.catalog.recording;
            let boot = |start: Nanos, real_time: u64| real_time.wrapping_sub(start) as i64;
            let by_anchor = boot(own.start, own.real_time)
                .wrapping_sub(boot(reference.start, reference.real_time));
            file.shift = if own.real_time == 0 {
                0
            } else {
                *shifts.entry(own.clock.clone()).or_insert(by_anchor)
            };
        }
        // A host that booted earlier has times from before the reference clock's zero.
        let lowest = files
            .iter()
            .map(|file| (file.catalog.recording.start as i64).saturating_add(file.shift))
            .min();
        let lift = lowest.unwrap_or(0).min(0);
        files.iter_mut().for_each(|file| file.shift = file.shift.saturating_sub(lift));

        let start =
            files.iter().map(|file| file.align(file.catalog.recording.start)).min().unwrap_or(0);
        let window = window.shifted(start as i64);
        for file in &mut files {
            file.index(window.shifted(file.shift.saturating_neg()))?;
        }
        Ok(Self { files, unreadable, start, window })
    }

    /// When the last recorder ended, or was last heard from.
    pub fn end(&self) -> Nanos {
        self.files.iter().map(|file| file.align(file.end())).max().unwrap_or(0).max(self.start)
    }
}

/// The trace files in a folder, by name.
pub fn files_in(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let entries =
        folder.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = entries.map_err(Error::io(folder))?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == FILE_EXTENSION));
    paths.sort();
    Ok(paths)
}
