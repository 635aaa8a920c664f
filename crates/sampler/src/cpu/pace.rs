//! When the sampler wakes.
//!
//! Python's frames are not in a sample, and must be read at once. The kernel can wake the sampler
//! for each sample, but that interrupts the program twice more, which in a virtual machine doubles
//! a sample's cost. So at high rates the sampler sets its own timer for when the next one is due.

use std::time::Duration;

use super::clock::MILLISECOND;
use super::{Nanos, Options};

const FASTEST_WAKING_HZ: u32 = 250;
const SHORTEST_TICK: Nanos = 5 * MILLISECOND;
const LONGEST_TICK: Nanos = 20 * MILLISECOND;
/// For the kernel to write the sample.
const ALLOWANCE: Nanos = 20_000;
/// After this long without a sample in Python, no more are expected.
const PYTHON_MEMORY: Nanos = 100 * MILLISECOND;

pub fn wakes_on_each_sample(options: &Options) -> bool {
    options.python && options.hz <= FASTEST_WAKING_HZ
}

pub struct Pace {
    period: Nanos,
    is_woken: bool,
    next_tick: Nanos,
}

impl Pace {
    pub fn new(options: &Options, has_perf: bool) -> Self {
        Self {
            period: options.period(),
            is_woken: has_perf && wakes_on_each_sample(options),
            next_tick: 0,
        }
    }

    pub fn timeout(&self, now: Nanos, last_python_sample: Option<Nanos>) -> Duration {
        let to_tick = self.next_tick.saturating_sub(now);
        let age = last_python_sample.filter(|_| !self.is_woken).map(|it| now.saturating_sub(it));
        let to_sample = age
            .filter(|&age| age < PYTHON_MEMORY)
            .map(|age| self.period - age % self.period + ALLOWANCE);
        Duration::from_nanos(to_sample.map_or(to_tick, |to_sample| to_sample.min(to_tick)))
    }

    /// Whether it is time for the work that no record sets off.
    pub fn take_tick(&mut self, now: Nanos) -> bool {
        let is_due = self.next_tick <= now;
        if is_due {
            self.next_tick = now + self.period.clamp(SHORTEST_TICK, LONGEST_TICK);
        }
        is_due
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn at_a_high_rate_it_wakes_just_after_the_next_python_sample() {
        let now = 1000 * MILLISECOND;
        let timeout = |hz, age: Option<Nanos>| {
            let mut pace = Pace::new(&Options { hz, ..Options::default() }, true);
            assert!(pace.take_tick(now) && !pace.take_tick(now));
            pace.timeout(now, age.map(|age| now - age)).as_nanos() as Nanos
        };
        assert_eq!(timeout(1000, Some(2_300_000)), 700_000 + ALLOWANCE);
        for (hz, age) in [(1000, None), (1000, Some(PYTHON_MEMORY)), (200, Some(2_300_000))] {
            assert_eq!(timeout(hz, age), SHORTEST_TICK);
        }
    }
}
