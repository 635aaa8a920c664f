//! Steps from a frame to its caller by DWARF call frame information.
//!
//! This uses gimli directly. framehop wants each section as one slice, which means mapping the
//! file or reading all of it; and it cannot read memory in the expressions that describe signal
//! frames and realigned stacks.

mod cursor;
pub mod frame_pointer;
mod rule;
mod tables;

pub use cursor::{Cursor, Registers};
pub use rule::Rule;
pub use tables::Tables;
