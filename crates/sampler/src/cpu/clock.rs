//! CLOCK_BOOTTIME, as this process sees it.

use std::time::Duration;

use nix::time::ClockId;

use super::Nanos;
use crate::procfs;

pub const MILLISECOND: Nanos = 1_000_000;

pub fn now() -> Nanos {
    ClockId::CLOCK_BOOTTIME.now().map_or(0, |time| Duration::from(time).as_nanos() as Nanos)
}

/// What to add to perf's times, which take no account of time namespaces.
pub fn namespace_offset() -> i64 {
    let read = || {
        let offsets = procfs::text("/proc/self/timens_offsets")?;
        let line = offsets.lines().find_map(|line| line.strip_prefix("boottime"))?;
        let mut parts = line.split_whitespace().flat_map(str::parse::<i64>);
        Some(parts.next()? * 1_000_000_000 + parts.next()?)
    };
    read().unwrap_or(0)
}
