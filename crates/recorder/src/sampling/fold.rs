//! Folds a thread's short waits together. PyTorch under load switches 20,000 times a second, and
//! each switch would cost as much disk as a sample.
//!
//! A folded wait is as long as its parts together, and ends where the last of them did. So totals
//! are right, and it overlaps none of the thread's other waits.

use super::News;
use rustc_hash::FxHashMap;
use spanwise_sampler::cpu::{OffCpu, Stack, Thread};
use spanwise_trace::Nanos;

const SHORT: Nanos = 1_000_000;
/// Waits further apart than this are not folded together.
const WINDOW: Nanos = 50_000_000;
/// A smaller sum is left out. Mostly it is the sampler itself, taking its turn on a busy CPU.
const NEGLIGIBLE: Nanos = 250_000;

#[derive(Debug, PartialEq)]
pub struct Wait {
    pub thread: Thread,
    pub start: Nanos,
    pub end: Nanos,
    pub preempted: bool,
    pub stack: Option<Stack>,
    pub is_folded: bool,
}

#[derive(Default)]
pub struct Folder(FxHashMap<Thread, Fold>);

#[derive(Default)]
struct Fold {
    start: Nanos,
    end: Nanos,
    blocked: Nanos,
    preempted: Nanos,
    /// That of the last part that had one. Looks come at fixed times, so it is a fair sample.
    stack: Option<Stack>,
}

impl Folder {
    pub fn add(&mut self, wait: OffCpu, news: &mut Vec<News>) {
        let OffCpu { thread, start, end, preempted, stack, .. } = wait;
        let length = end - start;
        if length >= SHORT || self.0.get(&thread).is_some_and(|fold| fold.start + WINDOW < end) {
            self.flush(thread, news);
        }
        if length >= SHORT {
            news.push(News::Wait(Wait { thread, start, end, preempted, stack, is_folded: false }));
        } else {
            let fold = self.0.entry(thread).or_insert(Fold { start, ..Fold::default() });
            *if preempted { &mut fold.preempted } else { &mut fold.blocked } += length;
            (fold.end, fold.stack) = (end, stack.or(fold.stack.take()));
        }
    }

    pub fn flush(&mut self, thread: Thread, news: &mut Vec<News>) {
        self.0.remove(&thread).into_iter().for_each(|fold| fold.report(thread, news));
    }

    pub fn flush_process(&mut self, pid: u32, news: &mut Vec<News>) {
        let folds = self.0.extract_if(|thread, _| thread.pid == pid);
        folds.for_each(|(thread, fold)| fold.report(thread, news));
    }

    pub fn flush_old(&mut self, now: Nanos, news: &mut Vec<News>) {
        let folds = self.0.extract_if(|_, fold| fold.start + WINDOW < now);
        folds.for_each(|(thread, fold)| fold.report(thread, news));
    }
}

impl Fold {
    fn report(self, thread: Thread, news: &mut Vec<News>) {
        let parts = [
            (true, self.end.saturating_sub(self.blocked), self.preempted, None),
            (false, self.end, self.blocked, self.stack),
        ];
        for (preempted, end, length, stack) in parts {
            if length >= NEGLIGIBLE {
                let start = end.saturating_sub(length);
                news.push(News::Wait(Wait {
                    thread,
                    start,
                    end,
                    preempted,
                    stack,
                    is_folded: true,
                }));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Of waits given as a start and a length in microseconds, and whether each is a preemption.
    fn fold(waits: impl IntoIterator<Item = (Nanos, Nanos, bool)>) -> Vec<Wait> {
        let (mut folder, mut news) = (Folder::default(), Vec::new());
        for (start, length, preempted) in waits {
            let (thread, start, end) =
                (Thread { pid: 1, tid: 1 }, start * 1000, (start + length) * 1000);
            let wait = OffCpu { thread, start, end, preempted, unfinished: false, stack: None };
            folder.add(wait, &mut news);
        }
        folder.flush_old(Nanos::MAX, &mut news);
        news.into_iter()
            .map(|news| if let News::Wait(wait) = news { wait } else { panic!() })
            .collect()
    }

    #[test]
    fn a_storm_of_switches_keeps_its_totals_in_a_few_waits() {
        let waits = fold((0..20_000).map(|index| (index * 50, 20, index % 4 == 0)));
        let total = |preempted| -> Nanos {
            let chosen = waits.iter().filter(|wait| wait.preempted == preempted);
            chosen.map(|wait| wait.end - wait.start).sum()
        };
        assert_eq!((waits.len(), total(false), total(true)), (40, 300_000_000, 100_000_000));
        assert!(waits.windows(2).all(|pair| pair[0].end <= pair[1].start));
    }

    #[test]
    fn a_long_wait_is_exact_and_a_negligible_one_is_left_out() {
        let waits =
            fold([(0, 400, false), (500, 400, false), (1000, 2000, false), (4000, 30, true)]);
        let seen: Vec<_> =
            waits.iter().map(|it| (it.start / 1000, it.end / 1000, it.is_folded)).collect();
        assert_eq!(seen, [(100, 900, true), (1000, 3000, false)]);
    }
}
