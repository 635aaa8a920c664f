//! Reads a vendor's structure by offset, since its type differs from one release to the next.

use crate::names::Name;

#[derive(Clone, Copy)]
pub struct Fields<'a>(pub &'a [u8]);

impl<'a> Fields<'a> {
    /// # Safety
    /// `structure` is null, or begins with its own size in a word and lasts for `'a`.
    pub unsafe fn sized(structure: *const u8) -> Self {
        // SAFETY: the caller's promise.
        Self(unsafe {
            structure
                .cast::<usize>()
                .as_ref()
                .map_or(&[], |&size| std::slice::from_raw_parts(structure, size))
        })
    }

    pub fn from(self, offset: usize) -> Self {
        Self(self.0.get(offset..).unwrap_or_default())
    }

    pub fn bytes<const N: usize>(self, offset: usize) -> Option<[u8; N]> {
        self.0.get(offset..)?.first_chunk().copied()
    }

    pub fn u8(self, offset: usize) -> Option<u8> {
        self.bytes(offset).map(u8::from_ne_bytes)
    }

    pub fn u32(self, offset: usize) -> Option<u32> {
        self.bytes(offset).map(u32::from_ne_bytes)
    }

    pub fn u64(self, offset: usize) -> Option<u64> {
        self.bytes(offset).map(u64::from_ne_bytes)
    }

    pub fn extent(self, offset: usize) -> Option<[u32; 3]> {
        Some([self.u32(offset)?, self.u32(offset + 4)?, self.u32(offset + 8)?])
    }

    /// # Safety
    /// The field is a pointer to a string, or null.
    pub unsafe fn name(self, offset: usize) -> Option<Name<'a>> {
        // SAFETY: the caller's promise.
        Some(unsafe { Name::from_c(self.u64(offset)? as *const _) })
    }
}
