//! A process's running totals: memory in use, and bytes that collectives have moved.
//!
//! One thread may free what another allocated, and their records arrive in any order. So changes
//! are kept until no earlier one can be missing.

use super::queues::Queues;
use crate::ingest::output::Output;
use rustc_hash::FxHashMap;
use spanwise_trace::{DeviceId, Event, Kind, NameId, Nanos, ProcessId, TrackId, Value};
use spanwise_wire::record::Space;

const MAX_PENDING: usize = 1 << 18;

pub enum Change {
    Allocated { space: Space, device: u32, address: u64, bytes: u64 },
    Freed { space: Space, address: u64 },
    Count { name: NameId, bytes: u64 },
}

#[derive(Clone, Copy)]
struct Block {
    space: Space,
    device: Option<DeviceId>,
    address: u64,
    bytes: u64,
}

pub struct Ledger {
    process: ProcessId,
    pending: Vec<(Nanos, Change)>,
    /// The time of the latest change that was made.
    time: Nanos,
    /// By whether it is scratch memory, and address.
    blocks: FxHashMap<(bool, u64), Block>,
    totals: FxHashMap<(NameId, Option<DeviceId>), (TrackId, i64)>,
    track: Option<TrackId>,
}

impl Ledger {
    pub fn new(process: ProcessId) -> Self {
        let (pending, blocks, totals) = Default::default();
        Self { process, pending, time: 0, blocks, totals, track: None }
    }

    pub fn add(&mut self, time: Nanos, change: Change) {
        self.pending.push((time, change));
    }

    pub fn earliest(&self) -> Option<Nanos> {
        self.pending.iter().map(|&(time, _)| time).min()
    }

    pub fn resolve(&mut self, until: Nanos, queues: &Queues, out: &mut Output) {
        self.pending.sort_by_key(|&(time, _)| time);
        let due = self.pending.partition_point(|&(time, _)| time < until);
        let due = due.max(self.pending.len().saturating_sub(MAX_PENDING));
        for (time, change) in self.pending.drain(..due).collect::<Vec<_>>() {
            self.time = self.time.max(time);
            match change {
                Change::Allocated { space, device, address, bytes } => {
                    self.free(space, address, out);
                    let device = (space != Space::Pinned).then(|| queues.device(device, out));
                    let block = Block { space, device, address, bytes };
                    self.blocks.insert((space == Space::Scratch, address), block);
                    self.record("allocate", block, 1, out);
                }
                Change::Freed { space, address } => self.free(space, address, out),
                Change::Count { name, bytes } => self.add_to_total(name, None, bytes as i64, out),
            }
        }
    }

    pub fn finish(self, out: &mut Output) {
        self.totals.values().for_each(|&(track, _)| out.end_counter(track));
    }

    fn free(&mut self, space: Space, address: u64, out: &mut Output) {
        if let Some(block) = self.blocks.remove(&(space == Space::Scratch, address)) {
            self.record("free", block, -1, out);
        }
    }

    fn record(&mut self, verb: &str, block: Block, sign: i64, out: &mut Output) {
        let memory = match block.space {
            Space::Device => "device memory",
            Space::Pinned => "pinned memory",
            Space::Managed => "managed memory",
            Space::Scratch => "scratch memory",
        };
        let track = *self.track.get_or_insert_with(|| out.process_track(self.process, "Memory"));
        let (name, kind) = (out.name(format!("{verb} {memory}")), Kind::Allocation);
        let event = Event {
            start: self.time,
            end: self.time,
            value: block.bytes,
            name,
            kind,
            ..Event::default()
        };
        let address = (block.space != Space::Scratch)
            .then(|| out.arg("address", Value::Address(block.address)));
        out.add(track, event, address.as_slice());
        let name = out.name(format!("{memory} in use"));
        self.add_to_total(name, block.device, sign.wrapping_mul(block.bytes as i64), out);
    }

    fn add_to_total(
        &mut self,
        name: NameId,
        device: Option<DeviceId>,
        bytes: i64,
        out: &mut Output,
    ) {
        let new = || (out.counter_track(self.process, device, name, "bytes"), 0);
        let (track, total) = self.totals.entry((name, device)).or_insert_with(new);
        *total = total.saturating_add(bytes);
        out.count(*track, self.time, *total as f64);
    }
}
