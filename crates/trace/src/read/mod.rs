//! Opens traces. Damage is never an error: a reader gets what is left, and is told what is not.

mod blocks;
mod calls;
mod clocks;
mod copy;
mod cursors;
mod file;
mod filter;
mod links;
mod merge;

pub use calls::Calls;
pub use clocks::{Accuracy, Alignment};
pub use file::TraceFile;
pub use links::{Joins, Link, LinkKind, Origin};
pub use merge::{Entry, Follower};

use crate::{Event, FORMAT_VERSION, Flags, Nanos, cores};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

/// Of the files in a trace's folder.
pub const FILE_EXTENSION: &str = "trace";

/// How the key begins of a note that says why a file has no ending.
pub const CUT_NOTE: &str = "cut: ";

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

    /// An open end stays open.
    pub fn mapped(self, map: impl Fn(Nanos) -> Nanos) -> Self {
        let end = |time: Nanos, open_end| if time == open_end { time } else { map(time) };
        Self { from: end(self.from, 0), to: end(self.to, Nanos::MAX) }
    }
}

/// The files of one or more recorders, on one clock.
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
        Self::open_with(paths, Vec::new(), window)
    }

    /// Adds files that are open already. One that has been given an alignment keeps it.
    pub fn open_with(
        paths: &[PathBuf],
        mut files: Vec<TraceFile>,
        window: Window,
    ) -> Result<Self, Error> {
        let mut unreadable = Vec::new();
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
        if files.is_empty() {
            return Err(unreadable.pop().unwrap_or(Error::NotATrace(PathBuf::new())));
        }

        // Where a window lies on each clock is known only from the meetings of the whole run.
        let is_indexed = clocks::are_several(files.iter().map(|file| &file.catalog));
        if is_indexed {
            index(&mut files, Window::ALL)?;
        }
        let catalogs: Vec<_> = files.iter().map(|file| &file.catalog).collect();
        for (alignment, file) in clocks::align(&catalogs).into_iter().zip(&mut files) {
            if file.alignment == Alignment::default() {
                file.alignment = alignment;
            }
        }

        let start =
            files.iter().map(|file| file.align(file.catalog.recording.start)).min().unwrap_or(0);
        let window = window.mapped(|time| time.saturating_add(start));
        if !is_indexed || window != Window::ALL {
            index(&mut files, window)?;
        }
        Ok(Self { files, unreadable, start, window })
    }

    /// When the last recorder ended, or was last heard from.
    pub fn end(&self) -> Nanos {
        self.files.iter().map(|file| file.align(file.end())).max().unwrap_or(0).max(self.start)
    }

    /// The part of the window that was recorded. Like [`Self::end`], it looks at every file.
    pub fn extent(&self) -> Window {
        Window { from: self.window.from.max(self.start), to: self.window.to.min(self.end()) }
    }
}

fn index(files: &mut [TraceFile], window: Window) -> Result<(), Error> {
    let names = (files.len() > 1).then(Mutex::default);
    let index = |file: &mut TraceFile| {
        file.index(window.mapped(|time| file.alignment.invert(time)))?;
        if let Some(names) = &names {
            file.catalog.compact(&mut names.lock().unwrap_or_else(PoisonError::into_inner));
        }
        Ok(())
    };
    cores::map(files, index).into_iter().collect()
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
