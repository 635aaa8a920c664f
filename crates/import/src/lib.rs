//! Opens other profilers' files as Spanwise traces. docs/importing.md is the manual.
//!
//! A file is streamed once into a temporary trace, which is then read like any other. `input` knows
//! syntax (gzip, JSON, CSV, SQLite); `kineto`, `rocprof` and `nsys` know meaning, and write to an
//! `output`; `job` makes one job of many files.

mod formats;
mod input;
mod job;
mod kineto;
mod limits;
mod nsys;
mod output;
mod problem;
mod progress;
mod rocprof;
mod vocabulary;

pub use job::open;
pub use progress::Progress;
