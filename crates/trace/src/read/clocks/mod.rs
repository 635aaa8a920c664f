//! Puts all files on one clock.
//!
//! Files with the same clock move together. One clock is the trace's. The others are fitted to it
//! by their ranks' meetings, each through the chain of clocks that gives the least error, and those
//! that met nobody are placed by their real time.

mod alignment;
mod fit;
mod region;

pub use alignment::{Accuracy, Alignment};

use crate::{Catalog, Meeting, Nanos, Worlds};
use fit::{Clue, Fit, Relation};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// Once a clock is this well placed, another chain is not worth the search.
const GOOD_ENOUGH: Nanos = 20_000;

struct Clock {
    by_real_time: i64,
    /// By world and id: its ranks' last arrival and first leaving. Sorted.
    meetings: Vec<(u32, Meeting)>,
    alignment: Option<Alignment>,
    candidate: Option<Fit>,
}

/// Whether `align` needs the files' meetings.
pub fn are_several<'a>(mut catalogs: impl Iterator<Item = &'a Catalog>) -> bool {
    let first = catalogs.next().map(|catalog| &catalog.recording.clock);
    catalogs.any(|catalog| Some(&catalog.recording.clock) != first)
}

/// One for each catalog.
pub fn align(catalogs: &[&Catalog]) -> Vec<Alignment> {
    let (mut clocks, members) = gather(catalogs);
    if let Some(reference) = clocks.first_mut() {
        reference.alignment = Some(Alignment::level(0, Accuracy::Exact));
    }
    let mut newest = (clocks.len() > 1).then_some(0);
    let mut shortest = FxHashMap::default();
    let mut attendance = FxHashMap::<_, Vec<u32>>::default();
    for (index, clock) in clocks.iter().enumerate() {
        for &(world, Meeting { id, arrived, left }) in &clock.meetings {
            attendance.entry((world, id)).or_default().push(index as u32);
            if arrived != 0 && left != 0 {
                let known = shortest.entry((world, id)).or_insert(Nanos::MAX);
                *known = left.saturating_sub(arrived).min(*known);
            }
        }
    }
    while let Some(aligned) = newest {
        for (index, clues) in clues_from(aligned, &clocks, &attendance, &shortest) {
            let (error, bound) = errors(&clocks[aligned]);
            let clock = &mut clocks[index];
            let fit = fit::fit(clues, clock.by_real_time).map(|fit| Fit {
                error: fit.error.saturating_add(error),
                bound: fit.bound.saturating_add(bound),
                ..fit
            });
            let candidates = clock.candidate.take().into_iter().chain(fit);
            clock.candidate = candidates.min_by_key(|fit| fit.error);
        }
        let errors = clocks.iter().map(|clock| clock.candidate.as_ref().map(|fit| fit.error));
        let best = errors.enumerate().filter_map(|(index, error)| Some((error?, index))).min();
        newest = best.map(|(_, index)| index);
        if let Some(clock) = newest.map(|index| &mut clocks[index]) {
            clock.alignment = clock.candidate.take().map(|Fit { knots, error, bound, span }| {
                Alignment { knots, accuracy: Accuracy::Measured { error, bound, span } }
            });
        }
    }

    let of_clock = |Clock { alignment, by_real_time, .. }: &Clock| {
        alignment.clone().unwrap_or(Alignment::level(*by_real_time, Accuracy::RealTime))
    };
    // A file that has lost its description is most likely from the same host.
    let lost = Alignment::level(0, Accuracy::Exact);
    let mut alignments: Vec<_> = members
        .iter()
        .map(|member| member.map_or(lost.clone(), |index| of_clock(&clocks[index])))
        .collect();
    // A host that booted earlier has times from before the trace's clock's zero.
    let starts = catalogs.iter().zip(&alignments).map(|(catalog, alignment)| {
        let start = catalog.recording.start;
        (start as i64).saturating_add(alignment.shift_at(start))
    });
    let lift = starts.min().unwrap_or(0).min(0).saturating_neg();
    alignments.iter_mut().for_each(|alignment| alignment.lift(lift));
    alignments
}

