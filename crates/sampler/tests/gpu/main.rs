//! GPU metrics, from the vendors' real libraries, from simulated ones, and from a made-up sysfs.

mod amd_smi;
#[path = "../environment/mod.rs"]
mod environment;
mod harness;
mod nvml;
mod sysfs;
