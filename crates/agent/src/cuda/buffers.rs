//! The buffers that CUPTI fills with records. They are reused, so memory stays flat.

use super::{TRACER, records, sharing};
use crate::{guest, session, thread};
use spanwise_wire::Ticks;
use spanwise_wire::record::Fault;
use std::ffi::c_void;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

const BUFFER_BYTES: usize = 512 << 10;
/// After a burst, the buffers beyond this many go back to the system.
const MAX_SPARE: usize = 32;

struct Buffers {
    /// The addresses of zeroed buffers.
    spare: Vec<usize>,
    /// Those that CUPTI has, and since when.
    lent: Vec<(usize, Ticks)>,
}

static BUFFERS: Mutex<Buffers> = Mutex::new(Buffers { spare: Vec::new(), lent: Vec::new() });
static DELIVERED: AtomicU64 = AtomicU64::new(0);

fn buffers() -> MutexGuard<'static, Buffers> {
    BUFFERS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// How many buffers have been decoded.
pub fn delivered() -> u64 {
    DELIVERED.load(Relaxed)
}

/// Whether CUPTI has kept a buffer that it was given before this time.
pub fn any_lent_before(time: Ticks) -> bool {
    buffers().lent.iter().any(|&(_, since)| since < time)
}

/// CUPTI holds no record of a launch before this time.
pub fn watermark() -> Ticks {
    let now = session::now();
    buffers().lent.iter().map(|&(_, since)| since).min().unwrap_or(now)
}

/// # Safety
/// The pointers can be written through.
pub unsafe extern "C" fn requested(
    buffer: *mut *mut u8,
    size: *mut usize,
    max_records: *mut usize,
) {
    let address = guest::unnoticed(|| {
        let mut buffers = buffers();
        let address = buffers.spare.pop().or_else(allocate)?;
        buffers.lent.push((address, session::now()));
        Some(address)
    });
    // Given no buffer, CUPTI drops records and counts them.
    let (address, bytes) = address.flatten().map_or((0, 0), |address| (address, BUFFER_BYTES));
    // SAFETY: the caller's promise.
    unsafe { (*buffer, *size, *max_records) = (address as *mut u8, bytes, 0) };
}

/// # Safety
/// The first `valid` bytes of the buffer are CUPTI's records, and it has let go of them.
pub unsafe extern "C" fn completed(
    context: *mut c_void,
    stream: u32,
    buffer: *mut u8,
    size: usize,
    valid: usize,
) {
    guest::unnoticed(|| {
        let tracer = TRACER.get()?;
        // It may be the buffer of a tool that had CUPTI before us, with that tool's timestamps.
        if !buffers().lent.iter().any(|&(address, _)| address == buffer as usize) {
            // SAFETY: the caller's promise.
            unsafe { sharing::give_back(context, stream, buffer, size, valid) };
            return None;
        }
        // SAFETY: the caller's promise, and the buffer is one of ours.
        let bytes = unsafe { std::slice::from_raw_parts_mut(buffer, valid.min(BUFFER_BYTES)) };
        thread::with(|thread| {
            for record in tracer.cupti.records(bytes) {
                // SAFETY: the record is CUPTI's.
                unsafe { records::forward(record, tracer, thread) };
            }
            if let dropped @ 1.. = tracer.cupti.dropped_records() {
                thread.count(Fault::VendorDropped, dropped as u64);
            }
        });
        sharing::copy_records(&tracer.cupti, bytes);
        bytes.fill(0);
        recycle(buffer as usize);
        Some(DELIVERED.fetch_add(1, Relaxed))
    });
}

fn allocate() -> Option<usize> {
    // Populated at once, which is cheaper than a page fault in every fifteenth launch.
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_POPULATE;
    // SAFETY: a new mapping.
    let buffer = unsafe {
        libc::mmap(
            std::ptr::null_mut(),
            BUFFER_BYTES,
            libc::PROT_READ | libc::PROT_WRITE,
            flags,
            -1,
            0,
        )
    };
    (buffer != libc::MAP_FAILED).then_some(buffer as usize)
}

fn recycle(buffer: usize) {
    let mut buffers = buffers();
    buffers.lent.retain(|&(address, _)| address != buffer);
    if buffers.spare.len() < MAX_SPARE {
        return buffers.spare.push(buffer);
    }
    drop(buffers);
    // SAFETY: `allocate` mapped it, and neither CUPTI nor a list has it any more.
    unsafe { libc::munmap(buffer as *mut c_void, BUFFER_BYTES) };
}
