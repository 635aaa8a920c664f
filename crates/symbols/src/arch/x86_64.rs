//! x86-64, by the System V ABI.

use gimli::{Register, Vendor, X86_64};
use object::elf::{EM_X86_64, Machine};

pub const MACHINE: Machine = EM_X86_64;
pub const VENDOR: Vendor = Vendor::Default;

pub const PC: Register = X86_64::RA;
pub const SP: Register = X86_64::RSP;
pub const FP: Register = X86_64::RBP;
/// The loader's lazy-binding stub realigns the stack, and finds its frame through this.
pub const BASE: Register = X86_64::RBX;
/// A call pushes its return address, so no register holds it.
pub const LINK: Option<Register> = None;

/// The bits of a return address that are the address.
pub const ADDRESS_MASK: u64 = u64::MAX;
/// Whether the caller's stack begins just above the saved frame pointer and return address.
pub const FRAME_RECORD_ENDS_FRAME: bool = true;
