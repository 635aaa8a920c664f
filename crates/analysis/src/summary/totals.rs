//! What some spans add up to.

use spanwise_trace::{Event, Flags, Nanos, varint};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Totals {
    pub count: u64,
    pub total: Nanos,
    pub shortest: Nanos,
    pub longest: Nanos,
    /// The sum of the events' values, which for copies are bytes.
    pub values: u64,
    pub unfinished: u64,
    pub corrected: u64,
}

impl Default for Totals {
    fn default() -> Self {
        Self {
            count: 0,
            total: 0,
            shortest: Nanos::MAX,
            longest: 0,
            values: 0,
            unfinished: 0,
            corrected: 0,
        }
    }
}

impl Totals {
    #[inline(always)]
    pub fn of(event: &Event) -> Self {
        let (duration, flagged) = (event.duration(), |flag| event.flags.contains(flag).into());
        let (unfinished, corrected) = (flagged(Flags::UNFINISHED), flagged(Flags::CORRECTED));
        Self {
            count: 1,
            total: duration,
            shortest: duration,
            longest: duration,
            values: event.value,
            unfinished,
            corrected,
        }
    }

    #[inline(always)]
    pub fn add(&mut self, other: &Self) {
        self.count = self.count.wrapping_add(other.count);
        self.total = self.total.saturating_add(other.total);
        self.shortest = self.shortest.min(other.shortest);
        self.longest = self.longest.max(other.longest);
        self.values = self.values.wrapping_add(other.values);
        self.unfinished = self.unfinished.wrapping_add(other.unfinished);
        self.corrected = self.corrected.wrapping_add(other.corrected);
    }

    pub fn save(mut self, out: &mut Vec<u8>) {
        self.fields().into_iter().for_each(|field| varint::put(out, *field));
    }

    pub fn load(bytes: &mut &[u8]) -> Option<Self> {
        let mut totals = Self::default();
        for field in totals.fields() {
            *field = varint::take(bytes)?;
        }
        Some(totals)
    }

    fn fields(&mut self) -> [&mut u64; 7] {
        let Self { count, total, shortest, longest, values, unfinished, corrected } = self;
        [count, total, shortest, longest, values, unfinished, corrected]
    }
}
