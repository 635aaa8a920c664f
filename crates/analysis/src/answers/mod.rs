//! What needs events in order of time: why GPUs waited, who gave them their work, and steps.
//!
//! Files that share no GPU have nothing to do with each other here, so each group gets a
//! [`pass`] of its own, on any core. The fields are those of `report --json`.

mod causes;
mod findings;
mod history;
mod idle;
mod meanings;
mod overlap;
mod parts;
mod pass;
mod paths;
mod sites;
mod steps;
mod stragglers;
mod text;
mod threads;

use crate::{Report, gpus};
pub use steps::family;

use causes::CauseRow;
use findings::Finding;
use idle::CauseKind;
use overlap::Times;
use pass::{Pass, Places, Stop, Sum};
use serde::Serialize;
use sites::{Site, Sites};
use spanwise_trace::{Error, Joins, Nanos, Trace, Window, cores};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;
use steps::StepsRow;
use stragglers::{Collectives, StragglerRow};

/// Without a GPU, only steps are to be found, and they are not worth a pass over more than this.
const MAX_EVENTS_FOR_STEPS: u64 = 5_000_000;
const MAX_WARM_UP: u64 = 5000;
/// With fewer sampled launches, an estimate of where work comes from is chance.
const FEWEST_SAMPLED: u64 = 50;

#[derive(Debug, Default, Serialize)]
pub struct Answers {
    /// For the GPUs that had work.
    pub idle: Vec<IdleRow>,
    pub gpu_time_by_range: Vec<RangeRow>,
    pub gpu_time_by_site: Vec<SiteRow>,
    pub stragglers: Vec<StragglerRow>,
    pub steps: Option<StepsRow>,
    pub findings: Vec<Finding>,
    /// The part of the recording that all this is about, if it is not all that is reported.
    #[serde(skip)]
    pub covers: Option<Window>,
}

#[derive(Debug, Serialize)]
pub struct IdleRow {
    /// Its place in `gpus`.
    pub gpu: usize,
    /// From the end of its warm-up, or else from its first work, to its last work.
    pub active_ns: Nanos,
    /// They add up to its idle time.
    pub causes: Vec<CauseRow>,
    pub launch_bound_kernels: u64,
    #[serde(flatten)]
    pub times: Times,
}

/// The work that was launched inside a range, at any depth.
#[derive(Debug, Serialize)]
pub struct RangeRow {
    pub name: String,
    pub count: u64,
    pub total_ns: Nanos,
}

#[derive(Debug, Serialize)]
pub struct SiteRow {
    pub site: Site,
    pub total_ns: Nanos,
    /// It is scaled up from the launches that a sample happened to fall in.
    pub estimated: bool,
}

/// What one pass found.
#[derive(Default)]
struct Found {
    idle: Vec<IdleRow>,
    by_range: BTreeMap<String, Sum>,
    by_site: BTreeMap<(Site, bool), Nanos>,
    pageable: (Sum, u64),
    steps: steps::Found,
    collectives: Collectives,
    stopped_at: Option<Nanos>,
}

/// What to look for, which the totals tell.
pub struct Plan {
    step: Option<String>,
    /// Without steps, a GPU's warm-up lasts for this many pieces of work; with them, for the first.
    warm_up_pieces: Option<u64>,
    /// From the start of the recording.
    reported: Window,
}

impl Plan {
    /// `None` if there is nothing.
    pub fn new(report: &Report, files: usize) -> Option<Self> {
        let has_work = !report.kernels.is_empty() || !report.copies.is_empty();
        let step = steps::choose(&report.ranges, files as u64);
        let reported =
            Window { from: report.from_ns, to: report.from_ns.saturating_add(report.wall_ns) };
        let pieces = report
            .kernels
            .iter()
            .chain(&report.copies)
            .map(|row| row.count)
            .fold(0, u64::saturating_add)
            / report.gpus.len().max(1) as u64;
        let warm_up_pieces =
            (step.is_none() && pieces >= 1000).then(|| (pieces / 50).min(MAX_WARM_UP));
        (has_work || step.is_some() && report.events <= MAX_EVENTS_FOR_STEPS).then_some(Self {
            step,
            warm_up_pieces,
            reported,
        })
    }
}