/// The clocks, and the index of each catalog's.
fn gather(catalogs: &[&Catalog]) -> (Vec<Clock>, Vec<Option<usize>>) {
    let worlds = Worlds::new(catalogs.iter().copied());
    let has_several = are_several(catalogs.iter().copied());
    let (mut clocks, mut indexes, mut reference_boot) = (Vec::new(), FxHashMap::default(), None);
    let mut members = vec![None; catalogs.len()];
    // A clock that met nobody would leave all the others to their real time.
    let mut files: Vec<_> = catalogs.iter().enumerate().collect();
    files.sort_by_key(|(_, catalog)| catalog.meetings.is_empty());
    for (file, catalog) in files.into_iter().filter(|(_, one)| one.recording.real_time != 0) {
        let boot = catalog.recording.real_time.wrapping_sub(catalog.recording.start) as i64;
        let index = *indexes.entry(&catalog.recording.clock).or_insert_with(|| {
            let by_real_time = boot.wrapping_sub(*reference_boot.get_or_insert(boot));
            clocks.push(Clock { by_real_time, meetings: vec![], alignment: None, candidate: None });
            clocks.len() - 1
        });
        members[file] = Some(index);
        for (&(process, _), meetings) in catalog.meetings.iter().filter(|_| has_several) {
            let Some(world) = worlds.of(file, process) else { continue };
            clocks[index].meetings.extend(meetings.iter().map(|&meeting| (world, meeting)));
        }
    }
    for Clock { meetings, .. } in &mut clocks {
        meetings.sort_unstable();
        meetings.dedup_by(|(world, other), (kept_world, kept)| {
            let is_same = (*world, other.id) == (*kept_world, kept.id);
            if is_same {
                kept.arrived = kept.arrived.max(other.arrived);
                kept.left = [kept.left, other.left]
                    .into_iter()
                    .filter(|&left| left != 0)
                    .min()
                    .unwrap_or(0);
            }
            is_same
        });
    }
    (clocks, members)
}

fn errors(clock: &Clock) -> (Nanos, Nanos) {
    match clock.alignment.as_ref().map(|alignment| alignment.accuracy) {
        Some(Accuracy::Measured { error, bound, .. }) => (error, bound),
        _ => (0, 0),
    }
}

/// What the meetings of an aligned clock say of each clock that could gain much by them.
fn clues_from(
    aligned: usize,
    clocks: &[Clock],
    attendance: &FxHashMap<(u32, u64), Vec<u32>>,
    shortest: &FxHashMap<(u32, u64), Nanos>,
) -> BTreeMap<usize, Vec<Clue>> {
    let enough = errors(&clocks[aligned]).0.saturating_mul(4).saturating_add(GOOD_ENOUGH);
    let could_gain = |clock: &Clock| {
        clock.alignment.is_none() && clock.candidate.as_ref().is_none_or(|fit| fit.error > enough)
    };
    let could_gain: Vec<_> = clocks.iter().map(could_gain).collect();
    let mut all = BTreeMap::<_, Vec<_>>::new();
    let Clock { alignment: Some(alignment), meetings, .. } = &clocks[aligned] else { return all };
    for &(world, theirs) in meetings.iter().filter(|_| could_gain.contains(&true)) {
        let key = (world, theirs.id);
        let present = attendance[&key].iter().map(|&index| index as usize);
        for index in present.filter(|&index| could_gain[index]) {
            let own = &clocks[index].meetings;
            let own = own[own.partition_point(|&(world, own)| (world, own.id) < key)].1;
            let is_mutual = own.arrived != 0 && theirs.arrived != 0;
            let about = shortest.get(&key).filter(|_| is_mutual).copied().map(Relation::About);
            let pairs = [
                (own.left, theirs.arrived, Some(Relation::AtLeast)),
                (own.arrived, theirs.left, Some(Relation::AtMost)),
                (own.left, theirs.left, about),
            ];
            let clues = pairs.into_iter().filter_map(|(time, other, relation)| {
                let shift =
                    (other.wrapping_sub(time) as i64).wrapping_add(alignment.shift_at(other));
                (time != 0 && other != 0).then_some(Clue { time, shift, relation: relation? })
            });
            all.entry(index).or_default().extend(clues);
        }
    }
    all
}
