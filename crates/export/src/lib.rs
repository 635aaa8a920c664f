//! Writes traces in other tools' formats. Each format is a module, and a line in [`FORMATS`].

mod firefox;
mod flame_graph;
mod folded;
mod perfetto;
mod pprof;
mod protobuf;

use spanwise_trace::Trace;
use std::io::{self, Write};

pub struct Format {
    pub name: &'static str,
    /// Of the output, when the user names none.
    pub extension: &'static str,
    /// What to do with the output.
    pub advice: &'static str,
    /// Streams the trace's window, and returns the number of events.
    pub write: fn(&Trace, &mut dyn Write) -> Result<u64, Error>,
}

pub const FORMATS: &[Format] = &[
    Format {
        name: "perfetto",
        extension: "pftrace",
        advice: "Open it at https://ui.perfetto.dev",
        write: perfetto::write,
    },
    Format {
        name: "folded",
        extension: "folded",
        advice: "Open it at https://www.speedscope.app",
        write: folded::write,
    },
    Format {
        name: "flamegraph",
        extension: "svg",
        advice: "Open it in a browser",
        write: flame_graph::write,
    },
    Format {
        name: "pprof",
        extension: "pb.gz",
        advice: "Open it with `go tool pprof`",
        write: pprof::write,
    },
    Format {
        name: "firefox",
        extension: "json.gz",
        advice: "Open it at https://profiler.firefox.com",
        write: firefox::write,
    },
];

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Read(#[from] spanwise_trace::Error),
    #[error(transparent)]
    Write(#[from] io::Error),
    #[error("this format shows CPU samples, and there are none here; try --format perfetto")]
    NoSamples,
}
