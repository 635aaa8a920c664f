//! Pairs each wait between queues with the signal that it waits for.
//!
//! Events are recorded again and again, and a wait means the latest recording before it. Threads'
//! records arrive out of order, so they are kept until a watermark says that none is missing, and
//! then replayed in the order of their calls.

use rustc_hash::FxHashMap;
use spanwise_trace::Nanos;

/// Bounds both the records that are kept, and the events that are remembered.
const MAX_KEPT: usize = 1 << 16;

/// A queue, and the correlation of a call on it.
pub type Place = (u64, u64);

#[derive(Debug, PartialEq)]
pub struct Link {
    pub signal: Place,
    pub wait: Place,
    pub time: Nanos,
}

struct Step {
    place: Place,
    event: u64,
    /// None for a signal.
    waits_at: Option<Nanos>,
}

#[derive(Default)]
pub struct Waits {
    steps: Vec<Step>,
    latest_signals: FxHashMap<u64, Place>,
}

impl Waits {
    pub fn signal(&mut self, queue: u64, event: u64, correlation: u64) {
        self.steps.push(Step { place: (queue, correlation), event, waits_at: None });
    }

    pub fn wait(&mut self, queue: u64, event: u64, correlation: u64, time: Nanos) {
        self.steps.push(Step { place: (queue, correlation), event, waits_at: Some(time) });
    }

    /// The links of the waits before the watermark.
    pub fn resolve(&mut self, watermark: Nanos) -> Vec<Link> {
        self.steps.sort_by_key(|step| step.place.1);
        let last_due =
            self.steps.iter().rposition(|step| step.waits_at.is_some_and(|time| time < watermark));
        let due =
            last_due.map_or(0, |last| last + 1).max(self.steps.len().saturating_sub(MAX_KEPT));
        let mut links = Vec::new();
        for Step { place, event, waits_at } in self.steps.drain(..due) {
            match (waits_at, self.latest_signals.get(&event)) {
                (None, _) => _ = self.latest_signals.insert(event, place),
                // A queue is in order with itself anyway.
                (Some(time), Some(&signal)) if signal.0 != place.0 => {
                    links.push(Link { signal, wait: place, time })
                }
                (Some(_), _) => {}
            }
        }
        // PyTorch makes a new event for nearly every wait.
        if self.latest_signals.len() > 2 * MAX_KEPT {
            let mut correlations: Vec<_> =
                self.latest_signals.values().map(|place| place.1).collect();
            let oldest_kept = *correlations.select_nth_unstable_by(MAX_KEPT, |a, b| b.cmp(a)).1;
            self.latest_signals.retain(|_, place| place.1 > oldest_kept);
        }
        links
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_means_the_latest_signal_before_it_however_late_that_arrives() {
        let mut waits = Waits::default();
        waits.signal(1, 9, 10);
        waits.signal(1, 9, 40);
        waits.wait(2, 9, 30, 500);
        assert_eq!(waits.resolve(400), []);
        waits.signal(3, 9, 20);
        assert_eq!(waits.resolve(600), [Link { signal: (3, 20), wait: (2, 30), time: 500 }]);
        waits.wait(2, 9, 50, 700);
        waits.wait(1, 9, 60, 700);
        assert_eq!(waits.resolve(800), [Link { signal: (1, 40), wait: (2, 50), time: 700 }]);
    }
}
