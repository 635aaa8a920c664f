//! The rings that carry records from the program's threads to the recorder.
//!
//! A thread's ring is a sequence of pages from one pool. A busy thread therefore gets a large ring
//! and a quiet one a single page, while the pool caps the memory of all processes together.
//!
//! ```text
//! owners   [ free | ring A, #7 | ring B, #0 | ring A, #8 | ... ]     one word a page
//! a page   [ header | record | record | ........ unused ....... ]    64-bit words
//! header   bits 0-31: words committed, header included   bit 32: closed   bit 33: last
//! ```
//!
//! | Step | Who | How |
//! |---|---|---|
//! | claim | the thread | swaps the owner word from 0 to its ring and next sequence number |
//! | append | the thread | stores the record's words, then the header |
//! | close | the thread | sets `closed`, and `last` if the ring ends; never touches the page again |
//! | drain | the recorder | reads what is committed, in each ring's sequence order |
//! | release | the recorder | zeroes the header of a closed and drained page, then its owner word |
//!
//! Each step takes effect in one atomic operation, so the worst that a kill can leave is a claimed
//! page with half a record beyond its committed length. The recorder reclaims the pages of a dead
//! process after a last drain. Nobody ever waits for a lock.

#[cfg(loom)]
use loom::sync::atomic::AtomicU64;
use std::collections::BTreeMap;
#[cfg(not(loom))]
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

const FREE: u64 = 0;
const HEADER_WORDS: usize = 1;
const LINE_WORDS: usize = 8;
const PREFETCH_WORDS: usize = 64;
const CLOSED: u64 = 1 << 32;
const LAST: u64 = 1 << 33;
const ID_BITS: u32 = 24;
const SEQUENCE_BITS: u32 = u16::BITS;
const _: () = assert!(2 * ID_BITS + SEQUENCE_BITS == u64::BITS);

/// Names one thread's ring among all the processes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RingId(u64);

impl RingId {
    /// Process numbers run from 1 to this, and then start again.
    pub const MAX_PROCESS: u32 = (1 << ID_BITS) - 1;

    /// `thread` counts the rings of the process, and may wrap.
    pub fn new(process: u32, thread: u32) -> Self {
        let low = |number: u32| u64::from(number & Self::MAX_PROCESS);
        Self(low(process) << ID_BITS | low(thread))
    }

    pub fn process(self) -> u32 {
        (self.0 >> ID_BITS) as u32
    }
}

/// The pages and their owners.
#[derive(Clone, Copy)]
pub struct Pool<'a> {
    owners: &'a [AtomicU64],
    words: &'a [AtomicU64],
    page_words: usize,
}

impl<'a> Pool<'a> {
    /// Divides `words` evenly among the `owners`.
    pub fn new(owners: &'a [AtomicU64], words: &'a [AtomicU64]) -> Self {
        Self { owners, words, page_words: words.len().checked_div(owners.len()).unwrap_or(0) }
    }

    pub fn pages(&self) -> usize {
        self.owners.len()
    }

    fn page(&self, index: usize) -> &'a [AtomicU64] {
        &self.words[index * self.page_words..][..self.page_words]
    }

    fn release(&self, index: usize) {
        self.page(index)[0].store(0, Relaxed);
        self.owners[index].store(FREE, Release);
    }
}

/// The writing end of one ring.
pub struct Producer<'a> {
    /// Empty when the ring holds no page, so that `append` needs only one test.
    page: &'a [AtomicU64],
    used: usize,
    ring: RingId,
    sequence: u16,
}

impl<'a> Producer<'a> {
    pub fn new(ring: RingId) -> Self {
        Self { page: &[], used: HEADER_WORDS, ring, sequence: 0 }
    }

    /// Commits a whole record, or returns false if it does not fit in the current page.
    #[inline(always)]
    #[must_use]
    pub fn append(&mut self, record: &[u64]) -> bool {
        let (page, start) = (self.page, self.used);
        let end = start + record.len();
        let (Some(header), Some(slots)) = (page.first(), page.get(start..end)) else {
            return false;
        };
        // The recorder's core read these lines last, and taking one back lasts several records.
        crate::arch::prefetch_for_writing(slots.as_ptr().wrapping_add(PREFETCH_WORDS));
        for (slot, &word) in slots.iter().zip(record) {
            slot.store(word, Relaxed);
        }
        self.used = end;
        header.store(end as u64, Release);
        true
    }

