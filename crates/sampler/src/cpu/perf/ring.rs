//! One CPU's ring, which the kernel writes and this process reads.
//!
//! A page of `perf_event_mmap_page` comes first, and then the data. The kernel advances
//! `data_head`, and never writes between `data_tail` and there.

use std::fs::File;
use std::mem::offset_of;
use std::num::NonZero;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU64, Ordering};
use std::{io, slice};

use linux_perf_event_reader::{RawData, RecordType};
use nix::sys::mman::{MapFlags, ProtFlags, mmap, munmap};
use perf_event_open_sys::bindings::perf_event_mmap_page;

use super::sizes;

const HEADER: usize = 8;
/// Enough for any record but a sample, or a mapping with a very long path.
const SMALL_RECORD: usize = 1024;

pub struct Ring {
    pub owner: File,
    base: NonNull<u8>,
    page: usize,
    size: usize,
}

// SAFETY: the mapping belongs to this value alone, and to no thread.
unsafe impl Send for Ring {}

impl Ring {
    /// `size` is a power of two, and whole pages.
    pub fn map(owner: File, size: usize) -> io::Result<Self> {
        let page = sizes::page();
        let length = NonZero::new(page + size).ok_or(io::ErrorKind::InvalidInput)?;
        let access = ProtFlags::PROT_READ | ProtFlags::PROT_WRITE;
        // SAFETY: the kernel chooses the address, so nothing is replaced.
        let base = unsafe { mmap(None, length, access, MapFlags::MAP_SHARED, &owner, 0) }?;
        Ok(Self { owner, base: base.cast(), page, size })
    }

    /// Visits each record's type, flags and body. Returns whether the ring became so full that
    /// small records may have been lost as well as samples.
    pub fn drain(&mut self, mut visit: impl FnMut(RecordType, u16, RawData)) -> bool {
        let head = self.counter(offset_of!(perf_event_mmap_page, data_head));
        let tail = self.counter(offset_of!(perf_event_mmap_page, data_tail));
        let (start, end) = (tail.load(Ordering::Relaxed), head.load(Ordering::Acquire));
        if start == end {
            return false;
        }
        let offset = start as usize % self.size;
        let length = ((end - start) as usize).min(self.size);
        let before_wrap = length.min(self.size - offset);
        // SAFETY: both pieces lie in the data, and the kernel leaves them alone until the tail moves.
        let mut records = unsafe {
            let data = self.base.as_ptr().add(self.page);
            let first = slice::from_raw_parts(data.add(offset), before_wrap);
            RawData::Split(first, slice::from_raw_parts(data, length - before_wrap))
        };
        let mut header = [0; HEADER];
        while records.read_exact(&mut header).is_ok() {
            let [a, b, c, d, e, f, g, h] = header;
            let size = usize::from(u16::from_le_bytes([g, h])).saturating_sub(HEADER);
            let Ok(body) = records.split_off_prefix(size) else { break };
            visit(RecordType(u32::from_le_bytes([a, b, c, d])), u16::from_le_bytes([e, f]), body);
        }
        tail.store(end, Ordering::SeqCst);
        (head.load(Ordering::SeqCst) - start) as usize > self.size - SMALL_RECORD
    }

    fn counter(&self, offset: usize) -> &AtomicU64 {
        // SAFETY: the offset is that of an aligned `u64` in the first page, which lives as long as
        // `self` and which the kernel accesses atomically.
        unsafe { AtomicU64::from_ptr(self.base.as_ptr().add(offset).cast()) }
    }
}

impl Drop for Ring {
    fn drop(&mut self) {
        // SAFETY: this is the mapping made in `map`, and no borrow of it outlives `self`.
        let _ = unsafe { munmap(self.base.cast(), self.page + self.size) };
    }
}
