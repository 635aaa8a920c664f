//! Ranges and marks that the program makes itself. The two vendors' APIs share what is here.

mod nvtx;
mod nvtx_attributes;
mod registry;
pub mod roctx;

use crate::names::Name;
use crate::pause::Marker;
use crate::session;
use crate::thread::{self, Thread};
use spanwise_wire::record::{Record, STACKS, Stack};
use std::ffi::c_int;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Set in the id of a range whose start was not recorded, so that its stop is no surprise.
const UNRECORDED: u64 = 1 << 62;

/// The last two stacks, which NVTX's domains stop short of.
pub const KOKKOS_REGIONS: Stack = Stack((STACKS - 2) as u8);
pub const KOKKOS_WORK: Stack = Stack((STACKS - 1) as u8);

/// An id for a range that any thread may stop.
pub fn new_range_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Relaxed)
}

/// `describe` writes the prefix records. Returns the depth, from zero.
#[inline(always)]
fn push(marker: Marker, stack: Stack, name: Name, describe: impl FnOnce(&mut Thread)) -> c_int {
    let depth = thread::with(
        #[inline(always)]
        |thread| {
            if !marker.is_recorded() {
                return thread.push_unrecorded(stack);
            }
            describe(thread);
            thread.push(stack, name)
        },
    );
    depth.map_or(0, |depth| depth as c_int)
}

/// Returns the depth of the closed range, or a negative number if none was open.
#[inline(always)]
fn pop(stack: Stack) -> c_int {
    let depth = thread::with(
        #[inline(always)]
        |thread| thread.pop(stack),
    );
    depth.flatten().map_or(-1, |depth| depth as c_int)
}

fn mark(marker: Marker, name: Name, describe: impl FnOnce(&mut Thread)) {
    record(marker, name, describe, |name| Record::Mark { name, time: session::now() });
}

fn start(marker: Marker, name: Name, describe: impl FnOnce(&mut Thread)) -> u64 {
    let id = new_range_id();
    let recorded =
        record(marker, name, describe, |name| Record::Start { name, id, time: session::now() });
    if recorded { id } else { id | UNRECORDED }
}

fn stop(id: u64) {
    if id & UNRECORDED == 0 {
        thread::with(|thread| thread.write(Record::Stop { id, time: session::now() }));
    }
}

fn name_thread(tid: u32, name: Name) {
    thread::with(|thread| {
        thread.write_named(name, |name| Record::ThreadName { tid, name, chosen: true })
    });
}

fn record(
    marker: Marker,
    name: Name,
    describe: impl FnOnce(&mut Thread),
    record: impl FnOnce(spanwise_wire::record::Slot) -> Record<'static>,
) -> bool {
    let write = |thread: &mut Thread| {
        describe(thread);
        thread.event(name, record)
    };
    marker.is_recorded() && thread::with(write) == Some(true)
}
