//! NVIDIA GPUs, through CUPTI 12 and 13.
//!
//! The driver calls [`InitializeInjection`] from `cuInit`, so a process that never uses CUDA never
//! loads CUPTI. GPU work and allocations come as activity records, and calls and waits by callback.
//! Activity records would do for those too, and stand in if another tool has the callbacks, but
//! they slow down every call of the program, even a query that is not recorded.

mod buffers;
mod callbacks;
mod cupti;
mod flusher;
mod inspection;
pub mod late;
mod lull;
mod profiler_api;
mod records;
mod resting;
mod search;
mod sharing;
mod waits;

pub use flusher::flush_before_leaving;
pub use inspection::list_counters;

use crate::choices::{self, Choices};
use crate::latest::Latest;
use crate::loader::Object;
use crate::names::Name;
use crate::{guest, pause, session, thread};
use callbacks::Call;
use cupti::{Api, Cupti};
use records::kind;
use spanwise_wire::control::option;
use spanwise_wire::record::Record;
use spanwise_wire::selection::Domain;
use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Mutex, PoisonError};

/// The activity records that the agent asks for, and what the user would call them.
const KINDS: [(u32, Domain, &str); 5] = [
    (kind::CONCURRENT_KERNEL, Domain::Kernels, "kernels"),
    (kind::MEMCPY, Domain::Copies, "copies"),
    (kind::PEER_MEMCPY, Domain::Copies, "copies between GPUs"),
    (kind::MEMSET, Domain::Copies, "fills"),
    (kind::MEMORY, Domain::Memory, "allocations"),
];
/// The same for when another tool has the callbacks. CUPTI 12.4 refuses the first, and sends its
/// records along with the second's.
const WAIT_KINDS: [(u32, Domain, &str); 2] =
    [(kind::CUDA_EVENT, Domain::Waits, ""), (kind::SYNCHRONIZATION, Domain::Waits, "waits")];

struct Tracer {
    cupti: Cupti,
    choices: &'static Choices,
    /// By API and id.
    calls: [Vec<Option<Call>>; 2],
    /// CUDA does not survive a fork, and a `vfork` child shares all of the agent's memory.
    pid: u32,
    /// Whether the agent has CUPTI's callback slot.
    has_callbacks: AtomicBool,
    subscriber: AtomicUsize,
    is_enabled: AtomicBool,
    switching: Mutex<callbacks::Switching>,
}

static TRACER: Latest<Tracer> = Latest::new();

fn tracer() -> Option<&'static Tracer> {
    TRACER.get().filter(|tracer| tracer.pid == std::process::id())
}

pub fn watch(library: &Object) {
    sharing::watch(library);
    profiler_api::watch(library);
}

#[unsafe(no_mangle)]
pub extern "C" fn InitializeInjection() -> c_int {
    if let Some(Err(reason)) = guest::unnoticed(start) {
        thread::report_problem(&format!("CUDA is not recorded: {reason}."));
    }
    1
}

fn start() -> Result<(), String> {
    let is_wanted = TRACER.get().is_none() || session::came_late() && tracer().is_some();
    let Some((shared, choices)) = session::shared().zip(choices::get()).filter(|_| is_wanted)
    else {
        return Ok(());
    };
    let tracer = match TRACER.get() {
        Some(earlier) if earlier.choices == choices => earlier,
        Some(earlier) => TRACER.set(Tracer::new(earlier.cupti.clone(), choices)),
        None => {
            let cupti = search::find_cupti(&shared.control.cupti_path.get())?;
            if session::came_late() {
                late::claim(&cupti)?;
                lull::begin_late();
            }
            let tracer = TRACER.set(Tracer::new(cupti, choices));
            inspection::prepare(&tracer.cupti);
            if session::came_late() || !resting::put_off() {
                tracer.take_over(!session::came_late())?;
            }
            tracer
        }
    };
    report_refusal("arguments, backtraces and ranges of graphs", callbacks::start(tracer));
    report_refusal("measurements of kernels", inspection::start(tracer.has_callbacks()));
    thread::with(|thread| thread.write(Record::Watermark { time: session::now() }));
    tracer.follow_pause();
    flusher::start(&tracer.cupti)?;
    pause::watcher::start();
    thread::report_source(&tracer.cupti.description());
    Ok(())
}

/// The agent's own clock is cheaper than CUPTI's, and needs no aligning afterwards.
extern "C" fn timestamp() -> u64 {
    session::now().0
}

/// Switches activity records and callbacks off while the capture is paused, and on again afterwards.
pub fn follow_pause() {
    guest::unnoticed(|| tracer().map(Tracer::follow_pause));
}

