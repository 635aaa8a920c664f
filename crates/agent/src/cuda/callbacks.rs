//! What only the calling thread knows: a call's arguments and stack, the range that a launch is
//! in, and the range in which a graph's node was made.

use super::cupti::Api;
use super::{TRACER, Tracer, sharing};
use crate::calls::Plan;
use crate::fields::Fields;
use crate::names::Name;
use crate::thread::{self, Thread};
use crate::{guest, pause, session};
use spanwise_wire::control::option;
use spanwise_wire::record::Record;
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

pub(super) fn start(tracer: &Tracer) -> Result<(), String> {
    let subscriber = sharing::subscribe(&tracer.cupti, dispatch)?;
    tracer.has_callbacks.store(true, SeqCst);
    let calls = Api::BOTH.into_iter().flat_map(|api| {
        (0..tracer.plans[api.index()].len() as u32).map(move |id| (api as u32, id))
    });
    let mut wanted = calls
        .chain([NODE_CREATED, NODE_CLONED].map(|id| (RESOURCE, id)))
        .filter(|&(domain, id)| is_wanted(tracer, domain, id));
    // It refuses a few obsolete calls, which is harmless.
    wanted.try_for_each(|(domain, id)| {
        tracer
            .cupti
            .set_callback(subscriber, domain, id, true)
            .or_else(|reason| if domain == RESOURCE { Err(reason) } else { Ok(()) })
    })
}

pub(super) fn is_wanted(tracer: &Tracer, domain: u32, id: u32) -> bool {
    match Api::numbered(domain) {
        Some(api) => tracer
            .plan(api, id)
            .is_some_and(|plan| tracer.is_recorded_by_callback(plan) || needs_range(tracer, plan)),
        None => {
            domain == RESOURCE
                && matches!(id, NODE_CREATED | NODE_CLONED)
                && !tracer.choices.has(option::WHOLE_GRAPHS)
        }
    }
}

fn needs_range(tracer: &Tracer, plan: &Plan) -> bool {
    plan.launches && tracer.choices.has(option::KERNEL_RENAME)
}

/// # Safety
/// `data` is what CUPTI passes for the domain and id.
pub unsafe extern "C" fn dispatch(_: *mut c_void, domain: u32, id: u32, data: *const u8) {
    // SAFETY: the caller's promise.
    unsafe {
        guest::contain(|| {
            let tracer = TRACER.get().filter(|tracer| is_wanted(tracer, domain, id))?;
            match Api::numbered(domain) {
                Some(api) => {
                    let (plan, data) = (
                        tracer.plan(api, id)?,
                        Fields(std::slice::from_raw_parts(data, CALL_BYTES)),
                    );
                    thread::with(|thread| {
                        guest::contain(|| call(tracer, api, plan, data, thread))
                    })??
                }
                None => node(tracer, id, Fields(std::slice::from_raw_parts(data, RESOURCE_BYTES))),
            }
        });
        sharing::call_back(domain, id, data);
    }
}

/// # Safety
/// `data` is that of a call with this plan.
unsafe fn call(
    tracer: &Tracer,
    api: Api,
    plan: &Plan,
    data: Fields,
    thread: &mut Thread,
) -> Option<()> {
    let (is_entry, id) = (data.u32(0)? == ENTER, u64::from(data.u32(64)?));
    if is_entry && needs_range(tracer, plan) && !pause::is_paused() {
        let time = session::now();
        thread.write_named(Name::new(b""), |direction| Record::Launch {
            id,
            queue: 0,
            bytes: 0,
            direction,
            graph: 0,
            time,
        });
    }
    // As in activity records, the driver's calls inside a recorded call of the runtime are left out.
    if !tracer.is_recorded_by_callback(plan) || api == Api::Driver && thread.calls.launch == id {
        return Some(());
    }
    if api == Api::Runtime {
        thread.calls.launch = if is_entry { id } else { 0 };
    }
    // SAFETY: the caller's promise.
    let arguments = unsafe { plan.signature.arguments(data.u64(16)? as *const u8) };
    if is_entry {
        plan.begin(id, plan.launches, thread, |thread| plan.write_inputs(arguments, thread));
    } else {
        plan.end(arguments, thread);
    }
    Some(())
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
