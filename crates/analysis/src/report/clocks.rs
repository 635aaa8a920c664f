//! How far the times of different hosts can be trusted against each other.

use super::{Part, Report, units};
use serde::Serialize;
use spanwise_trace::{Accuracy, Nanos};
use std::collections::BTreeMap;

/// Every job takes about this long to start and to end.
const HARMLESS_GAP: Nanos = 2_000_000_000;

#[derive(Debug, Default, Serialize)]
pub struct Clocks {
    pub count: usize,
    /// How many could only be placed by their real time. The errors leave those out.
    pub by_real_time: usize,
    /// Of the worst clock against the trace's own: what is likely, and what the order of
    /// collectives and messages allows.
    pub error_ns: Nanos,
    pub bound_ns: Nanos,
    /// The shortest time from a clock's first traffic to its last. Outside it, the errors grow.
    pub measured_ns: Option<Nanos>,
}

impl Report {
    pub(super) fn add_clocks(&mut self, parts: &[Part]) {
        let described = parts.iter().filter(|part| part.catalog.recording.real_time != 0);
        let accuracies: BTreeMap<_, _> = described
            .map(|part| (&part.catalog.recording.clock, part.alignment.accuracy))
            .collect();
        let clocks = &mut self.clocks;
        for accuracy in accuracies.into_values() {
            clocks.count += 1;
            match accuracy {
                Accuracy::Exact => {}
                Accuracy::RealTime => clocks.by_real_time += 1,
                Accuracy::Measured { error, bound, span } => {
                    clocks.measured_ns = clocks.measured_ns.into_iter().chain([span]).min();
                    clocks.error_ns = clocks.error_ns.max(error);
                    clocks.bound_ns = clocks.bound_ns.max(bound);
                }
            }
        }
        let Clocks { count, by_real_time, error_ns, bound_ns, measured_ns } = *clocks;
        let by_mpi = count - by_real_time;
        if by_mpi > 1 {
            let [error, bound] = [error_ns, bound_ns].map(units::duration);
            self.remarks.push(if error == bound {
                format!("{by_mpi} clocks are aligned by MPI's traffic, to within {bound}.")
            } else {
                format!("{by_mpi} clocks are aligned by MPI's traffic, to about {error}, and {bound} at worst.")
            });
        }
        let is_brief = |&span: &Nanos| self.wall_ns.saturating_sub(span) > span.max(HARMLESS_GAP);
        if let Some(span) = measured_ns.filter(is_brief).map(units::duration) {
            self.remarks.push(format!("That traffic spans only {span}. Before and after it, clocks may drift apart by tens of microseconds a second."));
        }
        if by_real_time > 0 {
            let which = if by_mpi > 1 { "The other hosts" } else { "Hosts" };
            self.remarks.push(format!("{which} are aligned by their real-time clocks, and only as well as those agree: under NTP, to about a millisecond."));
        }
    }
}
