//! Keeps CUPTI away while nothing is captured. Once it has recorded work, it slows each
//! launch, even with everything switched off, until it is finalised.
//!
//! So it is attached only for the first window. Detaching it again has crashed programs with graphs
//! and several threads, and so is the user's choice. NVIDIA allows it only where a call of the
//! program returns, so it waits for the next launch.

use super::{
    Tracer, buffers, callbacks, inspection, lull, profiler_api, report_refusal, sharing, waits,
};
use crate::{guest, pause, session};
use spanwise_wire::control::option;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// Detaching takes milliseconds, so a program that switches in each iteration is spared it.
const QUIET: Duration = Duration::from_secs(1);

/// Whether the next call that returns is to detach CUPTI.
static IS_DUE: AtomicBool = AtomicBool::new(false);
/// Whether it is detached. Any use of it would attach it again, so each holds the lock.
static IS_DETACHED: Mutex<bool> = Mutex::new(false);
/// A graph that CUPTI has recorded fails to launch once CUPTI is gone.
static HAS_REPLAYED: AtomicBool = AtomicBool::new(false);
static DETACHMENTS: AtomicU64 = AtomicU64::new(0);

/// CUPTI counts its correlations afresh each time.
pub fn correlation(id: u32) -> u64 {
    DETACHMENTS.load(Relaxed) << 32 | u64::from(id)
}

/// Whether CUPTI has stayed attached since it gave that correlation.
pub fn is_current(correlation: u64) -> bool {
    correlation >> 32 == DETACHMENTS.load(Relaxed)
}

pub fn note_replay() {
    HAS_REPLAYED.store(true, Relaxed);
}

fn is_detached() -> MutexGuard<'static, bool> {
    IS_DETACHED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `work` unless CUPTI is detached, and keeps it attached meanwhile.
pub fn while_attached<R>(work: impl FnOnce() -> R) -> Option<R> {
    let is_detached = is_detached();
    (!*is_detached).then(work)
}

/// Only a callback would tell of `cudaProfilerStart`, unless the agent stands in for it.
fn is_unneeded() -> bool {
    let needs_callbacks = pause::awaits_program() && !profiler_api::is_replaced();
    pause::is_paused()
        && !needs_callbacks
        && !sharing::has_another_user()
        && !inspection::is_planned()
}

/// For a tracer that has not touched CUPTI yet. Returns whether it may leave that to [`wake`].
pub fn put_off() -> bool {
    let is_put_off = is_unneeded();
    *is_detached() = is_put_off;
    is_put_off
}

fn is_allowed(tracer: &Tracer) -> bool {
    tracer.choices.has(option::DETACH_CUPTI)
        && is_unneeded()
        && tracer.cupti.survives_detaching()
        && tracer.has_callbacks()
        && !HAS_REPLAYED.load(Relaxed)
        && !waits::is_capturing()
}

/// For a pause in which no call is followed. `captured` is when the last window ended,
/// unless no other will come.
pub(super) fn consider(tracer: &Tracer, captured: Option<Instant>) {
    let is_quiet = captured.is_none_or(|captured| captured.elapsed() > QUIET);
    let is_delivered = || !buffers::any_lent_before(session::now());
    if is_quiet && is_allowed(tracer) && is_delivered() {
        IS_DUE.store(true, SeqCst);
    }
}

/// Whether [`detach`] should be called as a call returns.
#[inline]
pub fn is_due() -> bool {
    IS_DUE.load(Relaxed)
}

/// It waits for no lock: their holders may be waiting for this very call.
pub(super) fn detach(tracer: &Tracer) {
    guest::unnoticed(|| {
        let mut switching = tracer.switching.try_lock().ok()?;
        let mut is_detached = IS_DETACHED.try_lock().ok()?;
        if switching.is_over
            || !is_unneeded()
            || waits::is_capturing()
            || !IS_DUE.swap(false, SeqCst)
        {
            return None;
        }
        tracer.cupti.flush(true);
        tracer.cupti.detach().ok()?;
        sharing::let_go();
        switching.forget(tracer);
        DETACHMENTS.fetch_add(1, SeqCst);
        *is_detached = true;
        Some(())
    });
}

pub fn cancel() {
    IS_DUE.store(false, SeqCst);
}

/// Attaches CUPTI, if it is detached. The caller holds the tracer's lock.
pub(super) fn wake(tracer: &Tracer) {
    cancel();
    let mut is_detached = is_detached();
    if std::mem::take(&mut *is_detached) {
        lull::forget_calls();
        report_refusal("records", tracer.take_over(false));
        report_refusal("calls", callbacks::subscribe(tracer));
        lull::begin_late();
    }
}
