//! Sends, receives and probes.

use super::abi::{ANY_TAG, Status};
use super::communicators::{self, Communicator};
use super::matching::{Channel, Filter, Matcher, Moment, Receipt};
use super::table::Parameter::{self, *};
use super::visit::{Visit, thread_id};
use super::{STATE, call::Call};
use crate::argument::Value;
use crate::names::{Name, mix};
use crate::thread;
use spanwise_wire::record::Record;
use std::ffi::c_int;
use std::sync::Arc;

/// Whom a message is for, or may come from.
#[derive(Clone)]
pub struct Envelope {
    communicator: Arc<Communicator>,
    filter: Filter,
}

/// A receive that is under way.
#[derive(Clone)]
pub struct Posted {
    communicator: Arc<Communicator>,
    pub receipt: Receipt,
    pub is_cancelling: bool,
}

impl Envelope {
    /// `side` is the destination or the source. `None` if the call has none, or it is nobody.
    pub fn of(visit: &Visit, side: Parameter) -> Option<Self> {
        let (call, rank) = (&visit.call, visit.call.int(side)?);
        let communicator = Arc::clone(visit.communicator.as_ref()?);
        let tag = call.int(if side == Source { ReceiveTag } else { SendTag })?;
        let is_any = rank == call.library.abi.any_source();
        let filter = Filter {
            communicator: communicator.id,
            peer: if is_any { None } else { Some(communicator.peer(rank)?) },
            tag: if tag == ANY_TAG { None } else { Some(tag.try_into().ok()?) },
        };
        Some(Self { communicator, filter })
    }

    pub fn send(&self, bytes: u64, visit: &mut Visit, matcher: &mut Matcher) -> Option<()> {
        let channel = self.filter.channel()?;
        let number = matcher.send(channel);
        visit.results.add_bytes(bytes, 0);
        let moment = Moment { tid: thread_id(), time: visit.start, bytes };
        visit.is_recorded.then(|| write(&self.communicator, false, channel, number, moment))
    }

    pub fn post(self, matcher: &mut Matcher) -> Posted {
        let receipt = matcher.post(self.filter);
        Posted { communicator: self.communicator, receipt, is_cancelling: false }
    }

    /// With the wildcards filled in.
    fn resolved(mut self, status: &Status) -> Self {
        self.filter.peer = self.filter.peer.or(self.communicator.peer(status.source));
        self.filter.tag = self.filter.tag.or(status.tag.try_into().ok());
        self
    }
}

impl Posted {
    /// Returns the channel that the message came from, unless the receive was cancelled.
    pub fn arrive(
        self,
        status: &Status,
        visit: &mut Visit,
        matcher: &mut Matcher,
    ) -> Option<Channel> {
        let envelope =
            Envelope { communicator: Arc::clone(&self.communicator), filter: self.receipt.filter };
        let taken = envelope.resolved(status).filter.channel().filter(|_| !status.is_cancelled);
        let moment = Moment { tid: thread_id(), time: visit.end, bytes: status.bytes };
        self.finish(taken, visit.is_recorded.then_some(moment), matcher);
        taken.inspect(|_| visit.results.add_bytes(0, status.bytes))
    }

    /// For a receive whose end is not seen. It keeps the later messages' numbers right.
    pub fn abandon(self, matcher: &mut Matcher) {
        let taken = self.receipt.filter.channel().filter(|_| !self.is_cancelling);
        self.finish(taken, None, matcher);
    }

    fn finish(self, taken: Option<Channel>, moment: Option<Moment>, matcher: &mut Matcher) {
        matcher.finish(self.receipt, taken, moment, |channel, number, moment| {
            write(&self.communicator, true, channel, number, moment)
        });
    }
}

pub fn sent_bytes(call: &Call) -> Option<u64> {
    call.library.bytes(call.count(SendCount)?, call.handle(SendType)?)
}

pub fn transfer(visit: &mut Visit, error: c_int) -> Option<()> {
    if error != 0 && !visit.call.library.abi.is_truncation(error) {
        return None;
    }
    let outgoing = Envelope::of(visit, Destination).map(|to| (to, sent_bytes(&visit.call)));
    let state = &mut *STATE.lock();
    if let Some((envelope, bytes)) = outgoing {
        envelope.send(bytes.unwrap_or(0), visit, &mut state.matcher);
    }
    let envelope = Envelope::of(visit, Source)?;
    if let Some(request) = visit.call.handle_at(Request, 0) {
        let posted = envelope.post(&mut state.matcher);
        state.expect(request, posted);
        return Some(());
    }
    let (filter, status) = (envelope.filter, visit.call.status_at(0)?);
    let channel = envelope.post(&mut state.matcher).arrive(&status, visit, &mut state.matcher)?;
    show_wildcards(filter, channel, visit);
    Some(())
}

pub fn probe(visit: &mut Visit) -> Option<()> {
    visit.results.is_idle = !visit.call.is_flagged();
    let envelope = Envelope::of(visit, Source).filter(|_| !visit.results.is_idle)?;
    let (filter, envelope) = (envelope.filter, envelope.resolved(&visit.call.status_at(0)?));
    show_wildcards(filter, envelope.filter.channel()?, visit);
    // A probe that claims its message takes a receive's place in the order.
    let message = visit.call.handle_at(Message, 0)?;
    let state = &mut *STATE.lock();
    state.requests.claimed.insert(message, envelope.post(&mut state.matcher));
    Some(())
}

pub fn before_collect(visit: &mut Visit) {
    let Some(message) = visit.call.handle_at(Message, 0) else { return };
    if let Some(posted) = STATE.lock().requests.claimed.remove(&message) {
        visit.communicator = Some(Arc::clone(&posted.communicator));
        let Filter { peer, tag, .. } = posted.receipt.filter;
        (visit.results.source, visit.results.tag) = (peer, tag);
        visit.watched.receives.push((0, message, posted));
        visit.call.keep_statuses(1);
    }
}

pub fn collect(visit: &mut Visit, error: c_int) -> Option<()> {
    let (.., posted) = visit.watched.receives.pop()?;
    let state = &mut *STATE.lock();
    match (error, visit.call.handle_at(Request, 0), visit.call.status_at(0)) {
        (0, Some(request), _) => state.expect(request, posted),
        (0, _, Some(status)) => _ = posted.arrive(&status, visit, &mut state.matcher),
        _ => posted.abandon(&mut state.matcher),
    }
    Some(())
}

fn show_wildcards(filter: Filter, channel: Channel, visit: &mut Visit) {
    visit.results.source = filter.peer.is_none().then_some(channel.peer);
    visit.results.tag = filter.tag.is_none().then_some(channel.tag);
}

/// `any` communicator knows this process's rank in the world.
fn write(any: &Communicator, received: bool, channel: Channel, number: u64, moment: Moment) {
    let (Channel { communicator, peer, tag }, Moment { tid, time, bytes }) = (channel, moment);
    let own = any.group.world_rank;
    let (from, to) = if received { (peer, own) } else { (own, peer) };
    let channel = mix(mix(communicator, u64::from(from) << 32 | u64::from(to)), tag.into());
    let name = Name::new(if received { b"message received" } else { b"message sent" });
    thread::with(|thread| {
        thread.argument("communicator", communicators::label(communicator));
        for (key, number) in [("peer", peer.into()), ("tag", tag.into()), ("bytes", bytes)] {
            thread.argument(key, Value::Unsigned(number));
        }
        thread.event(name, |name| Record::Message { name, received, tid, channel, number, time })
    });
}
