//! Calls, on their own thread, and the ranges in which the nodes of graphs are made.

use super::cupti::Api;
use super::waits::Wait;
use super::{TRACER, Tracer, sharing};
use crate::calls::{self, Layout, Plan};
use crate::choices::Choices;
use crate::fields::Fields;
use crate::thread::{self, Thread};
use crate::{guest, pause};
use spanwise_wire::control::option;
use spanwise_wire::record::Record;
use spanwise_wire::selection::Domain;
use std::ffi::c_void;
use std::sync::atomic::Ordering::SeqCst;

const RESOURCE: u32 = 3;
const NODE_CREATED: u32 = 13;
const NODE_CLONED: u32 = 20;
const ENTER: u32 = 0;
/// The parts that are read of `CUpti_CallbackData`, `CUpti_ResourceData` and `CUpti_GraphData`.
const CALL_BYTES: usize = 68;
const RESOURCE_BYTES: usize = 24;
const GRAPH_BYTES: usize = 32;

/// A function of the runtime or the driver.
pub struct Call {
    pub plan: Plan,
    wait: Option<Wait>,
    /// Its kernels are named after the range that it is in.
    needs_range: bool,
}

impl Call {
    pub fn new(api: Api, symbol: &'static [u8], choices: &Choices) -> Self {
        let plan = Plan::new(api.domain(), symbol, Layout::Structure, choices);
        let wait = Wait::of(&plan, symbol).filter(|_| choices.domains.has(Domain::Waits));
        Self { needs_range: plan.launches && choices.has(option::KERNEL_RENAME), wait, plan }
    }

    fn is_watched(&self) -> bool {
        self.plan.is_recorded || self.needs_range || self.wait.is_some()
    }
}

pub(super) fn start(tracer: &Tracer) -> Result<(), String> {
    let subscriber = sharing::subscribe(&tracer.cupti, dispatch)?;
    tracer.has_callbacks.store(true, SeqCst);
    let switch_on = |domain, id| {
        if is_wanted(tracer, domain, id) {
            tracer.cupti.set_callback(subscriber, domain, id, true)
        } else {
            Ok(())
        }
    };
    for api in Api::BOTH {
        // It refuses a few obsolete calls, which is harmless.
        (1..tracer.calls[api.index()].len() as u32).for_each(|id| _ = switch_on(api as u32, id));
    }
    [NODE_CREATED, NODE_CLONED].into_iter().try_for_each(|id| switch_on(RESOURCE, id))
}

pub(super) fn is_wanted(tracer: &Tracer, domain: u32, id: u32) -> bool {
    match Api::numbered(domain) {
        Some(api) => tracer.call(api, id).is_some_and(Call::is_watched),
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
    // SAFETY: the caller's promise.
    unsafe {
        guest::contain(|| {
            let tracer = TRACER
                .get()
                .filter(|tracer| tracer.has_callbacks() && is_wanted(tracer, domain, id))?;
            match Api::numbered(domain) {
                Some(api) => {
                    let (call, data) = (
                        tracer.call(api, id)?,
                        Fields(std::slice::from_raw_parts(data, CALL_BYTES)),
                    );
                    thread::with(|thread| {
                        guest::contain(|| follow(tracer, api, call, data, thread))
                    })??
                }
                None => node(tracer, id, Fields(std::slice::from_raw_parts(data, RESOURCE_BYTES))),
            }
        });
        sharing::call_back(domain, id, data);
    }
}

/// # Safety
/// `data` is that of this call.
unsafe fn follow(
    tracer: &Tracer,
    api: Api,
    call: &Call,
    data: Fields,
    thread: &mut Thread,
) -> Option<()> {
    let (plan, is_entry, id) = (&call.plan, data.u32(0)? == ENTER, u64::from(data.u32(64)?));
    // The driver's half of a runtime call has the same correlation, and adds nothing.
    let is_repeat = api == Api::Driver && thread.calls.launch == id;
    if is_repeat && !plan.has_backtrace {
        return Some(());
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
