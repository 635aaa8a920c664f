//! x86-64, by the System V ABI.

use gimli::{Register, Vendor, X86_64};
use object::elf::{EM_X86_64, Machine};

use super::Call;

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

/// How far above the stack pointer a function keeps its frame pointer, going by its code.
/// `None` if that varies, as with `alloca`.
pub fn frame_pointer_height(code: &[u8], saved_bytes: u64) -> Option<u64> {
    const MOV_RBP_RSP: [u8; 3] = [0x48, 0x89, 0xe5];
    /// Compilers put other work between the instructions of a prologue.
    const REACH: usize = 64;
    // `sub rsp, REGISTER`, or `mov rsp, REGISTER` other than an epilogue's from the frame pointer.
    let varies = |bytes: &[u8]| match *bytes {
        [0x48, 0x89, 0xec] => false,
        [0x48 | 0x4c, 0x29 | 0x89, operands] => operands & 0xc7 == 0xc4,
        _ => false,
    };
    if code.windows(3).any(varies) {
        return None;
    }
    let start = code.windows(3).position(|bytes| bytes == MOV_RBP_RSP)?;
    let mut reserved = 0;
    for at in start..code.len().min(start + REACH) {
        let size = match code[at..] {
            // `sub rsp, N`, in two widths, and `add rsp, -128`.
            [0x48, 0x83, 0xec, size, ..] | [0x48, 0x83, 0xc4, size @ 0x80, ..] => size.into(),
            [0x48, 0x81, 0xec, a, b, c, d, ..] => u32::from_le_bytes([a, b, c, d]),
            _ => continue,
        };
        reserved += u64::from(size);
        // Protection against stack clashes reserves a page at a time.
        if size != 4096 {
            break;
        }
    }
    saved_bytes.checked_sub(16)?.checked_add(reserved)
}

pub fn call_ending(code: [u8; 8]) -> Option<Call> {
    if let [.., 0xe8, a, b, c, d] = code {
        return Some(Call::Direct(i32::from_le_bytes([a, b, c, d]).into()));
    }
    let is_indirect = |length: usize| code[8 - length] == 0xff && code[9 - length] & 0x38 == 0x10;
    [2, 3, 4, 6, 7].into_iter().any(is_indirect).then_some(Call::Indirect)
}
