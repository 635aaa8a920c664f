//! Calls, on their own thread, and the ranges in which the nodes of graphs are made.

use super::cupti::{Api, CALL_IDS};
use super::waits::Wait;
use super::{TRACER, Tracer, inspection, late, lull, profiler_api, resting, sharing};
use crate::calls::{self, Action, Layout, Plan};
use crate::choices::Choices;
use crate::fields::Fields;
use crate::thread::{self, Thread};
use crate::{guest, pause};
use spanwise_wire::control::option;
use spanwise_wire::record::Record;
use spanwise_wire::selection::Domain;
use std::ffi::c_void;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::time::Instant;

pub(super) const RESOURCE: u32 = 3;
const NODE_CREATED: u32 = 13;
const NODE_CLONED: u32 = 20;
pub(super) const ENTER: u32 = 0;
/// The parts that are read of `CUpti_CallbackData`, `CUpti_ResourceData` and `CUpti_GraphData`.
pub(super) const CALL_BYTES: usize = 68;
pub(super) const RESOURCE_BYTES: usize = 24;
const GRAPH_BYTES: usize = 32;

/// A function of the runtime or the driver.
pub struct Call {
    pub plan: Plan,
    wait: Option<Wait>,
    /// Its kernels are named after the range that it is in.
    needs_range: bool,
    /// For `cudaProfilerStart` and its kin: whether it pauses the capture.
    pauses: Option<bool>,
    is_on: AtomicBool,
    /// The threads that are in it. Its callback stays on for them, or their ends would not come.
    open: AtomicU32,
}

/// Switches the callbacks of calls. A call is as fast as ever only while its callback is off.
#[derive(Default)]
pub struct Switching {
    pub is_over: bool,
    /// For probes, whatever the pauses.
    pub has_kernels_on: bool,
    has_left: bool,
    /// The state that every callback has reached, if there is one.
    settled: Option<bool>,
    /// When the latest window ended.
    pub captured: Option<Instant>,
}

impl Switching {
    pub(super) fn is_off(&self) -> bool {
        self.settled == Some(false)
    }

    /// CUPTI has been detached, and has none of them on.
    pub(super) fn forget(&mut self, tracer: &Tracer) {
        self.settled = None;
        for api in Api::BOTH {
            for (id, call) in (0..).zip(&tracer.calls[api.index()]) {
                call.iter().for_each(|call| call.is_on.store(false, SeqCst));
                late::forget(api, id);
            }
        }
    }

    /// Ignores every callback, until the agent is started again.
    pub(super) fn leave(&mut self, tracer: &Tracer) {
        (self.settled, self.has_left) = (None, true);
        for call in tracer.calls.iter().flatten().flatten() {
            call.is_on.store(false, SeqCst);
            call.open.store(0, SeqCst);
        }
    }

    pub(super) fn follow(&mut self, tracer: &Tracer, enable: bool) {
        if self.settled == Some(enable) || self.has_left || !tracer.has_callbacks() {
            return;
        }
        if self.settled.replace(enable) == Some(true) {
            self.captured = Some(Instant::now());
        }
        for api in Api::BOTH {
            let calls = (0..).zip(&tracer.calls[api.index()]);
            for (id, call) in calls.filter_map(|(id, call)| Some((id, call.as_ref()?))) {
                let is_needed = call.is_always_watched() || enable && call.is_watched();
                let is_held = !is_needed && call.open.load(SeqCst) > 0;
                self.settled.take_if(|_| is_held);
                if !is_held
                    && call.is_on.swap(is_needed, SeqCst) != is_needed
                    && !call.plan.launches
                    && late::may_switch(api, id, is_needed)
                    && !sharing::wants_callback(api as u32, id)
                    && !inspection::wants_callback(api as u32, id)
                {
                    // It refuses a few obsolete calls, which is harmless.
                    let subscriber = tracer.subscriber.load(SeqCst);
                    _ = tracer.cupti.set_callback(subscriber, api as u32, id, is_needed);
                }
            }
        }
    }
}

