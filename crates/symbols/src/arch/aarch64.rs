//! aarch64, by the AAPCS64.

use gimli::{AArch64, Register, Vendor};
use object::elf::{EM_AARCH64, Machine};

pub const MACHINE: Machine = EM_AARCH64;
pub const VENDOR: Vendor = Vendor::AArch64;

pub const PC: Register = AArch64::PC;
pub const SP: Register = AArch64::SP;
pub const FP: Register = AArch64::X29;
/// LLVM's base pointer, in functions that realign the stack.
pub const BASE: Register = AArch64::X19;
/// Holds the return address until the function saves it.
pub const LINK: Option<Register> = Some(AArch64::X30);

/// Pointer authentication signs a return address in the bits above these.
pub const ADDRESS_MASK: u64 = (1 << 48) - 1;
/// The saved frame pointer and return address may lie anywhere in a frame; GCC puts them lowest.
pub const FRAME_RECORD_ENDS_FRAME: bool = false;
