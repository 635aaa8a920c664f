//! Joins GPU work to the call that launched it, and to the work that it waited for; a call to
//! the call that made it; and the two ends of a message.
//!
//! Events arrive in order of their start, so a link's origin has always been seen already. Only so
//! many origins are remembered: far more than any GPU's queues can hold.

use crate::{Catalog, Event, Kind, NameId, Nanos, ProcessId, Recent, TrackId, Worlds};
use rustc_hash::FxHashMap;
use std::collections::VecDeque;

/// At least this many calls, and as many signals, are remembered.
const REMEMBERED: usize = 1 << 18;
/// For each queue: pieces of work, and waits that no work has followed yet.
const REMEMBERED_BY_QUEUE: usize = 1 << 14;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LinkKind {
    /// From a call to its work. A graph's launch has a link to each node.
    Launch,
    /// From work on one queue to work that had to wait for it.
    Wait,
    /// From a call to a call that was made inside it, on the same thread.
    Parent,
    /// From a message's sending to its receipt.
    Message,
    /// From a message's receipt to its sending, which the error of two clocks has put later.
    EarlyMessage,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Link {
    pub kind: LinkKind,
    pub from: Origin,
}

/// The event at which a link starts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Origin {
    /// Only a message can come from another file than that of the link's end.
    pub file: usize,
    /// That of its entry, unless it lies before the window.
    pub number: Option<u64>,
    pub track: TrackId,
    pub name: NameId,
    pub start: Nanos,
}

#[derive(Default)]
pub struct Joiner {
    calls: Recent<(usize, ProcessId, u64), Origin, REMEMBERED>,
    /// By link number: the signalling queue, and the correlation of the call.
    signals: Recent<(usize, u64), (TrackId, u64), REMEMBERED>,
    queues: FxHashMap<(usize, TrackId), Queue>,
    /// The calls of each thread that may still be open, outermost first, with their ends.
    open_calls: FxHashMap<(usize, TrackId), Vec<(Origin, Nanos)>>,
    worlds: Worlds,
    /// The end that came first, by world, channel and number.
    messages: Recent<(Option<u32>, u64, u64), (Kind, Origin), REMEMBERED>,
    links: Vec<Link>,
}

#[derive(Default)]
struct Queue {
    /// With its correlation.
    work: VecDeque<(u64, Origin)>,
    /// The correlation of the call that waits, and the signal that it waits for.
    waits: VecDeque<(u64, (TrackId, u64))>,
}

impl Joiner {
    pub fn new(worlds: Worlds) -> Self {
        Self { worlds, ..Self::default() }
    }

    /// Takes note of the event, and returns the links that end at it.
    pub fn join(
        &mut self,
        file: usize,
        catalog: &Catalog,
        track: TrackId,
        event: &Event,
        number: Option<u64>,
    ) -> &[Link] {
        self.links.clear();
        let origin = Origin { file, number, track, name: event.name, start: event.start };
        if event.kind == Kind::Call {
            let open = self.open_calls.entry((file, track)).or_default();
            while open.pop_if(|(_, end)| *end <= event.start || *end < event.end).is_some() {}
            self.links.extend(open.last().map(|&(from, _)| Link { kind: LinkKind::Parent, from }));
            open.push((origin, event.end));
        }
        if event.correlation == 0 {
            return &self.links;
        }
        let call = || (file, catalog.process_of(track), event.correlation);
        match event.kind {
            // A runtime call and the driver call inside it share a correlation. Users know the outer.
            Kind::Call if self.calls.get(&call()).is_none() => self.calls.insert(call(), origin),
            Kind::Signal => self.signals.insert((file, event.value), (track, event.correlation)),
            Kind::Wait => {
                if let Some(&signal) = self.signals.get(&(file, event.value)) {
                    remember(
                        &mut self.queues.entry((file, track)).or_default().waits,
                        (event.correlation, signal),
                    );
                }
            }
            Kind::Send | Kind::Receive => {
                let world = self.worlds.of(file, catalog.process_of(track));
                let message = (world, event.value, event.correlation);
                match (self.messages.remove(&message), event.kind) {
                    (Some((Kind::Send, from)), Kind::Receive) => {
                        self.links.push(Link { kind: LinkKind::Message, from })
                    }
                    (Some((Kind::Receive, from)), Kind::Send) => {
                        self.links.push(Link { kind: LinkKind::EarlyMessage, from })
                    }
                    _ => self.messages.insert(message, (event.kind, origin)),
                }
            }
            kind if kind.is_gpu_work() => {
                self.links.extend(
                    self.calls.get(&call()).map(|&from| Link { kind: LinkKind::Launch, from }),
                );
                self.end_waits(file, track, event.correlation);
                remember(
                    &mut self.queues.entry((file, track)).or_default().work,
                    (event.correlation, origin),
                );
            }
            _ => {}
        }
        &self.links
    }

    fn end_waits(&mut self, file: usize, track: TrackId, correlation: u64) {
        let next_wait = |queues: &mut FxHashMap<_, Queue>| {
            let waits = &mut queues.get_mut(&(file, track))?.waits;
            waits.front().filter(|(call, _)| *call < correlation)?;
            waits.pop_front()
        };
        while let Some((_, (signaller, call))) = next_wait(&mut self.queues) {
            let Some(Queue { work, .. }) = self.queues.get(&(file, signaller)) else { continue };
            let before = work.partition_point(|&(launch, _)| launch < call);
            let link =
                before.checked_sub(1).map(|last| Link { kind: LinkKind::Wait, from: work[last].1 });
            self.links.extend(link.filter(|link| !self.links.contains(link)));
        }
    }
}

fn remember<T>(list: &mut VecDeque<T>, item: T) {
    if list.len() == REMEMBERED_BY_QUEUE {
        list.pop_front();
    }
    list.push_back(item);
}