impl Call {
    pub fn new(api: Api, symbol: &'static [u8], choices: &Choices) -> Self {
        let plan = Plan::new(api.domain(), symbol, Layout::Structure, choices);
        let wait = Wait::of(&plan, symbol).filter(|_| choices.domains.has(Domain::Waits));
        let pauses = match plan.name.text {
            b"cudaProfilerStart" | b"cuProfilerStart" => Some(false),
            b"cudaProfilerStop" | b"cuProfilerStop" => Some(true),
            _ => None,
        };
        let pauses = pauses.filter(|_| !profiler_api::is_replaced());
        let needs_range = plan.launches && choices.has(option::KERNEL_RENAME | option::TORCH);
        Self { needs_range, wait, plan, pauses, is_on: false.into(), open: 0.into() }
    }

    fn is_always_watched(&self) -> bool {
        let is_capture = matches!(self.plan.action, Action::BeginCapture | Action::EndCapture);
        self.pauses.is_some() || is_capture && self.wait.is_some()
    }

    fn is_watched(&self) -> bool {
        self.plan.is_recorded || self.needs_range || self.wait.is_some()
    }
}

pub(super) fn start(tracer: &Tracer) -> Result<(), String> {
    let mut switching = tracer.switching.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
    switching.has_left = false;
    resting::cancel();
    resting::while_attached(|| subscribe(tracer)).unwrap_or(Ok(()))
}

pub(super) fn subscribe(tracer: &Tracer) -> Result<(), String> {
    let subscriber = sharing::subscribe(&tracer.cupti, dispatch)?;
    tracer.subscriber.store(subscriber, SeqCst);
    tracer.has_callbacks.store(true, SeqCst);
    inspection::callbacks()
        .for_each(|(domain, id)| _ = tracer.cupti.set_callback(subscriber, domain, id, true));
    for api in Api::BOTH {
        for id in (0..CALL_IDS).filter(|&id| is_launch(tracer, api as u32, id)) {
            _ = tracer.cupti.set_callback(subscriber, api as u32, id, true);
        }
    }
    let mut nodes =
        [NODE_CREATED, NODE_CLONED].into_iter().filter(|&id| is_wanted(tracer, RESOURCE, id));
    nodes.try_for_each(|id| tracer.cupti.set_callback(subscriber, RESOURCE, id, true))
}

pub(super) fn is_wanted(tracer: &Tracer, domain: u32, id: u32) -> bool {
    is_traced(tracer, domain, id)
        || is_launch(tracer, domain, id)
        || inspection::wants_callback(domain, id)
}

/// Its callback is on for good, even while it is not followed: [`lull`] says why.
fn is_launch(tracer: &Tracer, domain: u32, id: u32) -> bool {
    Api::numbered(domain)
        .and_then(|api| tracer.call(api, id))
        .is_some_and(|call| call.plan.launches)
}

fn is_traced(tracer: &Tracer, domain: u32, id: u32) -> bool {
    match Api::numbered(domain) {
        Some(api) => tracer.call(api, id).is_some_and(|call| call.is_on.load(SeqCst)),
        None => {
            domain == RESOURCE
                && matches!(id, NODE_CREATED | NODE_CLONED)
                && !tracer.choices.has(option::WHOLE_GRAPHS)
        }
    }
}

/// # Safety
/// `data` is what CUPTI passes for the domain and id.
pub unsafe extern "C" fn dispatch(_: *mut c_void, domain: u32, id: u32, data: *const u8) {
    if inspection::is_measuring() {
        return;
    }
    // SAFETY: the caller's promise.
    unsafe {
        guest::contain(|| {
            let tracer = TRACER.get()?;
            let fields = |bytes| Fields(std::slice::from_raw_parts(data, bytes));
            match Api::numbered(domain) {
                Some(api) => notice(tracer, api, tracer.call(api, id)?, fields(CALL_BYTES)),
                None if tracer.has_callbacks() && is_traced(tracer, domain, id) => {
                    node(tracer, id, fields(RESOURCE_BYTES))
                }
                None => None,
            }
        });
        inspection::call_back(domain, id, data);
        sharing::call_back(domain, id, data);
        if resting::is_due() && domain == Api::Driver as u32 && data.cast::<u32>().read() != ENTER {
            super::tracer().inspect(|tracer| resting::detach(tracer));
        }
    }
}

