//! How large the rings are, and how much of a stack each sample copies.
//!
//! Rings are locked memory. A user has one allowance for all their processes, first come first
//! served, and each process adds its `ulimit -l`. A recorder must leave the other ranks their share.

use nix::sys::resource::{Resource, getrlimit};
use nix::unistd::{SysconfVar, sysconf};

use crate::procfs;

const KB: usize = 1024;
const SMALLEST_RING: usize = 16 * KB;
const LARGEST_RING: usize = 2048 * KB;
/// For all CPUs together, so that eight recorders on a large node stay small.
const TOTAL: usize = 32 * KB * KB;
/// The size of a record has 16 bits.
const LARGEST_STACK: usize = 60 * KB;
/// A busy machine keeps the recorder from a CPU for about this long.
const PATIENCE_MS: usize = 25;

pub fn page() -> usize {
    sysconf(SysconfVar::PAGE_SIZE).ok().flatten().map_or(4 * KB, |size| size as usize)
}

/// The sizes to try for each ring, the largest first.
pub fn rings(cpus: usize, recorders: u32) -> impl Iterator<Item = usize> {
    let shared = procfs::setting("perf_event_mlock_kb").unwrap_or(516) as usize * KB;
    let own = getrlimit(Resource::RLIMIT_MEMLOCK).map_or(0, |(limit, _)| limit as usize);
    let smallest = SMALLEST_RING.max(page());
    let share = (shared / recorders.max(1) as usize).saturating_add(own / cpus);
    // Each ring has a page in front.
    let size = share.saturating_sub(page()).min(TOTAL / cpus).clamp(smallest, LARGEST_RING);
    let halve = move |size: &usize| Some(size / 2).filter(|&half| half >= smallest);
    std::iter::successors(Some(1 << size.ilog2()), halve)
}

/// A sample takes this much of the ring however shallow its stack is, so depth trades against loss.
pub fn stack(ring: usize, hz: u32) -> usize {
    let samples = (hz as usize * PATIENCE_MS / 1000).max(4);
    // Below this nearly every stack would be cut, which is worse than losing some.
    let least = (ring / 4).min(16 * KB);
    (ring / samples).clamp(least, LARGEST_STACK) / KB * KB - KB / 2
}
