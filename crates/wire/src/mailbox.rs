//! Carries the stacks that threads copy in a signal handler, where perf_event is denied.
//!
//! It is apart from the rings. So a handler touches nothing that the work it interrupts may be
//! using, needs no state of its own and never waits; and the sampler, which must read Python's
//! frames at once, does not queue behind other records.
//!
//! ```text
//! | settings and counts | an envelope for each slot | stack 0 | stack 1 | ...
//! ```
//!
//! A thread swaps an envelope's state from free to its pid, fills the slot and marks it ready. The
//! recorder reads it and frees it. The first free slot is taken, so most are never touched.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

const SLOTS: usize = 256;
/// A deeper stack is cut.
pub const STACK_BYTES: usize = 128 << 10;

const FREE: u64 = 0;
const READY: u64 = u64::MAX;

#[repr(C, align(4096))]
pub struct Mailbox {
    /// Nanoseconds of a thread's CPU time between its samples.
    pub period: AtomicU64,
    /// The inode of the recorder's PID namespace. The ids of any other would mean nothing to it.
    pub pid_namespace: AtomicU64,
    pub lost_samples: AtomicU64,
    /// Threads that could not be given a timer.
    pub unsampled_threads: AtomicU64,
    envelopes: [Envelope; SLOTS],
    stacks: [[AtomicU64; STACK_BYTES / 8]; SLOTS],
}

#[repr(C)]
struct Envelope {
    state: AtomicU64,
    stack_words: AtomicU64,
    sample: [AtomicU64; 9],
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Sample {
    pub pid: u32,
    pub tid: u32,
    /// Nanoseconds of CLOCK_BOOTTIME.
    pub time: u64,
    /// The periods that it stands for. Timers fire only on the scheduler's tick, which may be slower.
    pub periods: u64,
    /// How many libraries the process has loaded. One may have taken the place of another.
    pub loads: u64,
    pub pc: u64,
    pub sp: u64,
    pub fp: u64,
    pub lr: u64,
}

impl Mailbox {
    /// `copy` fills in the stack from `sp` upwards, and returns how many words that took.
    pub fn post(&self, sample: Sample, copy: impl FnOnce(&[AtomicU64]) -> usize) {
        let Sample { pid, tid, time, periods, loads, pc, sp, fp, lr } = sample;
        let claim = |Envelope { state, .. }: &Envelope| {
            state.load(Relaxed) == FREE
                && state.compare_exchange(FREE, pid.into(), Acquire, Relaxed).is_ok()
        };
        let Some((envelope, stack)) = self.slots().find(|(envelope, _)| claim(envelope)) else {
            self.lost_samples.fetch_add(periods, Relaxed);
            return;
        };
        let values = [pid.into(), tid.into(), time, periods, loads, pc, sp, fp, lr];
        envelope.sample.iter().zip(values).for_each(|(word, value)| word.store(value, Relaxed));
        envelope.stack_words.store(copy(stack) as u64, Relaxed);
        envelope.state.store(READY, Release);
    }

    /// Takes what is ready, oldest first.
    pub fn collect(&self) -> Vec<(Sample, Vec<u8>)> {
        let ready = self.slots().filter(|(envelope, _)| envelope.state.load(Acquire) == READY);
        let mut samples = Vec::from_iter(ready.map(|(envelope, stack)| {
            let [pid, tid, time, periods, loads, pc, sp, fp, lr] =
                envelope.sample.each_ref().map(|word| word.load(Relaxed));
            let words = stack.iter().take(envelope.stack_words.load(Relaxed) as usize);
            let bytes: Vec<_> = words.map(|word| word.load(Relaxed).to_ne_bytes()).collect();
            envelope.state.store(FREE, Release);
            let (pid, tid) = (pid as u32, tid as u32);
            (Sample { pid, tid, time, periods, loads, pc, sp, fp, lr }, bytes.into_flattened())
        }));
        samples.sort_by_key(|(sample, _)| sample.time);
        samples
    }

    /// Frees the slots of processes that were killed while they filled them.
    pub fn reclaim(&self, is_gone: impl Fn(u32) -> bool) {
        for Envelope { state, .. } in &self.envelopes {
            let owner = state.load(Relaxed);
            if !matches!(owner, FREE | READY) && is_gone(owner as u32) {
                _ = state.compare_exchange(owner, FREE, Relaxed, Relaxed);
            }
        }
    }

    fn slots(&self) -> impl Iterator<Item = (&Envelope, &[AtomicU64])> {
        self.envelopes.iter().zip(self.stacks.iter().map(|stack| &stack[..]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_mailbox_counts_its_losses_and_a_dead_writers_slot_comes_back() {
        // SAFETY: it consists of atomics, for which zero bytes are valid.
        let mailbox = unsafe { Box::<Mailbox>::new_zeroed().assume_init() };
        mailbox.envelopes[0].state.store(99, Relaxed);
        let sample = |time| Sample { pid: 5, time, periods: 3, ..Sample::default() };
        let copy = |stack: &[AtomicU64]| {
            stack[0].store(7, Relaxed);
            1
        };
        for (gone, kept, lost) in [(98, SLOTS - 1, 3), (99, SLOTS, 3)] {
            mailbox.reclaim(|pid| pid == gone);
            (0..SLOTS as u64).for_each(|index| mailbox.post(sample(1000 - index), copy));
            let samples = mailbox.collect();
            assert_eq!((samples.len(), mailbox.lost_samples.load(Relaxed)), (kept, lost));
            assert_eq!(samples[kept - 1], (sample(1000), 7u64.to_ne_bytes().into()));
        }
    }
}