impl Answers {
    /// Of the trace's window, as far as it gets by the deadline.
    pub fn of_trace(
        trace: &Trace,
        plan @ Plan { step, reported, .. }: &Plan,
        deadline: Option<Instant>,
    ) -> Result<Self, Error> {
        let gpus = gpus::of_job(trace.files.iter().map(|file| &file.catalog));
        let of_devices = gpus
            .iter()
            .enumerate()
            .flat_map(|(place, gpu)| gpu.ids.iter().map(move |&id| (id, place)))
            .collect();
        let file = |at: usize| (&trace.files[at].catalog, &trace.files[at].alignment);
        let places =
            Places { of_devices, captured: gpus.iter().map(|it| it.captured(file)).collect() };
        let extent = trace.extent();
        let parts = cores::map(&groups(trace.files.len(), &gpus), |files| {
            let mut pass = Pass::new(trace, &places, plan, deadline);
            match trace.follow(files, Joins::WaitsAmongGpus, &mut pass) {
                Err(Stop::Failed(error)) => Err(error),
                Err(Stop::Late(time)) => Ok(Found::of(pass, trace, extent, Some(time))),
                Ok(()) => Ok(Found::of(pass, trace, extent, None)),
            }
        });
        let mut all = Found::default();
        parts.into_iter().try_for_each(|part| part.map(|part| all.merge(part)))?;

        all.idle.sort_by_key(|row| row.gpu);
        let (from, to) = (
            trace.window.from.saturating_sub(trace.start),
            all.stopped_at.map(|time| time.saturating_sub(trace.start)),
        );
        let mut answers = Self {
            idle: all.idle,
            gpu_time_by_range: all
                .by_range
                .into_iter()
                .map(|(name, sum)| RangeRow { name, count: sum.count, total_ns: sum.nanos })
                .collect(),
            gpu_time_by_site: all
                .by_site
                .into_iter()
                .map(|((site, estimated), total_ns)| SiteRow { site, total_ns, estimated })
                .collect(),
            stragglers: all.collectives.rows(trace),
            steps: step.clone().and_then(|name| all.steps.row(name)),
            findings: Vec::new(),
            covers: (from > reported.from || to.is_some())
                .then_some(Window { from, to: to.unwrap_or(reported.to) }),
        };
        answers.gpu_time_by_range.sort_by_key(|row| Reverse(row.total_ns));
        answers.gpu_time_by_site.sort_by_key(|row| Reverse(row.total_ns));
        answers.findings = findings::find(&answers, all.pageable);
        Ok(answers)
    }
}

/// The files, with those that share a GPU together.
fn groups(files: usize, gpus: &[gpus::Gpu]) -> Vec<Vec<usize>> {
    let mut leaders: Vec<_> = (0..files).collect();
    for gpu in gpus.iter().filter(|gpu| gpu.ids.len() > 1) {
        let joined: BTreeSet<_> = gpu.ids.iter().map(|&(file, _)| leaders[file]).collect();
        let first = leaders[gpu.ids[0].0];
        leaders
            .iter_mut()
            .filter(|leader| joined.contains(leader))
            .for_each(|leader| *leader = first);
    }
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    leaders
        .into_iter()
        .enumerate()
        .for_each(|(file, leader)| groups.entry(leader).or_default().push(file));
    groups.into_values().collect()
}

impl Found {
    fn of(mut pass: Pass, trace: &Trace, extent: Window, stopped_at: Option<Nanos>) -> Self {
        let mut found = Self { stopped_at, ..Self::default() };
        let (from, to) = (extent.from, stopped_at.unwrap_or(extent.to));
        let mut sites = Sites::new(trace);
        for state in &mut pass.gpus {
            let (Some(first), last) = (state.gaps.first_work, state.gaps.busy_until) else {
                continue;
            };
            let (steady, warm_up) = state.gaps.warm_up.unwrap_or((first, 0));
            found.add_pageable(state.pageable);
            let mut causes = causes::rows(&mut state.gaps, &mut sites, trace);
            let ends = [
                (CauseKind::BeforeFirstWork, state.gaps.seen(from, first)),
                (CauseKind::WarmUp, warm_up),
                (CauseKind::AfterLastWork, state.gaps.seen(last, to)),
            ];
            causes.extend(
                ends.into_iter()
                    .filter(|&(_, nanos)| nanos > 0)
                    .map(|(kind, nanos)| CauseRow::plain(kind, nanos)),
            );
            found.idle.push(IdleRow {
                gpu: state.place,
                active_ns: (last - steady).saturating_sub(state.gaps.unseen),
                causes,
                launch_bound_kernels: state.gaps.bound_kernels.0,
                times: state.overlap.times,
            });
        }

        for ((file, scope), sum) in pass.paths.finish() {
            found.by_range.entry(scope.text(&trace.files[file].catalog)).or_default().add(sum);
        }

        let mut sampled = Sum::default();
        let with_samples = pass.by_stack.iter().filter(|((.., is_sampled), _)| *is_sampled);
        with_samples.for_each(|(_, &sum)| sampled.add(sum));
        let scale = sampled.nanos.saturating_add(pass.without_stack.nanos) as f64
            / sampled.nanos.max(1) as f64;
        let is_telling = |is_sampled: bool| !is_sampled || sampled.count >= FEWEST_SAMPLED;
        for (&(file, stack, is_sampled), sum) in
            pass.by_stack.iter().filter(|((.., is_sampled), _)| is_telling(*is_sampled))
        {
            if let Some(site) = sites.of(file, stack) {
                *found.by_site.entry((site, is_sampled)).or_default() +=
                    if is_sampled { (sum.nanos as f64 * scale) as Nanos } else { sum.nanos };
            }
        }
        Self { steps: pass.steps.finish(&mut sites), collectives: pass.collectives, ..found }
    }

    fn add_pageable(&mut self, (sum, bytes): (Sum, u64)) {
        self.pageable.0.add(sum);
        self.pageable.1 = self.pageable.1.saturating_add(bytes);
    }

    fn merge(&mut self, other: Self) {
        self.idle.extend(other.idle);
        other
            .by_range
            .into_iter()
            .for_each(|(name, sum)| self.by_range.entry(name).or_default().add(sum));
        other
            .by_site
            .into_iter()
            .for_each(|(site, nanos)| *self.by_site.entry(site).or_default() += nanos);
        self.add_pageable(other.pageable);
        self.steps.merge(other.steps);
        self.collectives.merge(other.collectives);
        self.stopped_at = self.stopped_at.into_iter().chain(other.stopped_at).min();
    }
}
