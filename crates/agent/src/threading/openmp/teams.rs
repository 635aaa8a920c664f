//! Tells workers when their parallel region ended.
//!
//! libomp reports the end of a worker's last barrier when the worker is woken for another region.
//! Taken at its word, all the serial code in between would count as time in that barrier. So a
//! team's primary thread notes the true time here.

use spanwise_wire::Ticks;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// The runtime reuses its teams, so there are about as many as threads that start regions.
const TEAMS: usize = 256;
/// A worker that smaller regions leave out sleeps through their ends.
const REMEMBERED: usize = 32;

struct Team {
    /// Zero while the entry is free.
    address: AtomicU64,
    regions_ended: AtomicU64,
    ends: [AtomicU64; REMEMBERED],
}

static TABLE: [Team; TEAMS] = [const {
    Team {
        address: AtomicU64::new(0),
        regions_ended: AtomicU64::new(0),
        ends: [const { AtomicU64::new(0) }; REMEMBERED],
    }
}; TEAMS];

/// A thread's part in one region.
#[derive(Clone, Copy)]
pub struct Membership {
    team: &'static Team,
    region: u64,
    is_primary: bool,
}

impl Membership {
    /// Every member gets the same region, which cannot end before they have all begun. `None` if
    /// the table is full, and the runtime's times have to stand.
    pub fn new(address: u64, is_primary: bool) -> Option<Self> {
        let first = crate::names::mix(address, 0) as usize % TEAMS;
        let team = TABLE[first..].iter().chain(&TABLE[..first]).find(|team| {
            let claim = || team.address.compare_exchange(0, address, Relaxed, Relaxed);
            match team.address.load(Relaxed) {
                0 => claim().err().is_none_or(|owner| owner == address),
                owner => owner == address,
            }
        })?;
        Some(Self { team, region: team.regions_ended.load(Acquire), is_primary })
    }

    /// The thread's implicit task is over.
    pub fn leave(self, time: Ticks) {
        if self.is_primary {
            self.end().store(time.0, Relaxed);
            self.team.regions_ended.store(self.region + 1, Release);
        }
    }

    /// When the region ended, if it has. `at_least` serves once the time is forgotten.
    pub fn ended(self, at_least: Ticks) -> Option<Ticks> {
        let later = self.team.regions_ended.load(Acquire).checked_sub(self.region + 1)?;
        let time = if later + 1 < REMEMBERED as u64 { self.end().load(Relaxed) } else { 0 };
        Some(Ticks(time.max(at_least.0)))
    }

    fn end(self) -> &'static AtomicU64 {
        &self.team.ends[self.region as usize % REMEMBERED]
    }
}
