//! aarch64, by the AAPCS64.

use gimli::{AArch64, Register, Vendor};
use object::elf::{EM_AARCH64, Machine};

use super::Call;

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

/// How far above the stack pointer a function keeps its frame pointer. Rules here use that register
/// only in frames of varying size, for which the code does not tell.
pub fn frame_pointer_height(_code: &[u8], _saved_bytes: u64) -> Option<u64> {
    None
}

pub fn call_ending(code: [u8; 8]) -> Option<Call> {
    let instruction = (u64::from_le_bytes(code) >> 32) as u32;
    let is_bl = instruction >> 26 == 0b10_0101;
    let is_blr = instruction & 0xffff_fc1f == 0xd63f_0000;
    let distance = i64::from((instruction << 6) as i32 >> 4) - 4;
    if is_bl { Some(Call::Direct(distance)) } else { is_blr.then_some(Call::Indirect) }
}
