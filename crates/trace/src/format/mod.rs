//! The bytes of a trace file. Decoders take bytes, and answer `None` to any that make no sense.

pub mod block;
mod code;
pub mod definitions;
pub mod events;
pub mod varint;

/// A reader refuses files of a higher version.
pub const FORMAT_VERSION: u32 = 1;
