//! Lets the agent's own thread work on libraries while the program may be loading or unloading some.

use super::Object;
use std::cell::Cell;
use std::sync::Once;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

/// How long a fork waits for the work, which may itself be waiting for the thread that forks.
const PATIENCE: Duration = Duration::from_secs(1);
const NAP: Duration = Duration::from_micros(100);

static WALKS: AtomicU32 = AtomicU32::new(0);
static FORKS: AtomicU32 = AtomicU32::new(0);

thread_local! {
    /// Whether this thread's next walk of the list must wait for forks. One inside another need not.
    static MINDS_FORKS: Cell<bool> = const { Cell::new(false) };
}

/// For a thread that an attach has started, and which the program knows nothing of when it forks.
/// `earlier` counts forks that may have begun too soon to run the handlers here.
pub fn mind_forks(earlier: Option<&AtomicU32>) {
    static FOLLOW_FORKS: Once = Once::new();
    FOLLOW_FORKS.call_once(|| {
        // SAFETY: the agent is never unloaded.
        unsafe { libc::pthread_atfork(Some(before), Some(after), Some(child)) };
    });
    MINDS_FORKS.set(true);
    earlier.inspect(|forks| wait_for_none(forks));
}

fn wait_for_none(count: &AtomicU32) {
    let start = Instant::now();
    while count.load(SeqCst) > 0 && start.elapsed() < PATIENCE {
        crate::guest::unnoticed(|| std::thread::sleep(NAP));
    }
}

/// Runs `work` at a moment when every library is fully loaded, and keeps it so meanwhile. Returns
/// `None` if this was no such moment. `work` must not load anything. For a thread that minds forks.
pub fn while_settled<R>(work: impl FnOnce() -> R) -> Option<R> {
    let seen = while_listed(|changes| changes)?;
    // A library is listed before it is relocated. This waits for the `dlopen` that is doing that.
    // SAFETY: the handle is the program's own.
    unsafe { libc::dlclose(libc::dlopen(std::ptr::null(), libc::RTLD_LAZY)) };
    while_listed(|changes| (changes == seen).then(work))?
}

/// Holds the lock of the loader's list.
fn while_listed<R>(work: impl FnOnce(u64) -> R) -> Option<R> {
    let (mut work, mut result) = (Some(work), None);
    after_forks(&mut || {
        Object::find(|first| {
            result = work.take().map(|work| work(first.changes));
            true
        });
    });
    result
}

/// Runs a walk of the loader's list, or a change to it. glibc does not release the list's lock in a
/// forked child, nor finish loading a library there.
pub fn between_forks(walk: &mut dyn FnMut()) {
    if !(MINDS_FORKS.get() && after_forks(walk)) {
        walk()
    }
}

/// Returns whether `walk` ran. To give up at the first fork would let a loop of them starve an attach.
fn after_forks(walk: &mut dyn FnMut()) -> bool {
    let start = Instant::now();
    while !unless_forking(walk) {
        if start.elapsed() > PATIENCE {
            return false;
        }
        std::thread::sleep(NAP);
    }
    true
}

/// Returns whether `walk` ran. Forks wait for it.
fn unless_forking(walk: &mut dyn FnMut()) -> bool {
    let minds_forks = MINDS_FORKS.replace(false);
    WALKS.fetch_add(1, SeqCst);
    let is_clear = FORKS.load(SeqCst) == 0;
    if is_clear {
        walk();
    }
    WALKS.fetch_sub(1, SeqCst);
    MINDS_FORKS.set(minds_forks);
    is_clear
}

extern "C" fn before() {
    FORKS.fetch_add(1, SeqCst);
    wait_for_none(&WALKS);
}

extern "C" fn after() {
    FORKS.fetch_sub(1, SeqCst);
}

extern "C" fn child() {
    FORKS.store(0, SeqCst);
    WALKS.store(0, SeqCst);
}
