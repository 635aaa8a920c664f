//! Copies records into the other tool's buffers, with their times on its clock.
//!
//! One of its buffers is held for as long as it wants anything: PyTorch's profiler does not even
//! flush if it has lent none.

use super::activity;
use crate::cuda::cupti::{Clock, Completed, Cupti, Requested};
use crate::cuda::records::kind;
use crate::fields::Fields;
use crate::session;
use std::ffi::c_void;
use std::mem::transmute;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

static REQUESTED: AtomicUsize = AtomicUsize::new(0);
static COMPLETED: AtomicUsize = AtomicUsize::new(0);
static CLOCK: AtomicUsize = AtomicUsize::new(0);
static STATE: Mutex<State> = Mutex::new(State { held: None, origin: None });

struct State {
    held: Option<Buffer>,
    /// The first reading of both clocks, and which clock theirs was.
    origin: Option<(Reading, usize)>,
}

struct Buffer {
    address: usize,
    size: usize,
    used: usize,
}

#[derive(Clone, Copy)]
struct Reading {
    ours: u64,
    theirs: u64,
}

/// Where a kind's records have times. Any kind that is not listed keeps the agent's.
fn time_offsets(kind: u32) -> &'static [usize] {
    const KERNEL: u32 = 3;
    const MARKER: u32 = 12;
    const OVERHEAD: u32 = 17;
    const MEMORY_POOL: u32 = 50;
    match kind {
        KERNEL | kind::CONCURRENT_KERNEL => &[16, 24, 32, 120, 128],
        kind::MEMCPY | kind::MEMSET | kind::PEER_MEMCPY => &[16, 24],
        kind::DRIVER | kind::RUNTIME | kind::SYNCHRONIZATION | kind::GRAPH_TRACE => &[8, 16],
        MARKER => &[8],
        OVERHEAD => &[24, 32],
        kind::MEMORY => &[32],
        kind::CUDA_EVENT => &[40],
        MEMORY_POOL => &[56],
        _ => &[],
    }
}

pub fn set_callbacks((requested, completed): (Requested, Completed)) {
    REQUESTED.store(requested as usize, SeqCst);
    COMPLETED.store(completed as usize, SeqCst);
}

pub fn has_callbacks() -> bool {
    COMPLETED.load(SeqCst) != 0
}

pub fn set_clock(clock: Option<Clock>) {
    CLOCK.store(clock.map_or(0, |clock| clock as usize), SeqCst);
}

/// Unless the tool has its own, CUPTI's clock is the time of day.
pub fn their_time() -> u64 {
    // SAFETY: the word is zero or a clock.
    let clock = unsafe { transmute::<usize, Option<Clock>>(CLOCK.load(SeqCst)) };
    clock.map_or_else(
        || SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64,
        |clock| clock(),
    )
}

/// The tool may hold a lock that its callbacks take, so this does not wait for a delivery.
pub fn hold_a_buffer() {
    if let Ok(mut state) = STATE.try_lock() {
        state.origin();
        state.buffer();
    }
}

pub fn deliver() {
    state().deliver();
}

/// # Safety
/// The buffer is one that the tool gave CUPTI, and these are CUPTI's words about it.
pub unsafe fn give_back(
    context: *mut c_void,
    stream: u32,
    buffer: *mut u8,
    size: usize,
    valid: usize,
) {
    // SAFETY: the word is zero or the tool's callback, and the caller's promise covers the call.
    unsafe {
        if let Some(completed) = transmute::<usize, Option<Completed>>(COMPLETED.load(SeqCst)) {
            completed(context, stream, buffer, size, valid);
        }
    }
}

pub fn copy_records(cupti: &Cupti, buffer: &[u8]) {
    if !has_callbacks() {
        return;
    }
    let mut state = state();
    let (origin, now) = (state.origin(), Reading::now());
    let mut records = cupti.records(buffer).peekable();
    while let Some(rest) = records.next() {
        let record =
            &rest[..rest.len().saturating_sub(records.peek().map_or(0, |next| next.len()))];
        let fields = Fields(record);
        let kind = fields.u32(0).unwrap_or(0);
        let start = time_offsets(kind).first().and_then(|&offset| fields.u64(offset));
        if !activity::is_owed(kind, start) {
            continue;
        }
        let Some(copy) = state.append(record) else { return };
        for &offset in time_offsets(kind) {
            if let Some(time @ 1..) = fields.u64(offset) {
                copy[offset..offset + 8].copy_from_slice(&now.convert(time, origin).to_ne_bytes());
            }
        }
    }
}

fn state() -> MutexGuard<'static, State> {
    STATE.lock().unwrap_or_else(PoisonError::into_inner)
}

impl State {
    fn origin(&mut self) -> Reading {
        let clock = CLOCK.load(SeqCst);
        self.origin.take_if(|(_, of)| *of != clock);
        self.origin.get_or_insert_with(|| (Reading::now(), clock)).0
    }

    fn buffer(&mut self) -> Option<&mut Buffer> {
        if self.held.is_none() {
            let (mut address, mut size, mut max_records) = (std::ptr::null_mut(), 0, 0);
            // SAFETY: the word is zero or the tool's callback, and the pointers are to locals.
            unsafe {
                transmute::<usize, Option<Requested>>(REQUESTED.load(SeqCst))?(
                    &mut address,
                    &mut size,
                    &mut max_records,
                )
            };
            self.held =
                (!address.is_null()).then_some(Buffer { address: address as usize, size, used: 0 });
        }
        self.held.as_mut()
    }

    fn append(&mut self, record: &[u8]) -> Option<&mut [u8]> {
        let padded = record.len().next_multiple_of(8);
        if self.held.as_ref().is_some_and(|held| held.used + padded > held.size) {
            self.deliver();
        }
        let buffer = self.buffer().filter(|buffer| buffer.used + padded <= buffer.size)?;
        // SAFETY: the tool lent the buffer, and this part lies inside it.
        let copy = unsafe {
            std::slice::from_raw_parts_mut((buffer.address + buffer.used) as *mut u8, record.len())
        };
        copy.copy_from_slice(record);
        buffer.used += padded;
        Some(copy)
    }

    fn deliver(&mut self) {
        if let Some(Buffer { address, size, used }) = self.held.take() {
            // SAFETY: the tool lent the buffer, and it now holds that many bytes of records.
            unsafe { give_back(std::ptr::null_mut(), 0, address as *mut u8, size, used) };
        }
    }
}

impl Reading {
    /// The closest of a few, since the thread may be interrupted between the clocks.
    fn now() -> Self {
        let attempt = |_| {
            let (before, theirs, after) = (session::now().0, their_time(), session::now().0);
            (after.wrapping_sub(before), Self { ours: before.midpoint(after), theirs })
        };
        let attempts: [_; 4] = std::array::from_fn(attempt);
        attempts.into_iter().min_by_key(|&(spread, _)| spread).unwrap_or(attempts[0]).1
    }

    /// Along the line through this reading and `origin`.
    fn convert(self, time: u64, origin: Self) -> u64 {
        let since = |later: u64, earlier: u64| i128::from(later) - i128::from(earlier);
        let offset = since(time, self.ours).saturating_mul(since(self.theirs, origin.theirs))
            / since(self.ours, origin.ours).max(1);
        (i128::from(self.theirs) + offset) as u64
    }
}
