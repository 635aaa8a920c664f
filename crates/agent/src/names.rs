//! Names, and each thread's memory of those that it has sent.
//!
//! Programs reuse one buffer for many names, so a name is known by its content: by a 64-bit hash,
//! which spares the agent from storing any text. A name that drops out of the cache is simply sent
//! again, so there is no cap on names.

use spanwise_wire::record::{SLOTS, Slot};
use std::ffi::{CStr, c_char};

#[derive(Clone, Copy)]
pub struct Name<'a> {
    pub text: &'a [u8],
    /// Never zero.
    pub hash: u64,
}

impl<'a> Name<'a> {
    #[inline(always)]
    pub fn new(text: &'a [u8]) -> Self {
        Self { text, hash: hash(text) | 1 << 63 }
    }

    /// # Safety
    /// `text` is null, which is the empty name, or a string that lasts for `'a`.
    #[inline(always)]
    pub unsafe fn from_c(text: *const c_char) -> Self {
        // SAFETY: the caller's promise.
        Self::new(if text.is_null() { b"" } else { unsafe { CStr::from_ptr(text) }.to_bytes() })
    }
}

/// Two slots for each hash, so that two busy names never keep evicting each other.
/// Zero bytes are an empty cache.
pub struct NameCache {
    hashes: [u64; SLOTS],
    evictions: usize,
}

impl NameCache {
    #[inline(always)]
    pub fn find(&self, name: Name) -> Option<Slot> {
        let pair = (name.hash as usize % SLOTS) & !1;
        // No branch on which of the two it is: with many names, that would be a guess.
        let slot = pair | usize::from(self.hashes[pair | 1] == name.hash);
        (self.hashes[slot] == name.hash).then(|| Slot::new(slot))
    }

    /// Empties a slot in which `find` will look for the name.
    pub fn make_room(&mut self, name: Name) -> Slot {
        let pair = (name.hash as usize % SLOTS) & !1;
        let empty = [pair, pair | 1].into_iter().find(|&slot| self.hashes[slot] == 0);
        let slot = empty.unwrap_or_else(|| {
            self.evictions = self.evictions.wrapping_add(1);
            pair | self.evictions & 1
        });
        self.hashes[slot] = 0;
        Slot::new(slot)
    }

    pub fn insert(&mut self, slot: Slot, name: Name) {
        self.hashes[slot.index()] = name.hash;
    }

    pub fn clear(&mut self) {
        self.hashes.fill(0);
    }
}

/// Multiplies, and folds the two halves of the product together.
#[inline(always)]
pub fn mix(a: u64, b: u64) -> u64 {
    // Digits of pi, so that words of text never make a factor zero.
    let product = u128::from(a ^ 0xa409_3822_299f_31d0) * u128::from(b ^ 0xc0ac_29b7_c97c_50dd);
    product as u64 ^ (product >> 64) as u64
}

#[inline(always)]
fn hash(text: &[u8]) -> u64 {
    let (mut state, mut rest) = (0, text);
    while let Some((block, after @ [_, ..])) = rest.split_first_chunk::<16>() {
        let block = u128::from_ne_bytes(*block);
        (state, rest) = (mix(block as u64, (block >> 64) as u64 ^ state), after);
    }
    // The two reads overlap, so that together they cover the last 1 to 16 bytes.
    let (first, last) = if let (Some(first), Some(last)) = (rest.first_chunk(), rest.last_chunk()) {
        (u64::from_ne_bytes(*first), u64::from_ne_bytes(*last))
    } else if let (Some(first), Some(last)) = (rest.first_chunk(), rest.last_chunk()) {
        (u32::from_ne_bytes(*first).into(), u32::from_ne_bytes(*last).into())
    } else {
        (rest.iter().fold(0, |word, &byte| word << 8 | u64::from(byte)), 0)
    };
    mix(mix(first, last ^ state), text.len() as u64)
}
