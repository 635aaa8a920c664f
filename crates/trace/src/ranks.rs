//! What ties the processes of an MPI job together. The names of the fields are stored.

use crate::{Catalog, Nanos, ProcessId};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

/// A process's place in `MPI_COMM_WORLD`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Membership {
    pub rank: u32,
    pub size: u32,
}

/// One process's part in a collective operation or a message. Among the parts with one id, in one
/// world, none `left` before another `arrived`, whatever their clocks say.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "Stored", into = "Stored")]
pub struct Meeting {
    pub id: u64,
    /// Zero if nobody had to wait for this process.
    pub arrived: Nanos,
    /// Zero if this process had to wait for nobody.
    pub left: Nanos,
}

type Stored = (u64, Nanos, Nanos);

impl From<Stored> for Meeting {
    fn from((id, arrived, left): Stored) -> Self {
        Self { id, arrived, left }
    }
}

impl From<Meeting> for Stored {
    fn from(Meeting { id, arrived, left }: Meeting) -> Self {
        (id, arrived, left)
    }
}

impl Meeting {
    /// Of the operation with that number in a communicator or channel. Ids are spread evenly, so
    /// that processes which each keep their lowest keep much the same ones.
    pub fn id(series: u64, number: u64) -> u64 {
        // The finaliser of SplitMix64.
        let mix = |mut bits: u64| {
            bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
            bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
            bits ^ bits >> 31
        };
        mix(mix(series).wrapping_add(number)) >> 11
    }
}

/// Tells launches apart: a script can run `mpirun` twice, and both count their messages from one.
/// A rank that is seen for the nth time in a job belongs to that job's nth world of its size.
#[derive(Default)]
pub struct Worlds(FxHashMap<(usize, ProcessId), u32>);

impl Worlds {
    pub fn new<'a>(catalogs: impl Iterator<Item = &'a Catalog>) -> Self {
        let (mut seen, mut numbers) = (FxHashMap::<_, u32>::default(), FxHashMap::default());
        let mut worlds = Self::default();
        for (file, catalog) in catalogs.enumerate() {
            let job = catalog.recording.job.as_deref();
            for (&process, &membership) in &catalog.memberships {
                let times = seen.entry((job, membership)).or_default();
                *times += 1;
                let next = numbers.len() as u32;
                let number = *numbers.entry((job, membership.size, *times)).or_insert(next);
                worlds.0.insert((file, process), number);
            }
        }
        worlds
    }

    /// `file` counts the catalogs.
    pub fn of(&self, file: usize, process: ProcessId) -> Option<u32> {
        self.0.get(&(file, process)).copied()
    }
}
