//! Folds the work of a graph's replay into one span, where the vendor cannot time it whole.

use super::{SECOND, Work};
use crate::clock;
use crate::ingest::output::Output;
use spanwise_trace::{Event, Kind, Nanos};
use std::collections::BTreeMap;

/// Unless its nodes were counted at capture, a replay is over when nothing has come for this long.
const SILENCE: Nanos = 2 * SECOND;

struct Replay {
    span: Work,
    nodes: usize,
    heard_at: Nanos,
}

/// By correlation.
#[derive(Default)]
pub struct Replays(BTreeMap<u64, Replay>);

impl Replays {
    /// Returns the replay's span, if that was the last of its `nodes`.
    pub fn fold(&mut self, work: Work, graph: u32, nodes: usize, out: &mut Output) -> Option<Work> {
        let Event { start, end, correlation, .. } = work.event;
        let replay = self.0.entry(correlation).or_insert_with(|| {
            let name = out.name(format!("graph {graph}"));
            let event = Event { name, kind: Kind::Kernel, value: 0, ..work.event };
            Replay { span: Work { event, args: Vec::new(), ..work }, nodes: 0, heard_at: 0 }
        });
        let span = &mut replay.span.event;
        (span.start, span.end) = (span.start.min(start), span.end.max(end));
        (replay.nodes, replay.heard_at) = (replay.nodes + 1, clock::now());
        (replay.nodes == nodes).then(|| self.0.remove(&correlation))?.map(|replay| replay.span)
    }

    pub fn take_idle(&mut self, now: Nanos) -> Vec<Work> {
        let mut idle = Vec::new();
        while let Some(oldest) =
            self.0.first_entry().filter(|oldest| oldest.get().heard_at + SILENCE < now)
        {
            idle.push(oldest.remove().span);
        }
        idle
    }

    pub fn starts(&self) -> impl Iterator<Item = Nanos> {
        self.0.values().map(|replay| replay.span.event.start)
    }
}
