//! The payload of an events block. Everything is a varint.
//!
//! ```text
//! payload  | number of runs | run ... | number of argument lists | list ... |
//! run      | track | events | mask of the columns that vary | 7 columns |
//! column   one value for each event if it varies, else one for them all
//! list     | number of arguments | key, type, length in bytes, value | ...
//! ```
//!
//! Starts and correlations are differences from the event before, so that they stay small.

use super::block::{Contents, MAX_EVENTS};
use super::varint::{self, put, take, take_u32, unzigzag, zigzag};
use crate::{Arg, ArgTable, ArgsId, Batch, Event, Flags, Kind, NameId, Nanos, Run, TrackId, Value};

const START: u8 = 1 << 0;
const DURATION: u8 = 1 << 1;
const NAME: u8 = 1 << 2;
const KIND_AND_FLAGS: u8 = 1 << 3;
const CORRELATION: u8 = 1 << 4;
const VALUE: u8 = 1 << 5;
const ARGS: u8 = 1 << 6;

/// Some events of a track, sorted by start, and at least one.
pub type Piece<'a> = (TrackId, &'a [Event]);

pub fn encode(pieces: &[Piece], args: &ArgTable, out: &mut Vec<u8>) -> Contents {
    let mut used = UsedArgs::default();
    let mut latest_end = 0;
    put(out, pieces.len() as u64);
    for &(track, events) in pieces {
        let (varying, run_end) = survey(events);
        latest_end = latest_end.max(run_end);
        [track.0.into(), events.len() as u64, varying.into()]
            .into_iter()
            .for_each(|number| put(out, number));

        let part = |column| if varying & column != 0 { events } else { &events[..1] };
        let (mut start, mut correlation) = (0, 0);
        put_column(out, events, |event| {
            event.start.wrapping_sub(std::mem::replace(&mut start, event.start))
        });
        put_column(out, events, Event::duration);
        put_column(out, part(NAME), |event| event.name.0.into());
        put_column(out, part(KIND_AND_FLAGS), kind_and_flags);
        // Ranges between calls have none, and must not break the calls' steady count.
        put_column(out, part(CORRELATION), |event| match event.correlation {
            0 => 0,
            next => correlation_step(std::mem::replace(&mut correlation, next), next),
        });
        put_column(out, part(VALUE), |event| event.value);
        put_column(out, part(ARGS), |event| used.renumber(event.args));
    }
    put(out, used.lists.len() as u64);
    used.lists.iter().for_each(|&id| put_args(out, args.get(id)));

    let tracks = || pieces.iter().map(|&(track, _)| track);
    Contents {
        events: pieces.iter().map(|(_, events)| events.len() as u32).sum(),
        earliest_start: pieces.iter().map(|(_, events)| events[0].start).min().unwrap_or(0),
        latest_end,
        lowest_track: tracks().min().unwrap_or_default(),
        highest_track: tracks().max().unwrap_or_default(),
    }
}

/// The columns that vary, and the latest end.
fn survey(events: &[Event]) -> (u8, Nanos) {
    let first = &events[0];
    let (mut name, mut tag, mut correlation, mut value, mut args, mut end) = (0, 0, 0, 0, 0, 0);
    for event in events {
        name |= event.name.0 ^ first.name.0;
        tag |= (event.kind as u8 ^ first.kind as u8) | (event.flags.bits() ^ first.flags.bits());
        correlation |= event.correlation ^ first.correlation;
        value |= event.value ^ first.value;
        args |= event.args.0 ^ first.args.0;
        end = end.max(event.end);
    }
    let varies = [
        (NAME, name != 0),
        (KIND_AND_FLAGS, tag != 0),
        (CORRELATION, correlation != 0),
        (VALUE, value != 0),
        (ARGS, args != 0),
    ];
    (
        varies
            .iter()
            .filter(|(_, varies)| *varies)
            .fold(START | DURATION, |mask, (column, _)| mask | column),
        end,
    )
}

/// Reuses the batch's memory. Leaves out events of a kind that it does not know.
pub fn decode(bytes: &mut &[u8], batch: &mut Batch) -> Option<()> {
    let mut spare = std::mem::take(&mut batch.runs).into_iter().map(|run| run.events);
    let mut room = MAX_EVENTS;
    for _ in 0..take(bytes)? {
        let (track, count, varying) =
            (TrackId(take_u32(bytes)?), take_u32(bytes)? as usize, take(bytes)? as u8);
        room = room.checked_sub(count)?;
        let mut events = spare.next().unwrap_or_default();
        events.resize(count, Event::default());
        let mut columns = Columns { bytes, events: &mut events, varying };

        let (mut start, mut correlation, mut unknown) = (0u64, 0, Vec::new());
        columns.take(START, |event, step, _| {
            start = start.saturating_add(step);
            event.start = start;
        })?;
        columns.take(DURATION, |event, duration, _| {
            event.end = event.start.saturating_add(duration)
        })?;
        columns.take(NAME, |event, name, _| event.name = NameId(name as u32))?;
        columns.take(KIND_AND_FLAGS, |event, both, index| {
            match Kind::ALL.get(both as usize & 0x7f) {
                Some(&kind) => {
                    (event.kind, event.flags) = (kind, Flags::from_bits_retain((both >> 7) as u8))
                }
                None => unknown.push(index),
            }
        })?;
        columns.take(CORRELATION, |event, step, _| {
            if step != 0 {
                let before = if varying & CORRELATION != 0 { correlation } else { 0 };
                correlation = correlation_after(before, step);
            }
            event.correlation = if step != 0 { correlation } else { 0 };
        })?;
        columns.take(VALUE, |event, value, _| event.value = value)?;
        columns.take(ARGS, |event, args, _| event.args = ArgsId(args as u32))?;

        if !unknown.is_empty() {
            let mut indexes = 0..;
            events.retain(|_| {
                indexes.next().is_some_and(|index| unknown.binary_search(&index).is_err())
            });
        }
        batch.runs.push(Run { track, events });
    }
    batch.args = ArgTable::default();
    for _ in 0..take(bytes)? {
        batch.args.append(take_args(bytes)?.into());
    }
    Some(())
}

