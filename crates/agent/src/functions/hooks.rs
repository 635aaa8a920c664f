//! What the stubs call.
//!
//! Hooks run in the middle of the program's code, with only the general registers and the lower
//! parts of the vector registers saved. So nothing here may call libc, but under `Vectors::keep`.
//!
//! A signal handler that interrupts a hook, or any other work of the agent, may call traced
//! functions itself. What its hooks see is queued, and recorded when that work is done. It may also
//! jump away for good. So signals wait under `Vectors::keep`, and all else leaves the thread's
//! state usable after every store.

use super::arch::{self, Vectors};
use super::frames::{DISCARDED, Event, Frames, Kind};
use super::plans::items;
use crate::outlet::count_interrupting;
use crate::thread::{self, bare};
use crate::{guest, pause, session};
use spanwise_wire::plan::{Function, Header, Hook};
use std::cell::{Cell, UnsafeCell};
use std::ffi::c_int;
use std::ptr::null;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicPtr, AtomicUsize, compiler_fence};

const MAX_QUEUED: usize = 1 << 14;
const PTHREAD_CANCEL_DEFERRED: c_int = 0;

unsafe extern "C" {
    fn pthread_setcanceltype(kind: c_int, previous: *mut c_int) -> c_int;
}

/// A thread's own variables. Only its signal handlers share them.
#[repr(C)]
pub struct Local {
    /// See [`Frames::lowest`]. It comes first, and it alone does not start at zero.
    lowest: AtomicUsize,
    /// A stack address of the hook that is running, or zero.
    working_at: AtomicUsize,
    memory: AtomicPtr<Memory>,
    queued: AtomicUsize,
    pub unwinder: super::unwinder::Local,
}

/// Mapped at a thread's first traced call, and touched only as far as it is used.
#[repr(C)]
struct Memory {
    replayed: Cell<usize>,
    /// Calls for which the queue had no room.
    lost: AtomicUsize,
    was_abandoned: Cell<bool>,
    /// Only for the hook that has set `working_at`, as the frames are.
    vectors: UnsafeCell<Vectors>,
    frames: UnsafeCell<Frames>,
    queue: [Cell<Event>; MAX_QUEUED],
}

/// `sp` is the program's own. A thread that is cancelled here must be able to unwind.
///
/// # Safety
/// `argument` is what the plan says for the hook.
pub unsafe extern "C-unwind" fn run<const HOOK: u8>(argument: usize, sp: usize) {
    let is = |hook: Hook| HOOK == hook as u8;
    if is(Hook::Enter) {
        if !pause::is_paused() {
            see(Kind::Enter, argument as _, sp);
        }
    } else if is(Hook::Leave) {
        see(Kind::Leave, null(), sp);
    } else if is(Hook::Returned) {
        see(Kind::Leave, null(), sp - 8);
    } else if is(Hook::Caught) {
        recover(sp);
        see(Kind::Caught, null(), sp);
    // SAFETY: the caller's promise.
    } else if is(Hook::HandOver) || unsafe { return_is_seen(argument as _, sp) } {
        see(Kind::HandOver, null(), sp);
    } else {
        see(Kind::Leave, null(), sp);
    }
}

/// # Safety
/// `header` is a plan's, and `sp` is the top of the stack.
#[inline(always)]
unsafe fn return_is_seen(header: *const Header, sp: usize) -> bool {
    // SAFETY: the caller's promise.
    let (header, return_address) = unsafe { (&*header, *(sp as *const usize)) };
    let address = u32::try_from(return_address.wrapping_sub(header.bias));
    address.is_ok_and(|address| items(header, &header.returns).binary_search(&address).is_ok())
}

/// The hot path.
#[inline(always)]
pub fn see(kind: Kind, function: *const Function, sp: usize) {
    let (local, event) = (arch::local(), Event { kind, function, sp, time: session::now() });
    let memory = local.memory.load(Relaxed);
    if memory.is_null() || local.working_at.load(Relaxed) | local.queued.load(Relaxed) != 0 {
        return see_slowly(Some(event));
    }
    local.work_at(sp - 8);
    let is_done = bare::if_ready(
        #[inline(always)]
        |thread| {
            // SAFETY: `working_at` keeps signal handlers away from the frames.
            let frames = unsafe { &mut *(*memory).frames.get() };
            frames.apply(event, thread);
            local.lowest.store(frames.lowest(), Relaxed);
        },
    );
    local.work_at(0);
    if !is_done {
        see_slowly(Some(event));
    } else if local.queued.load(Relaxed) != 0 {
        see_slowly(None);
    }
}