/// For either end of a call, whether it is followed or not.
///
/// # Safety
/// `data` is that of this call.
#[inline(always)]
unsafe fn notice(tracer: &Tracer, api: Api, call: &Call, data: Fields) -> Option<()> {
    let (is_entry, id) = (data.u32(0)? == ENTER, resting::correlation(data.u32(64)?));
    if call.plan.launches {
        lull::note(api as u32, id, is_entry);
    }
    (tracer.has_callbacks() && call.is_on.load(SeqCst)).then_some(())?;
    if let Some(paused) = call.pauses.filter(|_| is_entry) {
        pause::set_paused(paused);
    }
    // SAFETY: the caller's promise.
    thread::with(|thread| guest::contain(|| unsafe { follow(tracer, api, call, data, thread) }))??
}

/// # Safety
/// `data` is that of this call.
#[inline(always)]
unsafe fn follow(
    tracer: &Tracer,
    api: Api,
    call: &Call,
    data: Fields,
    thread: &mut Thread,
) -> Option<()> {
    let (plan, is_entry, id) =
        (&call.plan, data.u32(0)? == ENTER, resting::correlation(data.u32(64)?));
    // The driver's half of a runtime call has the same correlation, and adds nothing.
    let is_repeat = api == Api::Driver && thread.calls.launch == id;
    if is_repeat && !plan.has_backtrace {
        return Some(());
    }
    // A callback may be switched on in the middle of its call, whose end then has no entry.
    let open = &mut thread.calls.open_in_cuda;
    if is_entry {
        // A callback that was switched in the middle of a call may then come twice.
        (!open.is_innermost(api as u32, id)).then_some(())?;
        call.open.fetch_add(1, SeqCst);
        if pause::is_paused() && !call.is_always_watched() {
            call.open.fetch_sub(1, SeqCst);
            return Some(());
        }
        open.enter(api as u32, id);
        if plan.action == Action::Replay {
            resting::note_replay();
        }
    } else {
        open.leave(api as u32, id)?;
        call.open.fetch_sub(1, SeqCst);
    }
    if api == Api::Runtime && (plan.is_recorded || call.wait.is_some()) {
        thread.calls.launch = if is_entry { id } else { 0 };
    }
    // SAFETY: the caller's promise.
    let arguments = unsafe { plan.signature.arguments(data.u64(16)? as *const u8) };
    let wait = call.wait.filter(|_| !is_repeat);
    if is_entry {
        if call.needs_range && !pause::is_paused() {
            calls::write_bare_launch(id, thread);
        }
        plan.begin(id, plan.launches, thread, |thread| plan.write_inputs(arguments, thread));
        wait.inspect(|wait| wait.begin());
        return Some(());
    }
    plan.end(arguments, thread);
    let (wait, context) = (wait?, data.u64(40)?);
    // SAFETY: the field points to the call's status. A call that succeeds was given real handles.
    unsafe {
        wait.end(
            &tracer.cupti,
            context,
            arguments,
            id,
            (data.u64(24)? as *const u32).as_ref() == Some(&0),
            thread,
        )
    }
}

/// # Safety
/// `resource` is that of a graph's node.
unsafe fn node(tracer: &Tracer, id: u32, resource: Fields) -> Option<()> {
    let descriptor = resource.u64(16).filter(|&descriptor| descriptor != 0)?;
    // SAFETY: the caller's promise.
    let record = unsafe {
        let graph = Fields(std::slice::from_raw_parts(descriptor as *const u8, GRAPH_BYTES));
        let node = tracer.cupti.node_id(graph.u64(16)?)?;
        match id {
            NODE_CLONED => Record::NodeCopied { node, from: tracer.cupti.node_id(graph.u64(24)?)? },
            _ => Record::NodeMade { node },
        }
    };
    thread::with(|thread| _ = thread.write(record))
}
