//! The header word, and the records that pack their fields: pushes, pops, names and arguments.

use super::{Form, Slot, Stack, TEXT_BYTES};
use crate::Ticks;

const MAX_WORDS: usize = 2 + TEXT_BYTES / 8;
const KIND_AND_LENGTH: u64 = (1 << 20) - 1;
/// The bits of a depth that a push or pop carries.
pub const DEPTH_MASK: u32 = (1 << 24) - 1;

pub(super) const PUSH: u8 = 1;
pub(super) const POP: u8 = 2;
pub(super) const NAME: u8 = 3;
pub(super) const ARGUMENT: u8 = 15;

#[inline(always)]
pub(super) fn header(kind: u8, words: usize) -> u64 {
    u64::from(kind) | (words as u64) << 8
}

#[inline(always)]
pub(super) fn packed_header(kind: u8, slot: Slot, stack: Stack, depth: u32) -> u64 {
    let depth = u64::from(depth & DEPTH_MASK);
    header(kind, 2) | (slot.index() as u64) << 20 | u64::from(stack.0) << 32 | depth << 40
}

#[inline(always)]
pub(super) fn argument_header(key: Slot, form: Form) -> u64 {
    header(ARGUMENT, 3) | (key.index() as u64) << 20 | (form as u64) << 32
}

/// A push or a pop, for a reader that cannot afford to make a [`Record`] of each.
#[derive(Clone, Copy)]
pub struct Packed(pub [u64; 2]);

impl Packed {
    #[inline(always)]
    pub fn is_push(self) -> bool {
        self.0[0] & KIND_AND_LENGTH == header(PUSH, 2)
    }

    #[inline(always)]
    pub fn is_pop(self) -> bool {
        self.0[0] & KIND_AND_LENGTH == header(POP, 2)
    }

    /// Whether this is the pop that matches `push`.
    #[inline(always)]
    pub fn closes(self, push: Self) -> bool {
        self.is_pop() && self.0[0] >> 32 == push.0[0] >> 32
    }

    #[inline(always)]
    pub fn name(self) -> Slot {
        Slot::new((self.0[0] >> 20) as usize)
    }

    #[inline(always)]
    pub fn stack(self) -> Stack {
        Stack((self.0[0] >> 32) as u8)
    }

    #[inline(always)]
    pub fn depth(self) -> u32 {
        (self.0[0] >> 40) as u32
    }

    #[inline(always)]
    pub fn time(self) -> Ticks {
        Ticks(self.0[1])
    }
}

/// Text beyond [`TEXT_BYTES`] is left out: the caller splits it.
pub(super) fn encode_name<R>(
    slot: Slot,
    offset: u32,
    last: bool,
    text: &[u8],
    write: impl FnOnce(&[u64]) -> R,
) -> R {
    let text = &text[..text.len().min(TEXT_BYTES)];
    let length = 2 + text.len().div_ceil(8);
    let mut words = [0; MAX_WORDS];
    words[0] = header(NAME, length) | (slot.index() as u64) << 20 | u64::from(last) << 32;
    words[1] = u64::from(offset) | (text.len() as u64) << 32;
    // Shifts instead of `memcpy`, which ThreadSanitizer would watch without seeing our atomics.
    for (word, bytes) in words[2..].iter_mut().zip(text.chunks(8)) {
        *word = bytes.iter().rfold(0u64, |word, &byte| word << 8 | u64::from(byte)).to_le();
    }
    write(&words[..length])
}

pub(super) fn as_bytes(words: &[u64]) -> &[u8] {
    // SAFETY: the same memory, which has no padding, as a type that any bits and address suit.
    unsafe { std::slice::from_raw_parts(words.as_ptr().cast(), size_of_val(words)) }
}