#[inline(always)]
fn kind_and_flags(event: &Event) -> u64 {
    event.kind as u64 | u64::from(event.flags.bits()) << 7
}

/// Never zero, which stands for no correlation. The one step that would come out as zero,
/// from a number to the same number with its top bit flipped, cannot occur below 2^63.
#[inline(always)]
fn correlation_step(before: u64, after: u64) -> u64 {
    zigzag(after.wrapping_sub(before) as i64).wrapping_add(1)
}

#[inline(always)]
fn correlation_after(before: u64, step: u64) -> u64 {
    before.wrapping_add(unzigzag(step - 1) as u64)
}

#[inline(always)]
fn put_column(out: &mut Vec<u8>, events: &[Event], mut value: impl FnMut(&Event) -> u64) {
    // Through a small array, which spares each byte the question of whether `out` must grow.
    const CHUNK: usize = 64;
    const ROOM: usize = (CHUNK * varint::MAX_BYTES).next_power_of_two();
    let mut bytes = [0; ROOM];
    for chunk in events.chunks(CHUNK) {
        let mut length = 0;
        for event in chunk {
            varint::for_each_byte(value(event), |byte| {
                bytes[length % ROOM] = byte;
                length += 1;
            });
        }
        out.extend_from_slice(&bytes[..length]);
    }
}

struct Columns<'a, 'b> {
    bytes: &'a mut &'b [u8],
    events: &'a mut [Event],
    varying: u8,
}

impl Columns<'_, '_> {
    #[inline(always)]
    fn take(&mut self, column: u8, mut set: impl FnMut(&mut Event, u64, usize)) -> Option<()> {
        let mut bytes = *self.bytes;
        if self.varying & column != 0 {
            for (index, event) in self.events.iter_mut().enumerate() {
                set(event, take(&mut bytes)?, index);
            }
        } else {
            let value = take(&mut bytes)?;
            self.events.iter_mut().enumerate().for_each(|(index, event)| set(event, value, index));
        }
        *self.bytes = bytes;
        Some(())
    }
}

/// A block holds only the lists that its own events use, numbered from one as they first appear.
#[derive(Default)]
struct UsedArgs {
    lists: Vec<ArgsId>,
    numbers: rustc_hash::FxHashMap<ArgsId, u64>,
}

impl UsedArgs {
    fn renumber(&mut self, id: ArgsId) -> u64 {
        if id == ArgsId(0) {
            return 0;
        }
        *self.numbers.entry(id).or_insert_with(|| {
            self.lists.push(id);
            self.lists.len() as u64
        })
    }
}

fn put_args(out: &mut Vec<u8>, args: &[Arg]) {
    put(out, args.len() as u64);
    let mut value = Vec::new();
    for arg in args {
        let (kind, numbers): (u64, &[u64]) = match arg.value {
            Value::Unsigned(number) => (0, &[number]),
            Value::Signed(number) => (1, &[zigzag(number)]),
            // Round numbers have their zeroes at the low end.
            Value::Float(bits) => (2, &[bits.swap_bytes()]),
            Value::Bool(truth) => (3, &[truth.into()]),
            Value::Text(name) => (4, &[name.0.into()]),
            Value::Extent(extent) => (5, &extent.map(u64::from)),
            Value::Address(address) => (6, &[address]),
        };
        value.clear();
        numbers.iter().for_each(|&number| put(&mut value, number));
        put(out, arg.key.0.into());
        put(out, kind);
        varint::put_bytes(out, &value);
    }
}

/// Leaves out arguments of a type that it does not know.
fn take_args(bytes: &mut &[u8]) -> Option<Vec<Arg>> {
    let mut args = Vec::new();
    for _ in 0..take(bytes)? {
        let (key, kind) = (NameId(take_u32(bytes)?), take(bytes)?);
        let value = &mut varint::take_bytes(bytes)?;
        let value = match kind {
            0 => Value::Unsigned(take(value)?),
            1 => Value::Signed(unzigzag(take(value)?)),
            2 => Value::Float(take(value)?.swap_bytes()),
            3 => Value::Bool(take(value)? != 0),
            4 => Value::Text(NameId(take_u32(value)?)),
            5 => Value::Extent([take_u32(value)?, take_u32(value)?, take_u32(value)?]),
            6 => Value::Address(take(value)?),
            _ => continue,
        };
        args.push(Arg { key, value });
    }
    Some(args)
}
