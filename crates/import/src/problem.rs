//! Why a file cannot be read. Each message gives the cause and the next step.

use crate::limits::{NESTING, RECORD_BYTES};
use std::io;
use std::path::Path;

pub type Result<T, E = Problem> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Problem {
    /// In a folder, such a file is passed over.
    #[error(
        "it is not a Spanwise trace, nor one that Spanwise imports ({0}); give it PyTorch JSON, \
         rocpd, rocprofv3 CSV or JSON, or Nsight Systems SQLite"
    )]
    Foreign(&'static str),
    /// So is this, since it went wrong before it showed itself to be a trace.
    #[error("it is not a Spanwise trace, nor JSON that Spanwise imports: {0}")]
    BadJson(String),
    /// A profiler's file that has no timeline, or has it in a form that must be converted first.
    #[error("{0}")]
    Unsupported(&'static str),
    #[error("{0}")]
    Invalid(String),
    #[error("it holds no events; check that the profiler was running, and record again")]
    NoEvents,
    /// Once a reader has an event, it makes a warning of this.
    #[error("it is cut off or damaged before its first event; copy it again, or record again")]
    Cut,
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(
        "cannot keep its events in {}: {}; set TMPDIR to a folder with room",
        std::env::temp_dir().display(), .0
    )]
    Scratch(io::Error),
}

impl Problem {
    pub fn too_long(what: &str) -> Self {
        let limit = RECORD_BYTES >> 20;
        Self::Invalid(format!(
            "{what} is longer than the limit of {limit} MiB; look there for a quote that is never \
             closed, or remove it"
        ))
    }

    pub fn too_deep(line: u64) -> Self {
        Self::Invalid(format!(
            "line {line} nests deeper than the limit of {NESTING} levels; remove that value"
        ))
    }

    pub fn about(self, path: &Path) -> spanwise_trace::Error {
        spanwise_trace::Error::Io { path: path.to_owned(), cause: io::Error::other(self) }
    }
}
