//! The threads that are off the CPU.
//!
//! Unprivileged, perf tells when a thread left the CPU but not where. So a thread's stack is read
//! while it sleeps, and kept only if the records then show that it slept throughout the reading.

use rustc_hash::FxHashMap;

use super::clock::MILLISECOND;
use super::output::Output;
use super::{Event, Nanos, OffCpu, Stack, Thread};

const PIECE: Nanos = 1000 * MILLISECOND;

#[derive(Default)]
pub struct Waits(FxHashMap<Thread, Wait>);

struct Wait {
    start: Nanos,
    preempted: bool,
    /// When the look at it ended, and what that found.
    look: Option<(Nanos, Option<Stack>)>,
}

impl Wait {
    fn report(&self, thread: Thread, end: Nanos, unfinished: bool, output: &mut Output) {
        let Self { start, preempted, .. } = *self;
        let look = self.look.as_ref().filter(|(time, _)| *time <= end);
        let stack = look.and_then(|(_, stack)| stack.clone());
        if start < end {
            output.events.push(Event::OffCpu(OffCpu {
                thread,
                start,
                end,
                preempted,
                unfinished,
                stack,
            }));
        }
    }
}

impl Waits {
    pub fn begin(&mut self, thread: Thread, start: Nanos, preempted: bool) {
        self.0.insert(thread, Wait { start, preempted, look: None });
    }

    pub fn end(&mut self, thread: Thread, time: Nanos, output: &mut Output) {
        if let Some(wait) = self.0.remove(&thread) {
            wait.report(thread, time, false, output);
        }
    }

    pub fn abandon_all(&mut self, time: Nanos, output: &mut Output) {
        for (thread, wait) in self.0.drain() {
            wait.report(thread, time, true, output);
        }
    }

    /// Every record up to `time` must have been applied.
    pub fn report_long_ones(&mut self, time: Nanos, output: &mut Output) {
        for (&thread, wait) in self.0.iter_mut().filter(|(_, wait)| wait.start + PIECE <= time) {
            wait.report(thread, time, true, output);
            wait.start = time;
        }
    }

    /// The blocked threads that have not been looked at, those that have waited longest first.
    pub fn unseen(&self) -> Vec<Thread> {
        let unseen = self.0.iter().filter(|(_, wait)| !wait.preempted && wait.look.is_none());
        let mut unseen: Vec<_> = unseen.map(|(&thread, wait)| (wait.start, thread)).collect();
        unseen.sort_unstable();
        unseen.into_iter().map(|(_, thread)| thread).collect()
    }

    pub fn note(&mut self, thread: Thread, time: Nanos, stack: Option<Stack>) {
        if let Some(wait) = self.0.get_mut(&thread) {
            wait.look = Some((time, stack));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stack_read_after_the_thread_woke_is_not_kept() {
        for (woke, is_kept) in [(29, false), (30, true)] {
            let (mut waits, mut output) = (Waits::default(), Output::default());
            let thread = Thread { pid: 1, tid: 2 };
            waits.begin(thread, 10, false);
            waits.note(thread, 30, Some(Stack::default()));
            waits.end(thread, woke, &mut output);
            let [Event::OffCpu(wait)] = &output.events[..] else { panic!() };
            assert_eq!((wait.start, wait.end, wait.stack.is_some()), (10, woke, is_kept));
        }
    }
}
