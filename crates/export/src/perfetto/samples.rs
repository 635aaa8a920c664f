//! CPU samples, as those of Perfetto's own profiler, so that its flame graphs work on them.

use super::fields::{interned, packet, sample};
use super::packets::Packets;
use rustc_hash::FxHashMap;
use spanwise_analysis::profile::Function;
use spanwise_trace::{Catalog, Event, LocationId, StackId};
use std::io;

/// The ids of what has been interned.
#[derive(Default)]
pub struct Samples {
    stacks: FxHashMap<(usize, StackId), u64>,
    /// Outermost first.
    locations: FxHashMap<(usize, LocationId), Vec<u64>>,
    frames: FxHashMap<Function, u64>,
    mappings: FxHashMap<String, u64>,
}

impl Samples {
    pub fn write(
        &mut self,
        file: usize,
        catalog: &Catalog,
        (pid, tid): (u32, u32),
        event: &Event,
        packets: &mut Packets,
    ) -> io::Result<()> {
        let stack = self.stack(file, catalog, event.stack(), packets);
        packets.timed(event.start, packet::PERF_SAMPLE, |fields| {
            fields
                .number(sample::PID, pid)
                .number(sample::TID, tid)
                .number(sample::CALLSTACK_IID, stack)
        })
    }

    fn stack(
        &mut self,
        file: usize,
        catalog: &Catalog,
        stack: StackId,
        packets: &mut Packets,
    ) -> u64 {
        if let Some(&id) = self.stacks.get(&(file, stack)) {
            return id;
        }
        let (id, mut frames) = (self.stacks.len() as u64 + 1, Vec::new());
        self.stacks.insert((file, stack), id);
        for location in catalog.code.frames(stack).collect::<Vec<_>>().into_iter().rev() {
            if !self.locations.contains_key(&(file, location)) {
                let ids = Function::all_at(catalog, location)
                    .into_iter()
                    .map(|function| self.frame(function, packets))
                    .collect();
                self.locations.insert((file, location), ids);
            }
            frames.extend_from_slice(&self.locations[&(file, location)]);
        }
        packets.define(interned::CALLSTACKS, id, |fields| {
            frames.iter().fold(fields, |fields, &frame| fields.number(sample::FRAME_IDS, frame))
        });
        id
    }

    fn frame(&mut self, function: Function, packets: &mut Packets) -> u64 {
        let (id, new_mapping) = (self.frames.len() as u64 + 1, self.mappings.len() as u64 + 1);
        *self.frames.entry(function).or_insert_with_key(|function| {
            // A frame without a mapping is dropped.
            let mapping = *self.mappings.entry(function.place.clone()).or_insert_with(|| {
                let path =
                    packets.intern(interned::MAPPING_PATHS, function.place.trim_start_matches('/'));
                packets.define(interned::MAPPINGS, new_mapping, |fields| {
                    fields.number(sample::PATH_STRING_IDS, path)
                });
                new_mapping
            });
            let name = packets.intern(interned::FUNCTION_NAMES, &function.name);
            packets.define(interned::FRAMES, id, |fields| {
                fields
                    .number(sample::FUNCTION_NAME_ID, name)
                    .number(sample::MAPPING_ID, mapping)
                    .number(sample::REL_PC, id)
            });
            id
        })
    }
}
