//! The frame of a trace file: a preamble, then blocks, with nothing at the end.
//!
//! ```text
//! file    | "SPANWISE" | version u32 | block | block | ...
//! block   | header, 80 bytes | payload: one zstd frame |
//!
//! header   0  sync marker        8    32  latest end         u64
//!          8  kind             u32    40  written at         u64
//!         12  stored bytes     u32    48  back to checkpoint u64
//!         16  raw bytes        u32    56  back to definitions u64
//!         20  events           u32    64  lowest, highest track u32 u32
//!         24  earliest start   u64    72  CRC-32 of the stored payload, then of bytes 0-75
//! ```
//!
//! Numbers are little-endian. A block needs no other to be decoded, and a reader that meets damage
//! looks for the next sync marker, so the worst that a bad byte costs is its own block.
//!
//! `written at` never falls, and no event so far ends after it: a reader finds a time by bisection.
//! From there the two distances lead back to the segment's checkpoint and along the chain of all
//! earlier definitions, without touching any events.

use crate::{Nanos, TrackId};

pub const MAGIC: &[u8; 8] = b"SPANWISE";
pub const PREAMBLE_BYTES: u64 = 12;
pub const SYNC: &[u8; 8] = b"\xf5\x1aSPWB\x0d\xa7";
pub const HEADER_BYTES: usize = 80;
/// What a reader will allocate for one block.
pub const MAX_RAW_BYTES: usize = 256 << 20;
pub const MAX_EVENTS: usize = 1 << 21;

/// The kinds of block. A reader skips any other.
pub mod kind {
    pub const DEFINITIONS: u32 = 1;
    pub const EVENTS: u32 = 2;
    pub const CHECKPOINT: u32 = 3;
    /// The state of the analysis after all earlier blocks. It is only a cache.
    pub const SUMMARY: u32 = 4;
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Header {
    pub kind: u32,
    pub stored_bytes: u32,
    pub raw_bytes: u32,
    pub contents: Contents,
    pub written_at: Nanos,
    /// Bytes from the start of the latest earlier block of that kind to this one's; zero if none.
    pub back_to_checkpoint: u64,
    pub back_to_definitions: u64,
    pub payload_crc: u32,
}

/// The events in a block. All zero if it has none.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Contents {
    pub events: u32,
    pub earliest_start: Nanos,
    pub latest_end: Nanos,
    pub lowest_track: TrackId,
    pub highest_track: TrackId,
}

impl Header {
    pub fn encode(&self) -> Vec<u8> {
        let Contents { events, earliest_start, latest_end, lowest_track, highest_track } =
            self.contents;
        let mut bytes = SYNC.to_vec();
        bytes.extend(
            [self.kind, self.stored_bytes, self.raw_bytes, events]
                .map(u32::to_le_bytes)
                .as_flattened(),
        );
        let wide = [
            earliest_start,
            latest_end,
            self.written_at,
            self.back_to_checkpoint,
            self.back_to_definitions,
        ];
        bytes.extend(wide.map(u64::to_le_bytes).as_flattened());
        bytes.extend(
            [lowest_track.0, highest_track.0, self.payload_crc]
                .map(u32::to_le_bytes)
                .as_flattened(),
        );
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        debug_assert_eq!(bytes.len(), HEADER_BYTES);
        bytes
    }

    pub fn decode(bytes: &[u8; HEADER_BYTES]) -> Option<Self> {
        let narrow = |at: usize| Some(u32::from_le_bytes(*bytes[at..].first_chunk()?));
        let wide = |at: usize| Some(u64::from_le_bytes(*bytes[at..].first_chunk()?));
        if !bytes.starts_with(SYNC) || crc32fast::hash(&bytes[..76]) != narrow(76)? {
            return None;
        }
        Some(Self {
            kind: narrow(8)?,
            stored_bytes: narrow(12)?,
            raw_bytes: narrow(16)?,
            contents: Contents {
                events: narrow(20)?,
                earliest_start: wide(24)?,
                latest_end: wide(32)?,
                lowest_track: TrackId(narrow(64)?),
                highest_track: TrackId(narrow(68)?),
            },
            written_at: wide(40)?,
            back_to_checkpoint: wide(48)?,
            back_to_definitions: wide(56)?,
            payload_crc: narrow(72)?,
        })
    }
}
