//! NVIDIA GPUs, through the activity API of CUPTI 12 and 13.
//!
//! The driver calls [`InitializeInjection`] from `cuInit`, so a process that never uses CUDA never
//! loads CUPTI. No callback runs on a launching thread: records are decoded by the buffer.

mod buffers;
mod cupti;
mod flusher;
mod records;
mod search;

pub use flusher::flush_before_leaving;

use crate::calls::Role;
use crate::names::Name;
use crate::{guest, pause, session, thread};
use cupti::{Api, Cupti};
use records::{Call, kind};
use spanwise_wire::control::option;
use spanwise_wire::record::Record;
use std::ffi::{c_int, c_void};
use std::sync::{Mutex, OnceLock, PoisonError};

/// Everything but calls, and what the user would call it.
const KINDS: [(u32, &str); 6] = [
    (kind::CONCURRENT_KERNEL, "kernels"),
    (kind::MEMCPY, "copies"),
    (kind::PEER_MEMCPY, "copies between GPUs"),
    (kind::MEMSET, "fills"),
    (kind::CUDA_EVENT, "events"),
    (kind::SYNCHRONIZATION, "waits between streams"),
];

struct Tracer {
    cupti: Cupti,
    /// The calls to record, by API and id.
    calls: [Vec<Option<Call>>; 2],
    /// CUDA does not survive a fork, and a `vfork` child shares all of the agent's memory.
    pid: u32,
    enabled: Mutex<bool>,
}

static TRACER: OnceLock<Tracer> = OnceLock::new();

fn tracer() -> Option<&'static Tracer> {
    TRACER.get().filter(|tracer| tracer.pid == std::process::id())
}

#[unsafe(no_mangle)]
extern "C" fn InitializeInjection() -> c_int {
    if let Some(Err(reason)) = guest::unnoticed(start) {
        thread::report_problem(&format!("CUDA is not recorded: {reason}."));
    }
    1
}

fn start() -> Result<(), String> {
    let Some(shared) = session::shared().filter(|_| TRACER.get().is_none()) else { return Ok(()) };
    let cupti = search::find_cupti(&shared.control.cupti_path.get())?;
    let all_calls = shared.control.has(option::ALL_CALLS);
    let calls = Api::BOTH.map(|api| {
        let wanted = |name: &'static [u8]| {
            let role = Role::of(name);
            role.is_recorded(all_calls).then(|| Call::new(name, role))
        };
        cupti.call_names(api).map(|name| name.and_then(wanted)).collect()
    });
    let tracer = TRACER.get_or_init(|| Tracer {
        cupti,
        calls,
        pid: std::process::id(),
        enabled: Mutex::new(false),
    });
    tracer.cupti.configure(timestamp, buffers::requested, buffers::completed)?;
    report_refusal("devices' names", tracer.cupti.set_kind(kind::DEVICE, true));
    tracer.follow_pause();
    flusher::start(&tracer.cupti)?;
    thread::report_source(&tracer.cupti.description());
    Ok(())
}

/// The agent's own clock is cheaper than CUPTI's, and needs no aligning afterwards.
extern "C" fn timestamp() -> u64 {
    session::now().0
}

/// Switches CUPTI off while the capture is paused, and on again afterwards.
pub fn follow_pause() {
    guest::unnoticed(|| tracer().map(Tracer::follow_pause));
}

/// What CUPTI refuses costs only itself.
fn report_refusal(what: &str, answer: Result<(), String>) {
    if let Err(reason) = answer {
        thread::report_problem(&format!("CUDA {what} may be missing: {reason}."));
    }
}

/// # Safety
/// `stream` is a CUDA stream.
pub unsafe fn name_stream(stream: *mut c_void, name: Name) {
    // SAFETY: the caller's promise.
    if let Some(id) = guest::unnoticed(|| unsafe { tracer()?.cupti.stream_id(stream) }).flatten() {
        thread::with(|thread| {
            thread.write_named(name, |name| Record::QueueName { queue: id.into(), name })
        });
    }
}

impl Tracer {
    fn follow_pause(&self) {
        let mut enabled = self.enabled.lock().unwrap_or_else(PoisonError::into_inner);
        let enable = !pause::is_paused();
        if std::mem::replace(&mut *enabled, enable) == enable {
            return;
        }
        KINDS
            .iter()
            .for_each(|&(kind, what)| report_refusal(what, self.cupti.set_kind(kind, enable)));
        for (api, calls) in Api::BOTH.into_iter().zip(&self.calls) {
            let ids = (0..).zip(calls).filter_map(|(id, call)| call.and(Some(id)));
            report_refusal("calls", self.cupti.set_calls(api, ids, enable));
        }
    }
}
