//! The functions that take the place of the library's.
//!
//! An error handler may throw a C++ exception through them. The agent's own copy of the unwinder
//! could not run a clean-up for it, so nothing here needs one while the library has control.

use super::call::{Call, WORDS};
use super::library::Library;
use super::visit::Visit;
use crate::guest;
use crate::loader::{Object, rebind, set_symbol};
use std::cell::Cell;
use std::ffi::c_int;
use std::mem::ManuallyDrop;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

/// As many words as the longest call takes. To pass on more than a function has is harmless.
#[rustfmt::skip]
type Stub = unsafe extern "C-unwind" fn(u64, u64, u64, u64, u64, u64, u64, u64, u64, u64, u64, u64) -> c_int;

const ROW: usize = 16;

macro_rules! stubs {
    ($($row:literal)*) => { &[$(stubs!(@$row: 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15)),*] };
    (@$row:literal: $($column:literal)*) => { [$(stub::<{ $row * ROW + $column }>),*] };
}

/// One for each name of each function.
const STUBS: &[[Stub; ROW]] =
    stubs!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27);

static LIBRARY: AtomicPtr<Library> = AtomicPtr::new(std::ptr::null_mut());

thread_local! {
    /// The hash of the name of the innermost call in progress, if that may call its twin.
    static OUTER: Cell<u64> = const { Cell::new(0) };
}

/// Returns false if some memory could not be written.
pub fn stand_in(object: &Object, library: Library) -> bool {
    let library = &*Box::leak(Box::new(library));
    LIBRARY.store((&raw const *library).cast_mut(), Release);
    let mut done = library.functions.len() <= STUBS.len() * ROW;
    let mut moves = Vec::new();
    for (function, &stub) in library.functions.iter().zip(STUBS.as_flattened()) {
        done &= set_symbol(object, &function.symbol, (stub as usize).wrapping_sub(object.base));
        moves.push((function.address, stub as usize));
    }
    moves.dedup_by_key(|&mut (address, _)| address);
    // Every object: one that was built against another MPI of the family needs it by another name.
    let users = Object::all().into_iter().filter(|user| user.base != object.base);
    users.fold(done, |done, user| rebind(&user, &moves) && done)
}

/// # Safety
/// The arguments are those of the function that it stands in for.
#[rustfmt::skip]
#[allow(clippy::too_many_arguments)]
unsafe extern "C-unwind" fn stub<const INDEX: usize>(
    a: u64, b: u64, c: u64, d: u64, e: u64, f: u64, g: u64, h: u64, i: u64, j: u64, k: u64, l: u64,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { pass_on(INDEX, [a, b, c, d, e, f, g, h, i, j, k, l]) }
}

/// # Safety
/// `stand_in` gave out the stub of that index, and the words are its function's arguments.
#[inline(never)]
unsafe fn pass_on(index: usize, words: [u64; WORDS]) -> c_int {
    // SAFETY: the library is stored before any stub is given out, and is never freed.
    let library = unsafe { &*LIBRARY.load(Acquire) };
    let function = &library.functions[index];
    let name = function.plan.name.hash;
    let outer = OUTER.replace(if function.may_call_twin { name } else { 0 });
    let is_repeat = outer == name && !function.may_call_twin;
    // SAFETY: the caller's promise.
    let mut visit = ManuallyDrop::new(Visit::new(unsafe { Call::new(library, function, words) }));
    if !is_repeat {
        guest::contain(|| visit.enter());
    }
    let [a, b, c, d, e, f, g, h, i, j, k, l] = visit.call.words();
    // SAFETY: the caller's promise. `enter` may have put a status in, which lasts as `visit` does.
    let error = unsafe {
        std::mem::transmute::<usize, Stub>(function.address)(a, b, c, d, e, f, g, h, i, j, k, l)
    };
    if !is_repeat {
        guest::contain(|| visit.leave(error));
    }
    OUTER.set(outer);
    drop(ManuallyDrop::into_inner(visit));
    error
}
