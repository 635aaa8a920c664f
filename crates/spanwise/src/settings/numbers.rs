//! Lists of ranks, pids or GPUs, such as `0-3,8`.

use std::ops::RangeInclusive;

/// Sorted ranges that do not overlap.
#[derive(Clone, Debug, Default)]
pub struct Numbers(pub Vec<RangeInclusive<u32>>);

impl Numbers {
    pub fn parse(text: &str) -> Result<Self, String> {
        let range = |part: &str| {
            let (first, last) = part.split_once('-').unwrap_or((part, part));
            let range = first.trim().parse().ok()?..=last.trim().parse().ok()?;
            (!range.is_empty()).then_some(range)
        };
        let ranges: Option<Vec<RangeInclusive<u32>>> = text.split(',').map(range).collect();
        let mut ranges = ranges.ok_or("expected numbers and ranges of them, such as 0-3,8")?;
        ranges.sort_by_key(|range| *range.start());
        ranges.dedup_by(|later, kept| {
            let overlaps = later.start() <= kept.end();
            if overlaps {
                *kept = *kept.start()..=*kept.end().max(later.end());
            }
            overlaps
        });
        Ok(Self(ranges))
    }

    pub fn contains(&self, number: u32) -> bool {
        self.0.iter().any(|range| range.contains(&number))
    }

    pub fn count_below(&self, size: u32) -> u32 {
        let count = |range: &RangeInclusive<u32>| {
            range.end().saturating_add(1).min(size).saturating_sub(*range.start())
        };
        self.0.iter().map(count).sum()
    }
}