/// What CUPTI refuses costs only itself.
fn report_refusal(what: &str, answer: Result<(), String>) {
    if let Err(reason) = answer
        && !what.is_empty()
    {
        thread::report_problem(&format!("CUDA {what} may be missing: {reason}."));
    }
}

/// # Safety
/// `stream` is a CUDA stream.
pub unsafe fn name_stream(stream: *mut c_void, name: Name) {
    // SAFETY: the caller's promise.
    let ask = || unsafe { tracer()?.cupti.stream_id(0, stream as u64, false) };
    if let Some(id) = guest::unnoticed(ask).flatten() {
        thread::with(|thread| {
            thread.write_named(name, |name| Record::QueueName { queue: id.into(), name })
        });
    }
}

impl Tracer {
    fn new(cupti: Cupti, choices: &'static Choices) -> Self {
        let calls = Api::BOTH.map(|api| {
            cupti.call_names(api).map(|name| Some(Call::new(api, name?, choices))).collect()
        });
        let (has_callbacks, subscriber, is_enabled, switching) = Default::default();
        let pid = std::process::id();
        Self { cupti, choices, calls, pid, has_callbacks, subscriber, is_enabled, switching }
    }

    fn take_over(&self, is_in_cu_init: bool) -> Result<(), String> {
        let configure = || self.cupti.configure(timestamp, buffers::requested, buffers::completed);
        sharing::take_over(&self.cupti, configure)?;
        let devices = match is_in_cu_init {
            true => self.cupti.set_kind(kind::DEVICE, true),
            false => self.cupti.list_devices(),
        };
        report_refusal("devices' names", devices);
        Ok(())
    }

    fn call(&self, api: Api, id: u32) -> Option<&Call> {
        self.calls[api.index()].get(id as usize)?.as_ref()
    }

    fn has_callbacks(&self) -> bool {
        self.has_callbacks.load(SeqCst)
    }

    fn kinds(&self) -> impl Iterator<Item = (u32, &'static str)> {
        let whole = self.choices.has(option::WHOLE_GRAPHS).then_some((
            kind::GRAPH_TRACE,
            Domain::Kernels,
            "graphs",
        ));
        let waits = WAIT_KINDS.into_iter().filter(|_| !self.has_callbacks());
        let chosen = KINDS
            .into_iter()
            .chain(whole)
            .chain(waits)
            .filter(|&(_, domain, _)| self.choices.domains.has(domain))
            .filter(move |&(kind, ..)| {
                kind != kind::CONCURRENT_KERNEL || inspection::kernel_records().is_none()
            });
        let has_calls =
            |api: &Api| self.calls[api.index()].iter().flatten().any(|call| call.plan.is_recorded);
        let calls = Api::BOTH.into_iter().filter(|_| !self.has_callbacks()).filter(has_calls);
        chosen.map(|(kind, _, what)| (kind, what)).chain(calls.map(|api| (api.kind(), "calls")))
    }

    /// Whether the agent needs the kind to be on just now.
    fn wants_kind(&self, wanted: u32) -> bool {
        self.is_enabled.load(SeqCst) && self.kinds().any(|(kind, _)| kind == wanted)
            || inspection::kernel_records() == Some(wanted)
    }

    fn follow_pause(&self) {
        let mut switching = self.switching.lock().unwrap_or_else(PoisonError::into_inner);
        if switching.is_over {
            return;
        }
        if let Some(kind) = inspection::kernel_records() {
            let enable = !pause::is_over();
            let switch = || report_refusal("kernels", self.cupti.set_kind(kind, enable));
            if switching.has_kernels_on != enable && lull::during(switch) {
                switching.has_kernels_on = enable;
            }
        }
        let enable = !pause::is_paused();
        if enable {
            resting::wake(self);
        } else if resting::while_attached(|| ()).is_none() {
            return;
        }
        let switch = || {
            self.is_enabled.store(enable, SeqCst);
            for (kind, what) in self.kinds().filter(|&(kind, _)| !sharing::wants_kind(kind)) {
                report_refusal(what, self.cupti.set_kind(kind, enable));
            }
        };
        if self.is_enabled.load(SeqCst) != enable && !lull::during(switch) {
            return;
        }
        // After the records, so that each launch that is seen has its work.
        switching.follow(self, enable);
        if switching.is_off() && switching.captured.is_some() {
            resting::consider(self, switching.captured);
        }
    }

    /// CUPTI's destructors are about to run.
    fn stop_switching(&self) {
        self.switching.lock().unwrap_or_else(PoisonError::into_inner).is_over = true;
    }
}
