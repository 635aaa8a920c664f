//! Numbers messages so that sender and receiver agree, without a word between them.
//!
//! The messages of one channel cannot overtake each other: the nth that is sent goes to the nth
//! receive that was *posted*, of those that get one from there. Receives can complete in any order,
//! and a wildcard's channel is known only then. So an arrival is held back until every earlier
//! receive that could have taken from its channel is accounted for.

use spanwise_wire::Ticks;
use std::collections::{BTreeMap, BTreeSet, VecDeque};

/// A program that never reuses a tag must not fill the memory. Further channels are not counted.
const MAX_CHANNELS: usize = 1 << 16;
/// Nor must one that never completes a receive. Beyond this many behind it, it is given up on.
const MAX_HELD: usize = 1 << 16;
/// In place of a message's number, which counts from one.
const UNCOUNTED: u64 = 0;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Channel {
    pub communicator: u64,
    pub peer: u32,
    pub tag: u32,
}

/// What a receive accepts; `None` is a wildcard.
#[derive(Clone, Copy)]
pub struct Filter {
    pub communicator: u64,
    pub peer: Option<u32>,
    pub tag: Option<u32>,
}

/// A receive that has been posted.
#[derive(Clone, Copy)]
pub struct Receipt {
    pub filter: Filter,
    pub order: u64,
}

/// One end of a message, for the trace.
#[derive(Clone, Copy)]
pub struct Moment {
    pub tid: u32,
    pub time: Ticks,
    pub bytes: u64,
}

struct Entry {
    order: u64,
    is_done: bool,
    moment: Option<Moment>,
}

#[derive(Default)]
pub struct Matcher {
    sent: BTreeMap<Channel, u64>,
    received: BTreeMap<Channel, u64>,
    posts: u64,
    /// Receives that have no number yet, in the order of their posting.
    queues: BTreeMap<Channel, VecDeque<Entry>>,
    wildcards: BTreeMap<u64, Filter>,
    behind_wildcards: BTreeSet<Channel>,
}

impl Filter {
    pub fn channel(self) -> Option<Channel> {
        Some(Channel { communicator: self.communicator, peer: self.peer?, tag: self.tag? })
    }

    fn accepts(self, channel: Channel) -> bool {
        self.communicator == channel.communicator
            && self.peer.is_none_or(|peer| peer == channel.peer)
            && self.tag.is_none_or(|tag| tag == channel.tag)
    }
}

impl Matcher {
    /// Returns the message's number.
    pub fn send(&mut self, channel: Channel) -> u64 {
        next(&mut self.sent, channel)
    }

    pub fn post(&mut self, filter: Filter) -> Receipt {
        self.posts += 1;
        let order = self.posts;
        match filter.channel() {
            Some(channel) => {
                let entry = Entry { order, is_done: false, moment: None };
                self.queues.entry(channel).or_default().push_back(entry);
            }
            None => _ = self.wildcards.insert(order, filter),
        }
        Receipt { filter, order }
    }

    /// The receive has taken a message from the channel, or none. `numbered` is given each arrival
    /// whose number that settles.
    pub fn finish(
        &mut self,
        Receipt { filter, order }: Receipt,
        taken: Option<Channel>,
        moment: Option<Moment>,
        mut numbered: impl FnMut(Channel, u64, Moment),
    ) {
        let was_wildcard = self.wildcards.remove(&order).is_some();
        if let Some(channel) = filter.channel().or(taken) {
            let queue = self.queues.entry(channel).or_default();
            let done = Entry { order, is_done: true, moment };
            match queue.binary_search_by_key(&order, |entry| entry.order) {
                Ok(place) if taken.is_some() => queue[place] = done,
                Ok(place) => _ = queue.remove(place),
                Err(place) if was_wildcard => queue.insert(place, done),
                Err(_) => {}
            }
            self.settle(channel, &mut numbered);
        }
        if was_wildcard {
            for channel in std::mem::take(&mut self.behind_wildcards) {
                self.settle(channel, &mut numbered);
            }
        }
    }

    pub fn forget(&mut self, communicator: u64) {
        let first = Channel { communicator, peer: 0, tag: 0 };
        let last = Channel { communicator, peer: u32::MAX, tag: u32::MAX };
        for counts in [&mut self.sent, &mut self.received] {
            while let Some((&channel, _)) = counts.range(first..=last).next() {
                counts.remove(&channel);
            }
        }
    }

    fn settle(&mut self, channel: Channel, numbered: &mut impl FnMut(Channel, u64, Moment)) {
        let Some(queue) = self.queues.get_mut(&channel) else { return };
        while let Some(&Entry { order, is_done, moment }) = queue.front() {
            let is_in_doubt = || self.wildcards.range(..order).any(|(_, any)| any.accepts(channel));
            if !is_done && (queue.len() <= MAX_HELD || !queue[MAX_HELD].is_done) {
                return;
            }
            if queue.len() <= MAX_HELD && self.behind_wildcards.len() <= MAX_HELD && is_in_doubt() {
                self.behind_wildcards.insert(channel);
                return;
            }
            queue.pop_front();
            let number = next(&mut self.received, channel);
            moment.into_iter().for_each(|moment| numbered(channel, number, moment));
        }
        self.queues.remove(&channel);
    }
}

fn next(counts: &mut BTreeMap<Channel, u64>, channel: Channel) -> u64 {
    if counts.len() >= MAX_CHANNELS && !counts.contains_key(&channel) {
        return UNCOUNTED;
    }
    let count = counts.entry(channel).or_default();
    *count += 1;
    *count
}
