//! What one thread was doing, for as far back as some GPU has been idle.

use rustc_hash::FxHashMap;
use spanwise_trace::{NameId, Nanos, StackId};
use std::collections::VecDeque;

/// Beyond this many entries, the older half is summed up.
const MAX_KEPT: usize = 1 << 14;

/// The open ranges, as a node of [`super::meanings::Paths`], and the outermost open call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Context {
    pub path: u32,
    pub call: NameId,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Activity {
    pub context: Context,
    /// Zero where no sample fell.
    pub stack: StackId,
    pub state: State,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum State {
    #[default]
    Running,
    Blocked,
    Preempted,
}

/// A sample, or a time off the CPU.
#[derive(Clone, Copy)]
pub struct Sighting {
    pub start: Nanos,
    pub end: Nanos,
    pub stack: StackId,
    pub state: State,
}

#[derive(Default)]
pub struct History {
    /// Outermost first, with their ends.
    open: Vec<(Nanos, Context)>,
    /// Each lasts until the next.
    contexts: VecDeque<(Nanos, Context)>,
    sightings: VecDeque<Sighting>,
    /// All that is known of the time from the first to the second.
    summed: (Nanos, Nanos, FxHashMap<Activity, Nanos>),
}

impl History {
    /// Times must not fall.
    pub fn context_at(&mut self, time: Nanos) -> Context {
        while let Some((end, _)) = self.open.pop_if(|(end, _)| *end <= time) {
            self.change(end);
        }
        self.innermost()
    }

    pub fn enter(&mut self, start: Nanos, end: Nanos, context: Context) {
        self.open.push((end, context));
        self.change(start);
    }

    pub fn sight(&mut self, sighting: Sighting) {
        self.sightings.push_back(sighting);
    }

    pub fn is_full(&self) -> bool {
        self.contexts.len() + self.sightings.len() > MAX_KEPT
    }

    /// Nothing before `horizon` will be asked about.
    pub fn shrink(&mut self, horizon: Nanos, now: Nanos) {
        self.context_at(now);
        if self.summed.1 <= horizon {
            self.summed = (horizon.min(now), horizon.min(now), FxHashMap::default());
        }
        self.forget(self.summed.1);
        if self.contexts.len() + self.sightings.len() > MAX_KEPT / 2 {
            let middles = [
                self.contexts.get(MAX_KEPT / 8 + self.contexts.len() / 2).map(|&(time, _)| time),
                self.sightings
                    .get(MAX_KEPT / 8 + self.sightings.len() / 2)
                    .map(|sighting| sighting.start),
            ];
            let until = middles.into_iter().flatten().max().unwrap_or(now).max(self.summed.1);
            let mut sums = std::mem::take(&mut self.summed.2);
            self.divide_kept(self.summed.1, until, &mut |activity, nanos| {
                *sums.entry(activity).or_default() += nanos
            });
            self.summed = (self.summed.0, until, sums);
            self.forget(until);
        }
    }

    /// Gives out all of the time from `from` to `to`. `context_at` must have been asked for `to`.
    pub fn divide(&self, from: Nanos, to: Nanos, give: &mut impl FnMut(Activity, Nanos)) {
        let (first, last, sums) = &self.summed;
        let split = (*last).clamp(from, to);
        let mut rest = split - from;
        if rest > 0 {
            let share = |nanos: Nanos| {
                (u128::from(nanos) * u128::from(split.saturating_sub(from.max(*first)))
                    / u128::from((last - first).max(1))) as Nanos
            };
            for (&activity, &nanos) in sums {
                let part = share(nanos).min(rest);
                give(activity, part);
                rest -= part;
            }
            give(Activity::default(), rest);
        }
        self.divide_kept(split, to, give);
    }

    /// The first stack that was seen in that time.
    pub fn stack_within(&self, from: Nanos, to: Nanos) -> StackId {
        let mut stacks = self.sightings_within(from, to).map(|sighting| sighting.stack);
        stacks.find(|&stack| stack != StackId(0)).unwrap_or_default()
    }

    /// When a thread that was waiting for another at `from` took over, as far as that shows.
    pub fn woke_within(&self, from: Nanos, to: Nanos) -> Option<Nanos> {
        let blocked =
            self.sightings_within(from, to).filter(|sighting| sighting.state == State::Blocked);
        let mut changes =
            self.contexts.range(self.contexts.partition_point(|&(time, _)| time <= from)..);
        let first_span = changes.next().map_or(to, |&(time, _)| time.min(to));
        let before_it = blocked
            .filter(|sighting| sighting.start < first_span)
            .map(|sighting| sighting.end)
            .last();
        before_it.map(|time| time.min(to)).or(self.sightings.is_empty().then_some(first_span))
    }

    fn divide_kept(&self, from: Nanos, to: Nanos, give: &mut impl FnMut(Activity, Nanos)) {
        let next = self.contexts.partition_point(|&(time, _)| time <= from);
        let mut current =
            (from, next.checked_sub(1).map_or(Context::default(), |index| self.contexts[index].1));
        let later = self.contexts.range(next..).copied().take_while(|&(time, _)| time < to);
        for following in later.chain([(to, Context::default())]) {
            let ((start, context), end) = (current, following.0);
            let (mut running, mut samples) = (end - start, 0);
            for Sighting { start: off, end: on, stack, state } in self.sightings_within(start, end)
            {
                let nanos = on.min(end).saturating_sub(off.max(start)).min(running);
                samples += u64::from(state == State::Running);
                running -= nanos;
                give(Activity { context, stack, state }, nanos);
            }
            let each = running / samples.max(1);
            for sample in self
                .sightings_within(start, end)
                .filter(|sighting| sighting.state == State::Running)
            {
                give(Activity { context, stack: sample.stack, state: State::Running }, each);
                running -= each;
            }
            give(Activity { context, ..Activity::default() }, running);
            current = following;
        }
    }

    fn sightings_within(&self, from: Nanos, to: Nanos) -> impl Iterator<Item = Sighting> {
        let first =
            self.sightings.partition_point(|sighting| sighting.start < from).saturating_sub(1);
        let before_end =
            self.sightings.range(first..).copied().take_while(move |sighting| sighting.start < to);
        before_end.filter(move |sighting| sighting.start >= from || sighting.end > from)
    }

    fn innermost(&self) -> Context {
        self.open.last().map_or(Context::default(), |&(_, context)| context)
    }

    /// Ranges of different domains need not nest, so an outer one may have ended earlier.
    fn change(&mut self, time: Nanos) {
        let time = self.contexts.back().map_or(time, |&(last, _)| last.max(time));
        self.contexts.push_back((time, self.innermost()));
    }

    fn forget(&mut self, before: Nanos) {
        self.contexts
            .drain(..self.contexts.partition_point(|&(time, _)| time <= before).saturating_sub(1));
        self.sightings.drain(
            ..self.sightings.partition_point(|sighting| sighting.start < before).saturating_sub(1),
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn divided(history: &History, from: Nanos, to: Nanos) -> Vec<(u32, u32, Nanos)> {
        let mut sums = std::collections::BTreeMap::<_, Nanos>::new();
        history.divide(from, to, &mut |activity, nanos| {
            *sums.entry((activity.context.path, activity.stack.0)).or_default() += nanos
        });
        sums.into_iter()
            .filter(|&(_, nanos)| nanos > 0)
            .map(|((path, stack), nanos)| (path, stack, nanos))
            .collect()
    }

    #[test]
    fn blocked_time_is_exact_and_samples_share_the_rest_of_their_span() {
        let mut history = History::default();
        history.enter(100, 200, Context { path: 1, call: NameId(0) });
        for (start, end, stack, state) in [
            (90, 140, 7, State::Blocked),
            (150, 150, 8, State::Running),
            (160, 160, 9, State::Running),
        ] {
            history.sight(Sighting { start, end, stack: StackId(stack), state });
        }
        history.context_at(300);
        assert_eq!(
            divided(&history, 95, 230),
            [(0, 0, 30), (0, 7, 5), (1, 7, 40), (1, 8, 30), (1, 9, 30)]
        );
    }

    #[test]
    fn a_long_gap_keeps_its_sums_in_bounded_memory() {
        let mut history = History::default();
        for start in (0..1_000_000).step_by(10) {
            history.context_at(start);
            history.enter(
                start,
                start + 3,
                Context { path: if start < 5000 { 1 } else { 2 }, call: NameId(0) },
            );
            if history.is_full() {
                history.shrink(5000, start);
            }
            assert!(history.contexts.len() <= MAX_KEPT + 2);
        }
        history.context_at(1_000_000);
        assert_eq!(divided(&history, 5000, 1_000_000), [(0, 0, 696_500), (2, 0, 298_500)]);
    }
}
