//! What the recorder measures from outside the profiled program, at intervals.

pub mod gpu;
