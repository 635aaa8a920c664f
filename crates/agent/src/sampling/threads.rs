//! Gives each new thread a timer.

use super::{signal, timer};
use crate::guest;
use crate::lifecycle::Next;
use libc::{c_int, c_void, pthread_attr_t, pthread_t};

/// A thread may leave by `pthread_exit`, which unwinds.
type Routine = unsafe extern "C-unwind" fn(*mut c_void) -> *mut c_void;
type Create =
    unsafe extern "C" fn(*mut pthread_t, *const pthread_attr_t, Routine, *mut c_void) -> c_int;

static CREATE: Next = Next::new(c"pthread_create");

/// Room for the frames that libc has above a thread's routine. Beyond lie its thread-locals.
const LIBC_FRAMES: usize = 2048;

/// # Safety
/// As for libc's.
#[unsafe(no_mangle)]
unsafe extern "C" fn pthread_create(
    thread: *mut pthread_t,
    attributes: *const pthread_attr_t,
    routine: Routine,
    argument: *mut c_void,
) -> c_int {
    // SAFETY: libc's function has this signature. The box is freed by `begin` or else here.
    unsafe {
        let create = std::mem::transmute::<*mut c_void, Create>(CREATE.address());
        if guest::unnoticed(super::mailbox).flatten().is_none() {
            return create(thread, attributes, routine, argument);
        }
        let theirs = Box::into_raw(Box::new((routine, argument)));
        let error = create(thread, attributes, begin, theirs.cast());
        if error != 0 {
            drop(Box::from_raw(theirs));
        }
        error
    }
}

/// It ends in a tail call, so that it leaves no frame in the thread's stacks.
///
/// # Safety
/// `theirs` is the box that `pthread_create` made.
unsafe extern "C-unwind" fn begin(theirs: *mut c_void) -> *mut c_void {
    // SAFETY: the caller's promise, and that of the program about its routine.
    unsafe {
        let (routine, argument) = *Box::from_raw(theirs.cast::<(Routine, *mut c_void)>());
        start_timer();
        routine(argument)
    }
}

#[inline(never)]
fn start_timer() {
    guest::unnoticed(|| {
        let (_, mailbox) = super::prepared()?;
        let here = crate::arch::registers().sp as usize;
        timer::start(mailbox, timer::OwnStack::find(here + LIBC_FRAMES));
        // Runtimes start their threads with every signal blocked.
        signal::unblock();
        Some(())
    });
}
