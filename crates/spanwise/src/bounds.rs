//! What bounds the trace of a large job: `--ranks` and `--max-size`.

use crate::settings::Numbers;
use anyhow::{Result, ensure};
use spanwise_recorder::job;
use std::ffi::OsString;

/// Less would not hold a file's definitions.
const SMALLEST_SHARE: u64 = 4 << 10;

/// As they apply to this recorder.
#[derive(Clone, Default)]
pub struct Bounds {
    ranks: Option<Numbers>,
    /// This recorder's, if it records that rank and no other.
    own_rank: Option<u32>,
    pub file_bytes: Option<u64>,
    pub warning: Option<&'static str>,
}

impl Bounds {
    /// Recorders never talk to each other, so each takes an equal share of `max_bytes`.
    pub fn new(
        ranks: Option<Numbers>,
        max_bytes: Option<u64>,
        command: &[OsString],
    ) -> Result<Self> {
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
        let ranks = Numbers::parse("8, 2-5,0 - 3,4294967295").unwrap();
        assert_eq!(ranks.0, [0..=5, 8..=8, u32::MAX..=u32::MAX]);
        assert_eq!([0, 4, 8, 9, u32::MAX].map(|size| ranks.count_below(size)), [0, 4, 6, 7, 7]);
        assert!(
            ["", "1,", "3-1", "-1", "1-", "all"].iter().all(|text| Numbers::parse(text).is_err())
        );
    }
}
