//! Matches NCCL's and RCCL's kernels across ranks, with no help from MPI or from clocks.
//!
//! A collective's kernel spins until the last rank joins, and all end together. So the shortest of
//! them is the real work and belongs to the straggler, and the rest of each other one is waiting.

use crate::names;
use rustc_hash::FxHashMap;
use serde::Serialize;
use spanwise_trace::{Event, Kind, NameId, Nanos, ProcessId, Trace};
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// Of each GPU. Later ones are not matched.
const MAX_KEPT: usize = 1 << 16;
/// The nth kernels of two ranks are one collective only if they end this close together. It tells
/// groups of ranks apart, and allows for hosts whose clocks are aligned by their real time.
const SAME_END: Nanos = 5_000_000;

#[derive(Debug, Default, Serialize)]
pub struct StragglerRow {
    pub rank: Option<u32>,
    pub host: String,
    pub pid: u32,
    /// The place of its GPU in `gpus`.
    pub gpu: usize,
    pub collectives: u64,
    /// How long its own kernels only waited.
    pub waited_ns: Nanos,
    /// How often it came last, and how long the others waited for it in all.
    pub times_last: u64,
    pub others_waited_ns: Nanos,
}

/// Its name, end and duration.
type Kernel = (NameId, Nanos, Nanos);

/// For each file, process and GPU.
#[derive(Default)]
pub struct Collectives(FxHashMap<(usize, ProcessId, usize), Vec<Kernel>>);

impl Collectives {
    pub fn add(&mut self, file: usize, process: ProcessId, gpu: usize, kernel: &Event) {
        let kept = self.0.entry((file, process, gpu)).or_default();
        if kept.len() < MAX_KEPT {
            kept.push((kernel.name, kernel.end, kernel.duration()));
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    /// Those that others waited for most come first.
    pub fn rows(self, trace: &Trace) -> Vec<StragglerRow> {
        let (mut rows, mut series) =
            (Vec::new(), BTreeMap::<String, Vec<(usize, Vec<(Nanos, Nanos)>)>>::new());
        for ((file, process, gpu), kernels) in BTreeMap::from_iter(self.0) {
            let catalog = &trace.files[file].catalog;
            let mut by_name = FxHashMap::<_, Vec<_>>::default();
            kernels.into_iter().for_each(|(name, end, duration)| {
                by_name.entry(name).or_default().push((end, duration))
            });
            for (name, kernels) in by_name {
                series
                    .entry(names::full(Kind::Kernel, &catalog.name(name)).into_owned())
                    .or_default()
                    .push((rows.len(), kernels));
            }
            let facts = catalog.processes.get(&process).cloned().unwrap_or_default();
            rows.push(StragglerRow {
                rank: facts.rank,
                host: catalog.recording.host.clone(),
                pid: facts.pid,
                gpu,
                ..StragglerRow::default()
            });
        }
        // Who sends to whom does not show.
        for (_, ranks) in series.into_iter().filter(|(name, _)| !name.contains("SendRecv")) {
            for nth in 0..ranks.iter().map(|(_, kernels)| kernels.len()).max().unwrap_or(0) {
                let mut parts: Vec<_> = ranks
                    .iter()
                    .filter_map(|(row, kernels)| Some((*kernels.get(nth)?, *row)))
                    .collect();
                parts.sort_unstable();
                for members in parts
                    .chunk_by(|a, b| b.0.0 - a.0.0 <= SAME_END)
                    .filter(|members| members.len() > 1)
                {
                    let (work, last) = members
                        .iter()
                        .map(|&((_, duration), row)| (duration, row))
                        .min()
                        .unwrap_or_default();
                    rows[last].times_last += 1;
                    for &((_, duration), row) in members {
                        rows[row].collectives += 1;
                        rows[row].waited_ns += duration - work;
                        rows[last].others_waited_ns += duration - work;
                    }
                }
            }
        }
        rows.retain(|row| row.collectives > 0);
        rows.sort_by_key(|row| Reverse(row.others_waited_ns));
        rows
    }
}
