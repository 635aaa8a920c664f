//! Steps, found from a range that repeats, and what made the slowest one slow.

use super::sites::Site;
use crate::names;
use crate::report::Row;
use rustc_hash::FxHashMap;
use serde::Serialize;
use spanwise_trace::{Event, Flags, Kind, NameId, Nanos, ProcessId, StackId, Trace};
use std::cmp::Reverse;
use std::collections::{BTreeMap, VecDeque};

const FEWEST: u64 = 5;
/// A shorter range is an inner loop.
const SHORTEST: Nanos = 100_000;
/// A step's GPU work may start this many steps later.
const MAX_OPEN: usize = 32;
/// The median and the tail are of this many steps of each recorder, at most.
const MAX_KEPT: usize = 1 << 16;
const DIFFERENCES: usize = 5;

#[derive(Debug, Serialize)]
pub struct StepsRow {
    pub name: String,
    pub count: u64,
    /// The longest of the processes' first steps, which are left out of the other figures.
    pub first_ns: Nanos,
    pub median_ns: Nanos,
    pub p95_ns: Nanos,
    pub slowest: Slowest,
}

#[derive(Debug, Default, Serialize)]
pub struct Slowest {
    pub pid: u32,
    pub rank: Option<u32>,
    /// From the start of the recording.
    pub start_ns: Nanos,
    pub duration_ns: Nanos,
    /// What took longer than in the other steps of its process. One may contain another.
    pub differences: Vec<Difference>,
}

#[derive(Debug, Serialize)]
pub struct Difference {
    pub kind: &'static str,
    pub name: String,
    pub extra_ns: Nanos,
}

/// Without the number that names such as `ProfilerStep#12` end in.
pub fn family(name: &str) -> &str {
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    stem.strip_suffix(['#', ' ', ':', '='])
        .filter(|_| stem.len() < name.len())
        .map_or(name, |stem| stem.trim_end_matches([' ', ':']))
}

/// The repeating range that takes longest, or else one that takes half as long and is called a step.
pub fn choose(ranges: &[Row], processes: u64) -> Option<String> {
    let mut families = BTreeMap::<&str, (u64, Nanos)>::new();
    for row in ranges {
        let (count, total) = families.entry(family(&row.name)).or_default();
        (*count, *total) = (count.saturating_add(row.count), total.saturating_add(row.total_ns));
    }
    let repeating = families.into_iter().filter(|&(_, (count, total))| {
        count >= FEWEST.max(2 * processes) && total / count >= SHORTEST
    });
    let is_named_so =
        |name: &str| ["step", "iter"].iter().any(|word| name.to_lowercase().contains(word));
    repeating
        .max_by_key(|&(name, (_, total))| total.saturating_mul(1 + u64::from(is_named_so(name))))
        .map(|(name, _)| name.to_owned())
}

/// The time in each name or, for samples and blocked time, each stack.
type Parts = FxHashMap<(Kind, u32), Nanos>;

#[derive(Default)]
struct Step {
    number: u64,
    start: Nanos,
    end: Nanos,
    parts: Parts,
}

#[derive(Default)]
struct Process {
    count: u64,
    open: VecDeque<Step>,
    all: Parts,
    slowest: Step,
}

pub struct Steps<'a> {
    trace: &'a Trace,
    name: Option<&'a str>,
    is_step: FxHashMap<(usize, NameId), bool>,
    processes: FxHashMap<(usize, ProcessId), Process>,
    first: Nanos,
    durations: Vec<Nanos>,
}

impl<'a> Steps<'a> {
    pub fn new(trace: &'a Trace, name: Option<&'a str>) -> Self {
        Self {
            trace,
            name,
            is_step: FxHashMap::default(),
            processes: FxHashMap::default(),
            first: 0,
            durations: Vec::new(),
        }
    }

    /// Returns the number of the step that the event is in, or zero.
    pub fn add(&mut self, file: usize, process: ProcessId, event: &Event) -> u64 {
        let (Some(name), catalog) = (self.name, &self.trace.files[file].catalog) else { return 0 };
        let state = self.processes.entry((file, process)).or_default();
        if let Some(step) = state.open.back_mut().filter(|step| event.start < step.end) {
            let (key, nanos) = match event.kind {
                Kind::Sample => (event.stack().0, catalog.recording.sample_period),
                Kind::Blocked => (event.stack().0, event.end.min(step.end) - event.start),
                _ => (event.name.0, event.end.min(step.end) - event.start),
            };
            *step.parts.entry((event.kind, key)).or_default() += nanos;
            return step.number;
        }
        let is_whole = event.kind == Kind::Range
            && !event.flags.intersects(Flags::UNFINISHED | Flags::CLIPPED);
        if is_whole
            && *self
                .is_step
                .entry((file, event.name))
                .or_insert_with(|| family(&catalog.text(event.name)) == name)
        {
            state.count += 1;
            state.open.push_back(Step {
                number: state.count,
                start: event.start,
                end: event.end,
                parts: Parts::default(),
            });
            state.close(MAX_OPEN);
            match (state.count, self.durations.len()) {
                (1, _) => self.first = self.first.max(event.duration()),
                (_, ..MAX_KEPT) => self.durations.push(event.duration()),
                // Each has about an equal chance to be among those kept.
                (count, _) => {
                    let place = count.wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(32) % count;
                    self.durations
                        .get_mut(place as usize)
                        .into_iter()
                        .for_each(|kept| *kept = event.duration());
                }
            }
        }
        0
    }