/// Records what is queued, and then the event; or queues that too.
#[cold]
#[inline(never)]
fn see_slowly(event: Option<Event>) {
    let local = arch::local();
    let opens = event.is_some_and(|event| event.kind.opens());
    let Some(memory) = local.memory(opens) else { return };
    let interrupted = local.working_at.load(Relaxed);
    if interrupted == 0 {
        local.work_at(&raw const event as usize);
    }
    if let Some(event) = event {
        match memory.queue.get(local.queued.fetch_add(1, SeqCst)) {
            Some(place) => {
                place.set(Event { sp: 0, ..event });
                compiler_fence(SeqCst);
                place.set(event);
            }
            None => _ = memory.lost.fetch_add(opens.into(), Relaxed),
        }
        // Until it is replayed, no stub can know that its hook has nothing to do.
        local.lowest.store(0, Relaxed);
    }
    if interrupted == 0 {
        // SAFETY: `working_at` keeps signal handlers away from both.
        let (vectors, frames) = unsafe { (&mut *memory.vectors.get(), &mut *memory.frames.get()) };
        vectors.keep(|| replay(local, memory, frames));
        local.work_at(0);
    }
}

fn replay(local: &Local, memory: &Memory, frames: &mut Frames) {
    if bare::is_busy() {
        return;
    }
    thread::with(|thread| {
        if memory.was_abandoned.replace(false) {
            frames.resynchronise(thread);
        }
        while local.queued.compare_exchange(memory.replayed.get(), 0, SeqCst, SeqCst).is_err() {
            let event = memory.queue.get(memory.replayed.replace(memory.replayed.get() + 1));
            // An empty place is that of a hook that never finished.
            let event = event.map(|place| place.replace(Event::NONE)).filter(|event| event.sp != 0);
            event.into_iter().for_each(|event| frames.apply(event, thread));
        }
        memory.replayed.set(0);
        local.lowest.store(frames.lowest(), Relaxed);
        count_interrupting(memory.lost.swap(0, Relaxed));
    });
}

/// A thread that can be cancelled at any instruction must not be during `work`: a frame that catches
/// panics would abort. Disabling cancellation is not enough, as its signal may be on the way.
#[inline(always)]
pub fn uncancelled(work: impl FnOnce()) {
    #[inline(never)]
    fn contained(work: impl FnOnce()) {
        guest::unnoticed(work);
    }
    let mut kind = 0;
    // SAFETY: the pointers are to a local.
    unsafe {
        pthread_setcanceltype(PTHREAD_CANCEL_DEFERRED, &mut kind);
        contained(work);
        pthread_setcanceltype(kind, &mut kind);
    }
}

/// A handler may leave the hook that it interrupted by `siglongjmp`, and never come back.
fn recover(sp: usize) {
    let local = arch::local();
    let working_at = local.working_at.load(Relaxed);
    if working_at != 0 && sp.wrapping_sub(working_at) < DISCARDED && !arch::is_on_signal_stack() {
        abandon(local);
    }
}

fn abandon(local: &Local) {
    if let Some(memory) = local.memory(false) {
        memory.was_abandoned.set(true);
        if local.queued.load(Relaxed) < memory.replayed.get() {
            memory.replayed.set(0);
        }
    }
    bare::abandon_work();
    local.work_at(0);
}

/// Ends the calls that are still open, as after `pthread_exit` or `exit`.
pub extern "C" fn end_thread() {
    if !arch::is_prepared() {
        return;
    }
    let local = arch::local();
    if local.working_at.load(Relaxed) != 0 {
        abandon(local);
    }
    see(Kind::EndThread, null(), usize::MAX);
    local.lowest.store(usize::MAX, Relaxed);
    let memory = local.memory.swap(std::ptr::null_mut(), SeqCst);
    if !memory.is_null() {
        let queued = local.queued.swap(0, Relaxed);
        // SAFETY: it was mapped with this size, and nothing else points to it any more.
        guest::unnoticed(|| unsafe {
            // Calls stay queued if a handler has jumped out of other work than a hook's.
            let left = (*memory).queue.iter().take(queued).filter(|it| it.get().kind.opens());
            count_interrupting(left.count() + (*memory).lost.load(Relaxed));
            libc::munmap(memory.cast(), size_of::<Memory>())
        });
    }
}

impl Local {
    pub fn has_frame_at_or_below(&self, sp: usize) -> bool {
        self.lowest.load(Relaxed) <= sp
    }

    #[inline(always)]
    fn work_at(&self, sp: usize) {
        compiler_fence(SeqCst);
        self.working_at.store(sp, Relaxed);
        compiler_fence(SeqCst);
    }

    fn memory(&self, is_needed: bool) -> Option<&'static Memory> {
        if is_needed && self.memory.load(Relaxed).is_null() {
            let new = arch::map_zeroed(size_of::<Memory>())?.cast();
            // If a signal handler came first, this one stays untouched, and so costs nothing.
            _ = self.memory.compare_exchange(std::ptr::null_mut(), new, SeqCst, SeqCst);
        }
        // SAFETY: zero bytes are valid for it, and it stays mapped until the thread ends.
        unsafe { self.memory.load(Relaxed).as_ref() }
    }
}
