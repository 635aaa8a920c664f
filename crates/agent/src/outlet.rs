//! A thread's way out for records, and what happens when its page is full.

use crate::{guest, session};
use spanwise_wire::control::{Shared, option};
use spanwise_wire::record::{Record, STACKS, Stack};
use spanwise_wire::ring::{Producer, RingId};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

/// How long a thread waits for a recorder that is taking nothing from the pool.
const PATIENCE: Duration = Duration::from_millis(100);
const BUSY_BORROWER: u64 = 256;
const FIRST_NAP: Duration = Duration::from_micros(50);
/// Naps grow to this, or hundreds of waiting threads would keep the recorder off the CPU.
const LONGEST_NAP: Duration = Duration::from_millis(4);

pub struct Outlet {
    pub producer: Producer<'static>,
    /// Only half of the pool may be kept between records, and another quarter by busy threads.
    /// The rest borrow a page for each record: slow, but there is no cap on threads.
    keeper: bool,
    /// The pages that the thread has had, up to the first that it could keep.
    borrowed: u64,
    /// Where to look for a page next, for as long as the recorder's progress is the second value.
    search: (usize, u64),
    /// The recorder's progress when this thread gave up waiting for it.
    gave_up_at: Option<u64>,
    /// Whether a record was dropped since the last one that was written.
    gap: bool,
    /// For each stack, the least depth whose pop was dropped.
    lost_pops: [Option<u32>; STACKS],
}

impl Outlet {
    pub fn new(process: u32) -> Self {
        static RINGS: AtomicU32 = AtomicU32::new(0);
        Self {
            producer: Producer::new(RingId::new(process, RINGS.fetch_add(1, Relaxed))),
            keeper: false,
            borrowed: 0,
            search: (0, 0),
            gave_up_at: None,
            gap: false,
            lost_pops: [None; STACKS],
        }
    }

    /// Returns false if the record was dropped.
    #[inline(always)]
    pub fn write(&mut self, record: Record) -> bool {
        record.encode(
            #[inline(always)]
            |words| self.producer.append(words) || self.write_on_new_page(words),
        )
    }

    #[cold]
    pub fn lose_pop(&mut self, stack: Stack, depth: u32) {
        let least = &mut self.lost_pops[usize::from(stack.0)];
        *least = Some(least.map_or(depth, |least| least.min(depth)));
    }

    /// Writes the ring's last record.
    pub fn finish(&mut self, record: Record) {
        let appended = |outlet: &mut Self| record.encode(|words| outlet.producer.append(words));
        if self.borrowed > 0 && (appended(self) || self.turn_page() && appended(self)) {
            self.producer.finish();
        }
    }

    #[cold]
    #[inline(never)]
    fn write_on_new_page(&mut self, words: &[u64]) -> bool {
        let written =
            guest::contain(|| self.turn_page()) == Some(true) && self.producer.append(words);
        if !self.keeper {
            self.producer.close_page();
        }
        self.gap |= !written;
        written
    }

    /// Moves to a new page, and opens it with what the recorder must know first. All of that fits,
    /// with room left for the longest record.
    fn turn_page(&mut self) -> bool {
        self.producer.close_page();
        let Some(shared) = session::shared() else { return false };
        let mut waited = None;
        if !self.claim(shared) {
            let start = session::now();
            if guest::unnoticed(|| self.wait_for_page(shared)) != Some(true) {
                return false;
            }
            waited = Some(Record::Waited { start, end: session::now() });
        }
        let mut preface = |record: Record| _ = record.encode(|words| self.producer.append(words));
        if !self.keeper {
            let quarters = if self.borrowed < BUSY_BORROWER { 2 } else { 3 };
            let most = shared.pool.pages() as u32 * quarters / 4;
            let one_more = |keepers| (keepers < most).then(|| keepers + 1);
            self.keeper = shared.control.keepers.fetch_update(Relaxed, Relaxed, one_more).is_ok();
            if self.borrowed == 0 || self.keeper {
                preface(Record::Thread { tid: crate::thread::id(), keeper: self.keeper });
            }
            self.borrowed += 1;
        }
        if std::mem::take(&mut self.gap) {
            preface(Record::Gap { stack: Stack::CALLS, depth: u32::MAX });
            for (stack, lost) in (0..=u8::MAX).zip(&mut self.lost_pops) {
                if let Some(depth) = lost.take() {
                    preface(Record::Gap { stack: Stack(stack), depth });
                }
            }
        }
        waited.into_iter().for_each(preface);
        true
    }

    fn claim(&mut self, shared: Shared<'static>) -> bool {
        let progress = shared.control.progress.load(Relaxed);
        if self.gave_up_at == Some(progress) {
            return false;
        }
        let from = if self.search.1 == progress { self.search.0 } else { 0 };
        let index = self.producer.next_page(&shared.pool, from);
        self.search = (index.map_or(0, |index| index + 1), progress);
        index.is_some()
    }

    fn wait_for_page(&mut self, shared: Shared<'static>) -> bool {
        // The progress as it was before the claim that failed.
        let mut seen = self.search.1;
        if shared.control.has(option::LOSSY) || self.gave_up_at == Some(seen) {
            self.gave_up_at = Some(seen);
            return false;
        }
        let (mut since, mut nap) = (Instant::now(), FIRST_NAP);
        loop {
            std::thread::sleep(nap);
            nap = (nap + nap / 2).min(LONGEST_NAP);
            if self.claim(shared) {
                return true;
            }
            if self.search.1 != seen {
                (seen, since) = (self.search.1, Instant::now());
            } else if since.elapsed() > PATIENCE {
                self.gave_up_at = Some(seen);
                return false;
            }
        }
    }
}

/// Counts an event that was dropped.
#[cold]
pub fn count_loss() {
    if let Some(shared) = session::shared() {
        shared.control.lost_events.fetch_add(1, Relaxed);
    }
}

/// Counts events that were dropped because the thread's state was in use.
#[cold]
pub fn count_interrupting(events: usize) {
    if events > 0
        && let Some(shared) = session::shared()
    {
        shared.control.interrupting_events.fetch_add(events as u64, Relaxed);
    }
}
