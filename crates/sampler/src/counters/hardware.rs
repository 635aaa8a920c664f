//! The CPU's own counters, through perf_event. Most virtual machines have none.

use std::fs::File;
use std::io::Read;

use perf_event_open_sys::bindings::*;

use super::{Counter, Reading, Source};
use crate::perf_event::{self, Subject};

/// A counter, and the type and number of its event.
pub type Event = (Counter, u32, u32);

pub const EVENTS: [Event; 4] = [
    (Counter::Cycles, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES),
    (Counter::Instructions, PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS),
    (Counter::CacheMisses, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES),
    (Counter::BranchMisses, PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES),
];

pub struct Hardware(Vec<Tally>);

struct Tally {
    counter: Counter,
    /// Each with what it last gave: its count, and its times enabled and running.
    events: Vec<(File, [u64; 3])>,
    total: u64,
}

impl Hardware {
    /// Leaves out the events that this CPU lacks.
    pub fn open(events: &[Event], subjects: &[Subject]) -> Result<Self, String> {
        let mut tallies = Vec::new();
        for &(counter, kind, number) in events {
            let mut attributes = perf_event::attributes(kind, number.into());
            attributes.read_format =
                (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING).into();
            let mut events = Vec::new();
            for &subject in subjects {
                match perf_event::open(attributes, subject, None) {
                    Ok(event) => events.push((event, [0; 3])),
                    Err(error) => match error.raw_os_error() {
                        Some(libc::ESRCH) => {}
                        Some(libc::ENOENT | libc::EOPNOTSUPP | libc::EINVAL) => break,
                        _ => return Err(perf_event::explain(&error)),
                    },
                }
            }
            tallies.extend((!events.is_empty()).then_some(Tally { counter, events, total: 0 }));
        }
        match (tallies.is_empty(), subjects.is_empty()) {
            (false, _) => Ok(Self(tallies)),
            (true, true) => Err("there is no such process".into()),
            (true, false) => Err("this machine has none, as is usual for a virtual one".into()),
        }
    }
}

impl Source for Hardware {
    fn read(&mut self, reading: &mut Reading) {
        for Tally { counter, events, total } in &mut self.0 {
            let mut is_known = true;
            for (event, before) in events {
                let mut bytes = [[0; 8]; 3];
                let now = event
                    .read_exact(bytes.as_flattened_mut())
                    .ok()
                    .map(|()| bytes.map(u64::from_le_bytes));
                match now.and_then(|now| Some((now, growth(*before, now)?))) {
                    Some((now, growth)) => (*before, *total) = (now, *total + growth),
                    None => is_known = false,
                }
            }
            reading.total(*counter, is_known.then_some(*total), 1.0);
        }
    }
}

/// Events take turns when the CPU has too few counters, so a count is scaled up to the whole time.
/// `None` if this one had no turn.
fn growth(before: [u64; 3], now: [u64; 3]) -> Option<u64> {
    match [0, 1, 2].map(|index| now[index].saturating_sub(before[index])) {
        [_, 0, _] => Some(0),
        [_, _, 0] => None,
        [count, enabled, running] => Some((count as f64 * enabled as f64 / running as f64) as u64),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::counters::Gauge;

    #[test]
    fn a_count_is_scaled_to_the_time_and_unknown_without_a_turn() {
        assert_eq!(growth([10, 100, 100], [40, 400, 200]), Some(90));
        assert_eq!(growth([10, 100, 100], [10, 100, 100]), Some(0));
        assert_eq!(growth([10, 100, 100], [10, 400, 100]), None);
    }

    /// The kernel's count of faults stands in for the hardware, which the machine may lack.
    #[test]
    fn grandchildren_are_counted_and_the_caller_is_not() {
        let faults = (Counter::MinorFaults, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS);
        let absent = (Counter::Cycles, PERF_TYPE_SOFTWARE, u32::MAX);
        let mut gauge = Gauge::of(Hardware::open(&[faults, absent], &[Subject::Children]).unwrap());
        gauge.read(0);
        std::hint::black_box(vec![1_u8; 1 << 20]);
        assert_eq!(gauge.read(1_000_000_000), [(Counter::MinorFaults, 0.0)]);
        let script = "for i in $(seq 100); do /bin/true; done";
        std::process::Command::new("sh").args(["-c", script]).status().unwrap();
        assert!(gauge.read(2_000_000_000)[0].1 > 2000.0);
    }
}
