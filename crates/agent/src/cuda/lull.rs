//! Finds a moment at which no thread is in a launch, a copy or a fill, and makes it last.
//!
//! If records of GPU work are switched on or off in the middle of such a call, CUPTI later uses
//! memory that it has freed, and the program dies. So the callbacks of these calls are always on,
//! and a call that comes during a switch waits for it. It must wait at its outermost entry: the
//! driver's half of a runtime call is too late.

use super::{flusher, resting};
use crate::{guest, thread};
use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};
use std::time::{Duration, Instant};

/// How long new calls are held up at the first try. That doubles with each of the next.
const PATIENCE: Duration = Duration::from_millis(20);
/// After this many it holds up no call, and only takes a lull that comes by itself.
const TRIES: u32 = 6;
/// How long the calls that began before their callbacks were on are given to end.
const GRACE: Duration = Duration::from_millis(20);
/// How long a call waits for a switch, which might in turn be waiting for one of the driver's locks.
const PATIENCE_OF_CALLS: Duration = Duration::from_secs(1);
const NAP: Duration = Duration::from_micros(50);

/// Each side announces itself before it looks at the other, so at least one sees the other.
static CALLS: AtomicU32 = AtomicU32::new(0);
static IS_SWITCHING: AtomicBool = AtomicBool::new(false);
/// Whether the latest switch found no lull. The flusher tries again.
static IS_OVERDUE: AtomicBool = AtomicBool::new(false);
static FAILED_TRIES: AtomicU32 = AtomicU32::new(0);
/// Whether calls may be under way that began before their callbacks were on.
static MAY_BE_UNSEEN: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// The API and the correlation of the call that this thread is counted for.
    static INSIDE: Cell<Option<(u32, u64)>> = const { Cell::new(None) };
}

/// For both ends of each call that gives the GPU work.
pub fn note(api: u32, correlation: u64, is_entry: bool) {
    if is_entry { enter(api, correlation) } else { leave(api, correlation) }
}

fn enter(api: u32, correlation: u64) {
    match INSIDE.get().filter(|&(_, earlier)| resting::is_current(earlier)) {
        Some((_, same)) if same == correlation => return,
        // The end of the earlier one was missed, so the thread is counted already.
        Some(_) => {}
        None => {
            CALLS.fetch_add(1, SeqCst);
            if IS_SWITCHING.load(SeqCst) {
                guest::unnoticed(stand_back);
            }
        }
    }
    INSIDE.set(Some((api, correlation)));
}

fn leave(api: u32, correlation: u64) {
    if INSIDE.get() == Some((api, correlation)) {
        INSIDE.set(None);
        _ = CALLS.fetch_update(SeqCst, SeqCst, |calls| calls.checked_sub(1));
        if IS_OVERDUE.load(SeqCst) && IS_OVERDUE.swap(false, SeqCst) {
            guest::unnoticed(flusher::wake);
        }
    }
}

#[cold]
fn stand_back() {
    let since = Instant::now();
    while IS_SWITCHING.load(SeqCst) && since.elapsed() < PATIENCE_OF_CALLS {
        CALLS.fetch_sub(1, SeqCst);
        wait_for(PATIENCE_OF_CALLS, || !IS_SWITCHING.load(SeqCst));
        CALLS.fetch_add(1, SeqCst);
    }
}

/// The callbacks have just been switched on, in a program that may be busy.
pub fn begin_late() {
    MAY_BE_UNSEEN.store(true, SeqCst);
}

/// CUPTI is detached, and did not tell of the ends of the calls that were under way then.
pub fn forget_calls() {
    CALLS.store(0, SeqCst);
}

/// Runs `switch` in a lull, and returns false if there was none. For one thread at a time.
pub fn during(switch: impl FnOnce()) -> bool {
    if MAY_BE_UNSEEN.swap(false, SeqCst) {
        std::thread::sleep(GRACE);
    }
    let failed = FAILED_TRIES.load(SeqCst);
    let patience = if failed < TRIES { PATIENCE * (1 << failed) } else { Duration::ZERO };
    IS_SWITCHING.store(true, SeqCst);
    let is_lull = wait_for(patience, || CALLS.load(SeqCst) == 0);
    if is_lull {
        guest::contain(switch);
    }
    IS_SWITCHING.store(false, SeqCst);
    IS_OVERDUE.store(!is_lull, SeqCst);
    FAILED_TRIES.store(if is_lull { 0 } else { failed.saturating_add(1) }, SeqCst);
    if !is_lull && failed == TRIES - 1 {
        thread::report_problem(
            "CUDA work may be missing: a window had to wait for a launch or a copy that took over a second.",
        );
    }
    is_lull
}

fn wait_for(patience: Duration, condition: impl Fn() -> bool) -> bool {
    let since = Instant::now();
    while !condition() {
        if since.elapsed() >= patience {
            return false;
        }
        std::thread::sleep(NAP);
    }
    true
}
