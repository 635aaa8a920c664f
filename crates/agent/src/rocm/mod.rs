//! AMD GPUs, through the tracer hook that every build of HIP 5.3 and later has.

mod devices;
mod hook;
mod records;

pub use hook::watch;
