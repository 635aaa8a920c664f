//! What bounds the trace of a large job: `--ranks` and `--max-size`.

use anyhow::{Result, ensure};
use spanwise_recorder::job;
use std::ffi::OsString;
use std::ops::RangeInclusive;

/// Less would not hold a file's definitions.
const SMALLEST_SHARE: u64 = 4 << 10;

/// Sorted ranges that do not overlap.
#[derive(Clone, Debug, Default)]
pub struct Ranks(Vec<RangeInclusive<u32>>);

/// As they apply to this recorder.
#[derive(Clone, Default)]
pub struct Bounds {
    ranks: Option<Ranks>,
    /// This recorder's, if it records that rank and no other.
    own_rank: Option<u32>,
    pub file_bytes: Option<u64>,
    pub warning: Option<&'static str>,
}

impl Ranks {
    pub fn parse(text: &str) -> Result<Self, String> {
        let range = |part: &str| {
            let (first, last) = part.split_once('-').unwrap_or((part, part));
            let range = first.trim().parse().ok()?..=last.trim().parse().ok()?;
            (!range.is_empty()).then_some(range)
        };
        let ranges: Option<Vec<RangeInclusive<u32>>> = text.split(',').map(range).collect();
        let mut ranges = ranges.ok_or("expected ranks and ranges of them, such as 0-3,8")?;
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

    fn contains(&self, rank: u32) -> bool {
        self.0.iter().any(|range| range.contains(&rank))
    }

    fn count_below(&self, size: u32) -> u32 {
        let count = |range: &RangeInclusive<u32>| {
            range.end().saturating_add(1).min(size).saturating_sub(*range.start())
        };
        self.0.iter().map(count).sum()
    }
}

impl Bounds {
    /// Recorders never talk to each other, so each takes an equal share of `max_bytes`.
    pub fn new(ranks: Option<Ranks>, max_bytes: Option<u64>, command: &[OsString]) -> Result<Self> {
        let own_rank = job::own_rank().filter(|_| !job::starts_ranks(command));
        let recorders = job::own_size().map(|size| match (&ranks, own_rank) {
            (Some(ranks), Some(_)) => ranks.count_below(size),
            _ => size,
        });
        ensure!(recorders != Some(0), "--ranks names none of this job's ranks, which count from 0");
        let file_bytes = max_bytes.map(|bytes| bytes / u64::from(recorders.unwrap_or(1)));
        ensure!(
            file_bytes.is_none_or(|bytes| bytes >= SMALLEST_SHARE),
            "--max-size leaves each rank under 4K; raise it, or record fewer with --ranks"
        );
        let warning = (max_bytes.is_some() && own_rank.is_some() && recorders.is_none()).then_some(
            "The launcher does not say how many ranks there are, so --max-size applies to each.",
        );
        Ok(Self { ranks, own_rank, file_bytes, warning })
    }

    /// A process with no rank, such as the launcher, is always recorded.
    pub fn admits(&self, rank: Option<u32>) -> bool {
        self.ranks.as_ref().zip(rank).is_none_or(|(ranks, rank)| ranks.contains(rank))
    }

    pub fn leaves_out_some(&self) -> bool {
        self.ranks.is_some()
    }

    pub fn leaves_out_this_recorder(&self) -> bool {
        !self.admits(self.own_rank)
    }

    /// The rank whose recorder prints the summary.
    pub fn first_rank(&self) -> u32 {
        let ranks = self.own_rank.and(self.ranks.as_ref());
        ranks.and_then(|ranks| ranks.0.first()).map_or(0, |range| *range.start())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranks_are_read_in_any_order_and_counted_once() {
        let ranks = Ranks::parse("8, 2-5,0 - 3,4294967295").unwrap();
        assert_eq!(ranks.0, [0..=5, 8..=8, u32::MAX..=u32::MAX]);
        assert_eq!([0, 4, 8, 9, u32::MAX].map(|size| ranks.count_below(size)), [0, 4, 6, 7, 7]);
        assert!(
            ["", "1,", "3-1", "-1", "1-", "all"].iter().all(|text| Ranks::parse(text).is_err())
        );
    }
}
