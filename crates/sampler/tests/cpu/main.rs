//! Samples small programs, and checks the events.

#[path = "../environment/mod.rs"]
mod environment;
mod jit;
mod off_cpu;
mod permissions;
mod programs;
mod python;
mod recording;
mod samples;
mod without_perf;
