//! The few faults that are worth a paragraph: each with its evidence, its stake and a next step.

use super::idle::CauseKind;
use super::pass::Sum;
use super::{Answers, IdleRow};
use crate::report::units;
use serde::Serialize;
use spanwise_trace::Nanos;
use std::cmp::Reverse;

/// A fault counts from this many hundredths of the time between a GPU's first work and its last.
const LEAST_SHARE: u64 = 5;
const FEWEST_KERNELS: u64 = 200;
const FEWEST_COLLECTIVES: u64 = 3;

#[derive(Debug, Serialize)]
pub struct Finding {
    pub kind: &'static str,
    pub evidence: String,
    /// For one GPU, on average; at most this can be gained.
    pub at_stake_ns: Nanos,
    pub next_step: &'static str,
}

pub fn find(answers: &Answers, (pageable, pageable_bytes): (Sum, u64)) -> Vec<Finding> {
    let gpus = answers.idle.len().max(1) as u64;
    let sum =
        |of: &dyn Fn(&IdleRow) -> u64| answers.idle.iter().map(of).fold(0, u64::saturating_add);
    let of_kind = |kind| {
        sum(&|gpu| gpu.causes.iter().filter(|row| row.kind == kind).map(|row| row.idle_ns).sum())
    };
    let worst = |kind| {
        answers
            .idle
            .iter()
            .flat_map(|gpu| &gpu.causes)
            .filter(|row| row.kind == kind)
            .max_by_key(|row| row.idle_ns)
    };
    let mut findings = Vec::new();

    let kernels = sum(&|gpu| gpu.launch_bound_kernels);
    if kernels >= FEWEST_KERNELS {
        findings.push(Finding {
            kind: "tiny_kernels",
            evidence: format!("The GPU ran dry before {} kernels, because they end sooner than the next can be launched.", units::count(kernels)),
            at_stake_ns: of_kind(CauseKind::LaunchBound) / gpus,
            next_step: "Capture the loop in a HIP or CUDA graph, fuse kernels, or use a larger batch.",
        });
    }
    if let Some(wait) = worst(CauseKind::Synchronisation) {
        findings.push(Finding {
            kind: "needless_synchronisation",
            evidence: format!("The host waits for the GPU, which then waits for the host. Most often it is {}.", wait.text),
            at_stake_ns: of_kind(CauseKind::Synchronisation) / gpus,
            next_step: "Keep results on the GPU and read them less often; in PyTorch, look for .item(), .cpu() and print.",
        });
    }
    if pageable.count > 0 {
        findings.push(Finding {
            kind: "pageable_copies",
            evidence: format!(
                "{} copies moved {} through pageable memory, at {}.",
                units::count(pageable.count), units::bytes(pageable_bytes), units::bandwidth(pageable_bytes, pageable.nanos)
            ),
            at_stake_ns: pageable.nanos / gpus,
            next_step: "Copy from pinned memory, asynchronously: hipHostMalloc, cudaMallocHost, or pin_memory=True.",
        });
    }
    // Somebody is always last. It is a fault if that is much more often one rank than chance would have it.
    let waits: Nanos =
        answers.stragglers.iter().map(|row| row.others_waited_ns).fold(0, u64::saturating_add);
    let ranks = answers.stragglers.len() as f64;
    let stands_out = |waited: Nanos| waited as f64 > waits as f64 * (2.0 / (ranks + 1.0)).max(0.2);
    if let Some(late) = answers
        .stragglers
        .first()
        .filter(|late| late.collectives >= FEWEST_COLLECTIVES && stands_out(late.others_waited_ns))
    {
        let who = late.rank.map_or(format!("Process {}", late.pid), |rank| format!("Rank {rank}"));
        findings.push(Finding {
            kind: "late_rank",
            evidence: format!("{who} on {} came last to {} of {} collectives, while the others' kernels spun.", late.host, units::count(late.times_last), units::count(late.collectives)),
            at_stake_ns: late.others_waited_ns / (answers.stragglers.len() as u64 - 1).max(1),
            next_step: "See why with `spanwise report --rank` on that rank, and check its share of the data and its GPU's clocks.",
        });
    }
    let least = sum(&|gpu| gpu.active_ns) / gpus / 100 * LEAST_SHARE;
    findings.retain(|finding| finding.at_stake_ns > least);
    findings.sort_by_key(|finding| Reverse(finding.at_stake_ns));
    findings
}
