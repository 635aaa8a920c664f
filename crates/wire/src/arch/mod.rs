//! What depends on the processor.

#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
mod processor;

pub use processor::{CLOCK_SOURCE, prefetch_for_reading, prefetch_for_writing, read_counter};