    pub fn add_work(&mut self, file: usize, process: ProcessId, step: u64, work: &Event) {
        let open = self.processes.get_mut(&(file, process)).map(|state| &mut state.open);
        if let Some(step) =
            open.and_then(|open| open.iter_mut().rfind(|known| known.number == step))
        {
            *step.parts.entry((work.kind, work.name.0)).or_default() += work.duration();
        }
    }

    pub fn finish(mut self) -> Found {
        self.processes.values_mut().for_each(|process| process.close(0));
        let slowest = self
            .processes
            .iter()
            .max_by_key(|&(key, process)| (process.slowest.end - process.slowest.start, *key));
        let slowest = slowest
            .map(|(&(file, id), process)| process.describe(self.trace, file, id))
            .unwrap_or_default();
        Found {
            count: self.processes.values().map(|process| process.count).sum(),
            first: self.first,
            durations: self.durations,
            slowest,
        }
    }
}

impl Process {
    fn close(&mut self, keep: usize) {
        for step in
            self.open.drain(..self.open.len().saturating_sub(keep)).filter(|step| step.number > 1)
        {
            step.parts.iter().for_each(|(&key, &nanos)| *self.all.entry(key).or_default() += nanos);
            if step.end - step.start > self.slowest.end - self.slowest.start {
                self.slowest = step;
            }
        }
    }

    fn describe(&self, trace: &Trace, file: usize, id: ProcessId) -> Slowest {
        let (catalog, others) =
            (&trace.files[file].catalog, self.count.saturating_sub(2).max(1) as f64);
        let mut extras = BTreeMap::<_, f64>::new();
        for (&(kind, key), &all) in &self.all {
            let label = match kind {
                Kind::Sample | Kind::Blocked => Site::of(catalog, StackId(key)).map(|site| {
                    (if kind == Kind::Sample { "code" } else { "blocked" }, site.describe())
                }),
                Kind::Call => Some(("call", catalog.text(NameId(key)))),
                _ => Some((
                    if kind.is_gpu_work() { "GPU" } else { "range" },
                    names::full(kind, &catalog.name(NameId(key))).into_owned(),
                )),
            };
            let own = self.slowest.parts.get(&(kind, key)).copied().unwrap_or(0);
            label.into_iter().for_each(|label| {
                *extras.entry(label).or_default() += own as f64 - (all - own) as f64 / others
            });
        }
        let mut differences: Vec<_> = extras
            .into_iter()
            .map(|((kind, name), extra)| Difference { kind, name, extra_ns: extra as Nanos })
            .collect();
        // A sample or two more than usual is chance.
        let least = |kind| if kind == "code" { 2 * catalog.recording.sample_period } else { 0 };
        differences.retain(|difference| difference.extra_ns > least(difference.kind));
        differences.sort_by_key(|difference| Reverse(difference.extra_ns));
        differences.truncate(DIFFERENCES);
        let (facts, Step { start, end, .. }) =
            (catalog.processes.get(&id).cloned().unwrap_or_default(), &self.slowest);
        Slowest {
            pid: facts.pid,
            rank: facts.rank,
            start_ns: start.saturating_sub(trace.start),
            duration_ns: end - start,
            differences,
        }
    }
}

/// What one pass found.
#[derive(Default)]
pub struct Found {
    count: u64,
    first: Nanos,
    durations: Vec<Nanos>,
    slowest: Slowest,
}

impl Found {
    pub fn merge(&mut self, other: Self) {
        (self.count, self.first) = (self.count + other.count, self.first.max(other.first));
        self.durations.extend(other.durations);
        if other.slowest.duration_ns > self.slowest.duration_ns {
            self.slowest = other.slowest;
        }
    }

    pub fn row(mut self, name: String) -> Option<StepsRow> {
        self.durations.sort_unstable();
        let last = self.durations.len().checked_sub(1).filter(|&last| last as u64 + 2 >= FEWEST)?;
        let (median_ns, p95_ns) =
            (self.durations[last / 2], self.durations[(last * 95).div_ceil(100)]);
        (median_ns >= SHORTEST).then_some(StepsRow {
            name,
            count: self.count,
            first_ns: self.first,
            median_ns,
            p95_ns,
            slowest: self.slowest,
        })
    }
}
