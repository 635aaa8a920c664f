//! `--pid`, `--rank`, `--gpu` and `--name`, which every command that reads a trace has.

use crate::settings::{GPU, NAME, Numbers, PID, RANK};
use anyhow::{Result, ensure};
use clap::ArgMatches;
use spanwise_analysis::{gpus, names};
use spanwise_trace::{Kind, ProcessId, Trace, TrackKind};
use spanwise_wire::selection::Rule;
use std::collections::{BTreeMap, BTreeSet};

/// How many of the numbers that do exist an error names.
const LISTED: usize = 8;

pub fn apply(matches: &ArgMatches, trace: &mut Trace) -> Result<()> {
    if let Some(pids) = PID.given(matches) {
        keep_processes(trace, "--pid", &pids, |process| Some(process.pid))?;
    }
    if let Some(ranks) = RANK.given(matches) {
        keep_processes(trace, "--rank", &ranks, |process| process.rank)?;
    }
    if let Some(indexes) = GPU.given(matches) {
        keep_gpus(trace, &indexes)?;
    }
    let patterns: Vec<_> = NAME.all(matches).iter().map(|pattern| format!("*{pattern}*")).collect();
    for file in trace.files.iter_mut().filter(|_| !patterns.is_empty()) {
        file.keep_names(|name| {
            let full = names::full(Kind::Kernel, name);
            patterns.iter().any(|pattern| Rule::new(pattern.as_bytes()).matches(&*full))
        });
    }
    Ok(())
}

fn check(flag: &str, wanted: &Numbers, present: BTreeSet<u32>) -> Result<()> {
    let listed: Vec<_> = present.iter().take(LISTED).map(u32::to_string).collect();
    let listed = if present.is_empty() {
        "none".into()
    } else {
        listed.join(", ") + if present.len() > LISTED { ", ..." } else { "" }
    };
    ensure!(
        present.iter().any(|&number| wanted.contains(number)),
        "{flag} matches nothing; the trace has {listed}"
    );
    Ok(())
}

fn keep_processes(
    trace: &mut Trace,
    flag: &str,
    wanted: &Numbers,
    number: fn(&spanwise_trace::Process) -> Option<u32>,
) -> Result<()> {
    check(
        flag,
        wanted,
        trace
            .files
            .iter()
            .flat_map(|file| file.catalog.processes.values())
            .filter_map(number)
            .collect(),
    )?;
    for file in &mut trace.files {
        file.catalog
            .processes
            .retain(|_, process| number(process).is_some_and(|number| wanted.contains(number)));
        let kept: BTreeSet<_> = file.catalog.processes.keys().copied().collect();
        let queues = file.catalog.tracks.iter().filter(|(_, track)| kept.contains(&track.process));
        let used: BTreeSet<_> = queues.filter_map(|(&id, _)| file.catalog.device_of(id)).collect();
        file.catalog.devices.retain(|id, _| used.contains(id));
        file.keep_tracks(|track| match (track.process, track.kind) {
            (ProcessId(0), TrackKind::Counter { device, .. }) => {
                device.is_none_or(|device| used.contains(&device))
            }
            (process, _) => kept.contains(&process),
        });
    }
    trace.files.retain(|file| !file.catalog.processes.is_empty());
    Ok(())
}

/// What the CPU did stays.
fn keep_gpus(trace: &mut Trace, wanted: &Numbers) -> Result<()> {
    let gpus = gpus::of_job(trace.files.iter().map(|file| &file.catalog));
    let indexes: BTreeMap<_, _> =
        gpus.iter().flat_map(|gpu| gpu.ids.iter().map(|&id| (id, gpu.index))).collect();
    check("--gpu", wanted, indexes.values().copied().collect())?;
    for (position, file) in trace.files.iter_mut().enumerate() {
        let kept =
            |id| indexes.get(&(position, id)).copied().filter(|&index| wanted.contains(index));
        // Those that are left keep the numbers that they had among all.
        file.catalog
            .devices
            .retain(|&id, device| kept(id).map(|index| device.index = index).is_some());
        file.keep_tracks(|track| match track.kind {
            TrackKind::Queue { device, .. } | TrackKind::Counter { device, .. } => {
                device.is_none_or(|id| kept(id).is_some())
            }
            _ => true,
        });
    }
    Ok(())
}
