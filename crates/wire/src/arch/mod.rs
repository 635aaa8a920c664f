//! The processor's time counter.

#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
mod counter;

pub use counter::{CLOCK_SOURCE, read_counter};
