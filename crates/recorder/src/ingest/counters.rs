//! Puts the counters of processes and of the machine on their tracks.

use super::output::Output;
use crate::counters::Change;
use rustc_hash::FxHashMap;
use spanwise_sampler::counters::Counter;
use spanwise_trace::{ProcessId, TrackId};

#[derive(Default)]
pub struct Counters(FxHashMap<ProcessId, FxHashMap<Counter, TrackId>>);

impl Counters {
    pub fn take(&mut self, change: Change, out: &mut Output) {
        match change {
            Change::Value { process, counter, time, value } => {
                let track =
                    self.0.entry(process).or_default().entry(counter).or_insert_with(|| {
                        let name = out.name(counter.name());
                        out.counter_track(process, None, name, counter.unit())
                    });
                out.count(*track, time, value);
            }
            Change::Ended(process) => {
                let tracks = self.0.remove(&process).unwrap_or_default();
                tracks.into_values().for_each(|track| out.end_counter(track));
            }
        }
    }
}
