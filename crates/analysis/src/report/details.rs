//! The report's lists of graph nodes, collectives, backtraces and counters.

use super::{Part, Report, Row};
use crate::stacks::{self, Frame};
use crate::summary::{Detail, Totals};
use crate::{gpus, names};
use serde::Serialize;
use spanwise_trace::{Kind, NameId, Nanos, TrackKind};
use std::cmp::Reverse;
use std::collections::BTreeMap;

#[derive(Debug, Serialize)]
pub struct NodeRow {
    pub graph: u32,
    pub node: u32,
    /// The range that was open when the node was captured.
    pub captured_in: Option<String>,
    #[serde(flatten)]
    pub work: Row,
}

#[derive(Debug, Default, Serialize)]
pub struct CollectiveRow {
    pub name: String,
    pub count: u64,
    /// Of the calls, which only queue the work.
    pub total_ns: Nanos,
    pub sent_bytes: u64,
    pub received_bytes: u64,
}

#[derive(Debug, Serialize)]
pub struct BacktraceRow {
    #[serde(flatten)]
    pub call: Row,
    /// Innermost first.
    pub frames: Vec<Frame>,
}

#[derive(Debug, Serialize)]
pub struct CounterRow {
    pub name: String,
    pub unit: String,
    pub host: String,
    /// Null for a counter of the machine's.
    pub pid: Option<u32>,
    pub gpu: Option<u32>,
    pub count: u64,
    pub min: f64,
    pub max: f64,
    pub mean: f64,
    pub last: f64,
}

impl Report {
    pub(super) fn add_details(&mut self, parts: &[Part]) {
        let mut nodes = BTreeMap::<_, Totals>::new();
        let mut backtraces = BTreeMap::<_, Totals>::new();
        let mut collectives = BTreeMap::<_, CollectiveRow>::new();
        for Part { catalog, summary, .. } in parts {
            for (&(name, detail), totals) in &summary.details.totals {
                match detail {
                    Detail::Node { kind, graph, node, range } => {
                        let range = (range != NameId(0)).then(|| catalog.text(range));
                        nodes
                            .entry((graph, node, kind, catalog.name(name), range))
                            .or_default()
                            .add(totals);
                    }
                    Detail::Backtrace(stack) => {
                        backtraces
                            .entry((catalog.text(name), stacks::frames(catalog, stack)))
                            .or_default()
                            .add(totals);
                    }
                    Detail::Sample(_) | Detail::Blocked(_) => {}
                    Detail::Sent | Detail::Received => {
                        collectives.entry(catalog.text(name)).or_default().add(detail, totals)
                    }
                }
            }
        }
        self.graph_nodes.extend(nodes.into_iter().map(
            |((graph, node, kind, name, captured_in), totals)| NodeRow {
                graph,
                node,
                captured_in,
                work: Row::new(kind, names::full(kind, &name).into_owned(), &totals),
            },
        ));
        self.graph_nodes.sort_by_key(|row| Reverse(row.work.total_ns));
        self.backtraces.extend(backtraces.into_iter().map(|((name, frames), totals)| {
            BacktraceRow { call: Row::new(Kind::Call, name, &totals), frames }
        }));
        self.backtraces.sort_by_key(|row| Reverse(row.call.total_ns));
        self.collectives
            .extend(collectives.into_iter().map(|(name, row)| CollectiveRow { name, ..row }));
        self.collectives
            .sort_by_key(|row| Reverse(row.sent_bytes.saturating_add(row.received_bytes)));
    }

    pub(super) fn add_counters(&mut self, parts: &[Part]) {
        let gpus = gpus::of_job(parts.iter().map(|part| part.catalog));
        let indexes: BTreeMap<_, _> =
            gpus.iter().flat_map(|gpu| gpu.ids.iter().map(|&id| (id, gpu.index))).collect();
        for (position, Part { catalog, summary, .. }) in parts.iter().enumerate() {
            for (id, levels) in &summary.counters {
                let track = catalog.tracks.get(id).cloned().unwrap_or_default();
                let TrackKind::Counter { device, unit } = track.kind else { continue };
                self.counters.push(CounterRow {
                    name: catalog.text(track.name),
                    unit: catalog.text(unit),
                    host: catalog.recording.host.clone(),
                    pid: catalog.processes.get(&track.process).map(|process| process.pid),
                    gpu: device.and_then(|device| indexes.get(&(position, device)).copied()),
                    count: levels.count,
                    min: levels.lowest,
                    max: levels.highest,
                    mean: levels.mean(),
                    last: levels.last,
                });
            }
        }
        self.counters.sort_by_key(|row| (row.pid.is_none(), row.gpu.is_none(), row.gpu));
    }
}

impl CollectiveRow {
    fn add(&mut self, half: Detail, totals: &Totals) {
        if half == Detail::Received {
            self.received_bytes = self.received_bytes.wrapping_add(totals.values);
        } else {
            self.sent_bytes = self.sent_bytes.wrapping_add(totals.values);
            self.count = self.count.wrapping_add(totals.count);
            self.total_ns = self.total_ns.saturating_add(totals.total);
        }
    }
}
