//! Follows receives from their posting to the wait or test that completes them, and persistent
//! requests from start to start.

use super::abi::Handle;
use super::call::Call;
use super::messages::{self, Envelope, Posted};
use super::table::Parameter::*;
use super::visit::Visit;
use super::{STATE, State};
use std::collections::BTreeMap;
use std::ffi::c_int;

#[derive(Default)]
pub struct Known {
    receives: BTreeMap<Handle, Posted>,
    /// With its bytes, if it is a send.
    persistent: BTreeMap<Handle, (Envelope, Option<u64>)>,
    /// By the handle of the message.
    pub claimed: BTreeMap<Handle, Posted>,
}

/// A call's requests as they were before it, since it overwrites those that it completes.
#[derive(Default)]
pub struct Watched {
    /// Each with its index, in that order.
    pub receives: Vec<(usize, Handle, Posted)>,
    has_any: bool,
}

impl State {
    /// If the handle is in use, another thread's wait has just freed it, and will see to that receive.
    pub fn expect(&mut self, request: Handle, posted: Posted) {
        self.requests.receives.insert(request, posted);
    }

    /// Leaves the handle alone if another thread has been given it since.
    fn retire(&mut self, request: Handle, posted: &Posted) {
        let receives = &mut self.requests.receives;
        if receives.get(&request).is_some_and(|now| now.receipt.order == posted.receipt.order) {
            receives.remove(&request);
        }
    }
}

fn length(call: &Call) -> usize {
    if call.has(Count) { call.count(Count).unwrap_or(0) as usize } else { 1 }
}

fn handles(call: &Call) -> impl Iterator<Item = Handle> {
    (0..length(call)).map_while(|index| call.handle_at(Request, index))
}

pub fn prepare(visit: &mut Visit) -> Option<()> {
    let prepared = match Envelope::of(visit, Destination) {
        Some(envelope) => (envelope, Some(messages::sent_bytes(&visit.call).unwrap_or(0))),
        None => (Envelope::of(visit, Source)?, None),
    };
    STATE.lock().requests.persistent.insert(visit.call.handle_at(Request, 0)?, prepared);
    Some(())
}

pub fn start(visit: &mut Visit) -> Option<()> {
    let state = &mut *STATE.lock();
    for index in 0..length(&visit.call) {
        let request = visit.call.handle_at(Request, index)?;
        match state.requests.persistent.get(&request).cloned() {
            Some((envelope, Some(bytes))) => _ = envelope.send(bytes, visit, &mut state.matcher),
            Some((envelope, None)) => {
                let posted = envelope.post(&mut state.matcher);
                state.expect(request, posted);
            }
            None => {}
        }
    }
    Some(())
}

pub fn cancel(call: &Call) {
    let receives = &mut STATE.lock().requests.receives;
    if let Some(posted) = call.handle_at(Request, 0).and_then(|request| receives.get_mut(&request))
    {
        posted.is_cancelling = true;
    }
}

pub fn free(call: &Call) {
    let Some(request) = call.handle_at(Request, 0) else { return };
    let state = &mut *STATE.lock();
    state.requests.persistent.remove(&request);
    if let Some(posted) = state.requests.receives.remove(&request) {
        posted.abandon(&mut state.matcher);
    }
}

pub fn before_completion(visit: &mut Visit) {
    let Visit { call, watched, .. } = visit;
    let none = call.library.predefined.get().map(|predefined| predefined.no_request);
    let receives = &STATE.lock().requests.receives;
    for (index, request) in handles(call).enumerate().filter(|&(_, handle)| Some(handle) != none) {
        watched.has_any = true;
        watched
            .receives
            .extend(receives.get(&request).map(|known| (index, request, known.clone())));
    }
    if !watched.receives.is_empty() {
        call.keep_statuses(length(call));
    }
}

pub fn complete(visit: &mut Visit, error: c_int) -> Option<()> {
    let receives = std::mem::take(&mut visit.watched.receives);
    if error != 0 {
        // The other results cannot be relied on, but a request that is over has been overwritten.
        let state = &mut *STATE.lock();
        for (index, request, posted) in receives {
            if visit.call.handle_at(Request, index) != Some(request) {
                state.retire(request, &posted);
                posted.abandon(&mut state.matcher);
            }
        }
        return None;
    }
    let completed = completed(&visit.call);
    visit.results.is_idle = completed == 0 || !visit.watched.has_any;
    if visit.results.is_idle || receives.is_empty() {
        return None;
    }
    let state = &mut *STATE.lock();
    for position in 0..completed {
        let index = visit.call.int_at(Index, position).map_or(position, |index| index as usize);
        if let Ok(place) = receives.binary_search_by_key(&index, |&(index, ..)| index) {
            let (_, request, posted) = receives[place].clone();
            state.retire(request, &posted);
            posted.arrive(&visit.call.status_at(position)?, visit, &mut state.matcher);
        }
    }
    Some(())
}

/// How many statuses the call has filled in. `MPI_UNDEFINED` is negative.
fn completed(call: &Call) -> usize {
    if !call.is_flagged() {
        0
    } else if let Some(count) = call.int_at(IndexCount, 0) {
        count.max(0) as usize
    } else if let Some(index) = call.int_at(Index, 0) {
        usize::from(index >= 0)
    } else {
        length(call)
    }
}
