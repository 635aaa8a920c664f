//! Folds the work of a graph's replay into one span, where the vendor cannot time it whole.

use super::{SECOND, Work};
use crate::clock;
use crate::ingest::output::Output;
use spanwise_trace::{Event, Kind, Nanos};
use std::collections::BTreeMap;

/// A replay is over when nothing has come for this long.
const SILENCE: Nanos = 2 * SECOND;
/// The same, once it has as much work as nodes were captured. There may still be more, since HIP
/// does some fills and copies in parts.
const SILENCE_WHEN_FULL: Nanos = SECOND / 4;

struct Replay {
    span: Work,
    nodes: usize,
    over_at: Nanos,
}

/// By correlation.
#[derive(Default)]
pub struct Replays(BTreeMap<u64, Replay>);

impl Replays {
    /// `nodes` is how many were captured, or zero if that is not known.
    pub fn fold(&mut self, work: Work, graph: u32, nodes: usize, out: &mut Output) {
        let Event { start, end, correlation, .. } = work.event;
        let replay = self.0.entry(correlation).or_insert_with(|| {
            let name = out.name(format!("graph {graph}"));
            let event = Event { name, kind: Kind::Kernel, value: 0, ..work.event };
            Replay { span: Work { event, args: Vec::new(), ..work }, nodes: 0, over_at: 0 }
        });
        let span = &mut replay.span.event;
        (span.start, span.end) = (span.start.min(start), span.end.max(end));
        replay.nodes += 1;
        let is_full = nodes != 0 && replay.nodes >= nodes;
        replay.over_at = clock::now() + if is_full { SILENCE_WHEN_FULL } else { SILENCE };
    }

    pub fn take_idle(&mut self, now: Nanos) -> Vec<Work> {
        let mut idle = Vec::new();
        while let Some(oldest) = self.0.first_entry().filter(|oldest| oldest.get().over_at < now) {
            idle.push(oldest.remove().span);
        }
        idle
    }

    pub fn starts(&self) -> impl Iterator<Item = Nanos> {
        self.0.values().map(|replay| replay.span.event.start)
    }
}
