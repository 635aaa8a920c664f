//! CUDA in a process that was running before the agent came, which may leave and come again.

use super::cupti::Api;
use super::sharing::Switches;
use super::{buffers, callbacks, flusher, resting, sharing, tracer};
use crate::loader::{self, Object};
use crate::session;
use spanwise_wire::Ticks;
use spanwise_wire::attach::landmark;
use std::ffi::c_int;
use std::sync::PoisonError;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

/// By API, the calls whose callbacks have been switched on.
static KEPT_ON: [Switches; 2] = [const { Switches::new() }; 2];

/// After an attach a callback is switched on once, and never off. If CUPTI 13.0 misses the end of a
/// call that way, it reports the entry of no later call on that thread, for good.
pub(super) fn may_switch(api: Api, id: u32, on: bool) -> bool {
    let is_first = on && !KEPT_ON[api.index()].get(id);
    if session::came_late() && is_first {
        KEPT_ON[api.index()].set(id, true);
    }
    is_first || !session::came_late()
}

pub(super) fn forget(api: Api, id: u32) {
    KEPT_ON[api.index()].set(id, false);
}

pub(super) fn keeps_on(domain: u32, id: u32) -> bool {
    Api::numbered(domain).is_some_and(|api| KEPT_ON[api.index()].get(id))
}

/// Whether the program has called `cuInit`. Starting CUPTI any earlier could do that for it, and
/// so spoil CUDA for the children that it forks.
pub fn is_in_use() -> bool {
    let driver = Object::find(|object| {
        object.symbol(landmark::CUDA).is_some() && object.soname() == Some(c"libcuda.so.1")
    });
    driver.and_then(|driver| driver.address_of(landmark::CUDA)).is_some_and(|address| {
        // SAFETY: this is the function's signature. The driver is never unloaded.
        unsafe {
            std::mem::transmute::<usize, extern "C" fn(&mut c_int) -> c_int>(address)(&mut 0) == 0
        }
    })
}

/// Before CUPTI is first configured, which would take its buffers from a tool that is using them.
pub(super) fn claim(cupti: &super::Cupti) -> Result<(), String> {
    // The loader does not tell a late agent of the CUPTI that it has just opened.
    while loader::while_settled(|| Object::all().iter().for_each(sharing::watch)).is_none() {
        std::thread::sleep(Duration::from_millis(1));
    }
    sharing::subscribe(cupti, callbacks::dispatch).map(drop).map_err(|refusal| {
        format!("another tool, such as torch.profiler or Nsight, holds CUPTI ({refusal})")
    })
}

/// Whether CUPTI has delivered all the work that was launched before this time.
pub fn has_delivered(time: Ticks) -> bool {
    tracer().is_none_or(|tracer| {
        flusher::wake();
        !tracer.is_enabled.load(SeqCst) && !buffers::any_lent_before(time)
    })
}

/// Takes the last records, and stops following what is followed even during a pause.
pub fn leave() {
    if let Some(tracer) = tracer() {
        super::flush_before_leaving();
        let mut switching = tracer.switching.lock().unwrap_or_else(PoisonError::into_inner);
        if resting::while_attached(|| switching.leave(tracer)).is_some() && !switching.is_over {
            resting::consider(tracer, None);
        }
    }
}