    /// Closes the current page and claims the first free one from index `from` on, going round.
    /// Returns its index. Preferring low indexes keeps most of the pool untouched.
    pub fn next_page(&mut self, pool: &Pool<'a>, from: usize) -> Option<usize> {
        self.close_page();
        let owner = self.ring.0 << SEQUENCE_BITS | u64::from(self.sequence);
        let from = from.min(pool.pages());
        let index = (from..pool.pages()).chain(0..from).find(|&index| {
            let word = &pool.owners[index];
            word.load(Relaxed) == FREE
                && word.compare_exchange(FREE, owner, Acquire, Relaxed).is_ok()
        })?;
        self.page = pool.page(index);
        let start = self.page.iter().take(PREFETCH_WORDS).step_by(LINE_WORDS);
        start.for_each(|word| crate::arch::prefetch_for_writing(word));
        self.sequence = self.sequence.wrapping_add(1);
        Some(index)
    }

    /// Hands the current page to the recorder.
    pub fn close_page(&mut self) {
        self.close(CLOSED);
    }

    /// Hands over the current page as the ring's last.
    pub fn finish(&mut self) {
        self.close(CLOSED | LAST);
    }

    fn close(&mut self, flags: u64) {
        if let Some(header) = std::mem::take(&mut self.page).first() {
            header.store(self.used as u64 | flags, Release);
        }
        self.used = HEADER_WORDS;
    }
}

/// The reading end of every ring in a pool.
pub struct Consumer<'a> {
    pool: Pool<'a>,
    cursors: BTreeMap<RingId, Cursor>,
    /// The pages that the latest drain found: ring, place in the ring from its cursor, and index.
    claimed: Vec<(RingId, u16, usize)>,
    copy: Vec<u64>,
}

#[derive(Clone, Copy, Default)]
struct Cursor {
    sequence: u16,
    words_read: usize,
}

impl<'a> Consumer<'a> {
    pub fn new(pool: Pool<'a>) -> Self {
        Self { pool, cursors: BTreeMap::new(), claimed: Vec::new(), copy: Vec::new() }
    }

    /// Passes on what has been committed since the last call, in order within each ring, and frees
    /// the pages that are done with. The words are a private copy, and hold whole records.
    /// Returns how many pages it freed.
    pub fn drain(&mut self, mut consume: impl FnMut(RingId, &[u64])) -> usize {
        self.find_claimed();
        let found = self.claimed.len();
        let Self { pool, cursors, claimed, copy } = self;
        // What stays in `claimed` is still owned by its ring.
        claimed.retain(|&(ring, _, index)| {
            let cursor = cursors.entry(ring).or_default();
            // The scan can find a page and miss the one before it, claimed just behind the scan.
            if pool.owners[index].load(Relaxed) as u16 != cursor.sequence {
                return true;
            }
            let (header, records) = pool.page(index).split_at(HEADER_WORDS);
            let header = header[0].load(Acquire);
            let committed = (header as u32 as usize).saturating_sub(HEADER_WORDS);
            if let Some(fresh @ [_, ..]) = records.get(cursor.words_read..committed) {
                // The lines are in another core's cache, and come much faster if all are asked for.
                fresh
                    .iter()
                    .step_by(LINE_WORDS)
                    .for_each(|word| crate::arch::prefetch_for_reading(word));
                copy.clear();
                copy.extend(fresh.iter().map(|word| word.load(Relaxed)));
                cursor.words_read = committed;
                consume(ring, copy);
            }
            if header & CLOSED == 0 {
                return true;
            }
            *cursor = Cursor { sequence: cursor.sequence.wrapping_add(1), words_read: 0 };
            if header & LAST != 0 {
                cursors.remove(&ring);
            }
            pool.release(index);
            false
        });
        found - self.claimed.len()
    }

    /// Frees the pages of processes that were already gone when the latest drain began.
    pub fn reclaim(&mut self, is_gone: impl Fn(u32) -> bool) {
        for (_, _, index) in self.claimed.extract_if(.., |(ring, ..)| is_gone(ring.process())) {
            self.pool.release(index);
        }
        self.cursors.retain(|ring, _| !is_gone(ring.process()));
    }

    fn find_claimed(&mut self) {
        self.claimed.clear();
        for (index, owner) in self.pool.owners.iter().enumerate() {
            let owner = owner.load(Acquire);
            if owner != FREE {
                let ring = RingId(owner >> SEQUENCE_BITS);
                let next = self.cursors.get(&ring).map_or(0, |cursor| cursor.sequence);
                self.claimed.push((ring, (owner as u16).wrapping_sub(next), index));
            }
        }
        self.claimed.sort_unstable();
    }
}
