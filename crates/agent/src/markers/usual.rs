//! Pushes and pops in the usual case: a known name, room in the page, no trigger and no meters. With
//! all else behind one last call, they save few registers, which is much of what a paused range costs.

use super::Marker;
use crate::names::Name;
use crate::pause::{self, trigger};
use crate::thread::{Thread, bare};
use crate::{meters, session};
use spanwise_wire::Ticks;
use spanwise_wire::record::{Record, Stack};
use spanwise_wire::switch::OVER;
use std::ffi::{c_char, c_int};

/// Like [`super::push`].
///
/// # Safety
/// `name` is null or a string.
#[inline(always)]
pub unsafe fn push(marker: Marker, stack: Stack, name: *const c_char) -> c_int {
    #[cold]
    #[inline(never)]
    unsafe fn otherwise(marker: Marker, stack: Stack, name: *const c_char) -> c_int {
        // SAFETY: the caller's promise.
        super::push(marker, stack, unsafe { Name::from_c(name) }, |_| {})
    }
    let depth = bare::try_with(
        #[inline(always)]
        |thread: &mut Thread| {
            // SAFETY: the caller's promise.
            let name = unsafe { Name::from_c(name) };
            (marker.is_chosen() && !trigger::may_be_chosen(name)).then_some(())?;
            let (name, depth) = (thread.known_name(name)?, thread.depth(stack));
            let record = Record::Push { name, stack, depth, time: stamp()? };
            thread.append(record).then(|| thread.push_unrecorded(stack) as c_int)
        },
    );
    // SAFETY: the caller's promise.
    depth.unwrap_or_else(|| unsafe { otherwise(marker, stack, name) })
}

/// Like [`super::pop`].
#[inline(always)]
pub fn pop(stack: Stack) -> c_int {
    #[cold]
    #[inline(never)]
    fn otherwise(stack: Stack) -> c_int {
        super::pop(stack)
    }
    let depth = bare::try_with(
        #[inline(always)]
        |thread: &mut Thread| {
            let depth = thread.depth(stack).checked_sub(1)?;
            (thread.trigger.0 != depth + 1).then_some(())?;
            thread.append(Record::Pop { stack, depth, time: stamp()? }).then_some(())?;
            thread.pop_unrecorded(stack).map(|_| depth as c_int)
        },
    );
    depth.unwrap_or_else(|| otherwise(stack))
}

#[inline(always)]
fn stamp() -> Option<Ticks> {
    match pause::since() {
        Some(Ticks(OVER)) => None,
        None if meters::are_on() => None,
        None => session::counter(),
        since => since,
    }
}
