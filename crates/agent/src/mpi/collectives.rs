//! The bytes that a collective takes from one rank and gives it, and what its times prove.

use super::call::Call;
use super::communicators::Group;
use super::table::Parameter::{self, *};
use super::visit::Visit;
use crate::{pause, thread};
use spanwise_wire::record::Record;
use std::sync::atomic::Ordering::Relaxed;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pattern {
    Barrier,
    Broadcast,
    Reduce,
    AllReduce,
    Scan,
    ReduceScatter,
    Gather,
    Scatter,
    AllGather,
    AllToAll,
}

/// The parameters of one direction: a count or an array of them, and a type or an array of them.
struct Side(Parameter, Parameter, Parameter, Parameter);

const SENT: Side = Side(SendCount, SendCounts, SendType, SendTypes);
const RECEIVED: Side = Side(ReceiveCount, ReceiveCounts, ReceiveType, ReceiveTypes);

/// Every member calls a communicator's collectives in the same order, so the count names one.
pub fn count(visit: &mut Visit) {
    if let Some(communicator) = &visit.communicator {
        visit.sequence = communicator.collectives.fetch_add(1, Relaxed);
    }
}

pub fn finish(visit: &mut Visit, pattern: Pattern) -> Option<()> {
    let communicator = visit.communicator.as_ref().filter(|known| !known.group.is_inter)?;
    let (call, group) = (&visit.call, &*communicator.group);
    let is_root = call.int(Root) == Some(group.rank as i32);
    let (sent, received) = traffic(call, group, pattern, is_root)?;
    if pattern != Pattern::Barrier {
        visit.results.add_bytes(sent, received);
    }

    // Only data that must get through forces an order: a library may skip an empty operation.
    let is_uniform = !call.has(SendCounts) && !call.has(ReceiveCounts);
    let has_data = pattern == Pattern::Barrier || is_uniform && sent.max(received) > 0;
    let (gives, takes) = match pattern {
        Pattern::Broadcast | Pattern::Scatter => (is_root, !is_root),
        Pattern::Reduce | Pattern::Gather => (!is_root, is_root),
        Pattern::Scan => return None,
        _ => (true, true),
    };
    if has_data && !call.has(Request) && group.peers.len() > 1 && !pause::is_paused() {
        let Visit { sequence, start, end, .. } = *visit;
        let communicator = communicator.id;
        thread::with(|thread| {
            thread.write(Record::Collective { communicator, sequence, gives, takes, start, end })
        });
    }
    Some(())
}

/// Sent and received. It reads no argument that the standard calls insignificant at this rank.
fn traffic(call: &Call, group: &Group, pattern: Pattern, is_root: bool) -> Option<(u64, u64)> {
    let own = |side| part(call, side, group.rank as usize);
    let all = |side: &Side| match call.has(side.1) {
        true => (0..group.peers.len())
            .try_fold(0u64, |sum, rank| sum.checked_add(part(call, side, rank)?)),
        false => part(call, side, 0)?.checked_mul(group.peers.len() as u64),
    };
    let is_in_place = |buffer| call.word(buffer) == Some(call.library.abi.in_place());
    let sent = if is_in_place(SendBuffer) { &RECEIVED } else { &SENT };
    let received = if is_in_place(ReceiveBuffer) { &SENT } else { &RECEIVED };
    Some(match (pattern, is_root) {
        (Pattern::Barrier, _) => (0, 0),
        (Pattern::AllReduce | Pattern::Scan, _) | (Pattern::Reduce, true) => {
            own(sent).map(|bytes| (bytes, bytes))?
        }
        (Pattern::Broadcast, true) | (Pattern::Reduce | Pattern::Gather, false) => (own(sent)?, 0),
        (Pattern::Broadcast | Pattern::Scatter, false) => (0, own(received)?),
        (Pattern::AllGather, _) | (Pattern::Gather, true) => (own(sent)?, all(received)?),
        (Pattern::Scatter, true) => (all(sent)?, own(received)?),
        (Pattern::ReduceScatter, _) => (all(received)?, own(received)?),
        (Pattern::AllToAll, _) => (all(sent)?, all(received)?),
    })
}

/// The bytes that concern one rank.
fn part(call: &Call, &Side(count, counts, datatype, types): &Side, rank: usize) -> Option<u64> {
    let count = call.count(count).or_else(|| call.count_at(counts, rank))?;
    call.library.bytes(count, call.handle(datatype).or_else(|| call.handle_at(types, rank))?)
}
