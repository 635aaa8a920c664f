//! Collects what will be published next, and hands out the trace's ids.

use super::gate::Gate;
use super::tally::Tally;
use crate::clock::Clock;
use crate::stacks::Stacks;
use rustc_hash::{FxHashMap, FxHashSet};
use spanwise_sampler::gpu::Identity;
use spanwise_trace::{
    Arg, ArgTable, Batch, Checkpoint, Definition, Device, DeviceId, Event, Fact, Kind, NameId,
    Nanos, Note, ProcessId, Run, Track, TrackId, TrackKind, Value, code,
};
use spanwise_wire::control::Control;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

const SPARE_LISTS: usize = 4;
/// A job can start a static program under a new name a million times.
const MAX_NOTES: usize = 100;

/// The settings that the recorder carries out, and not the agent.
#[derive(Default)]
pub struct Choices {
    pub kernels: bool,
    pub copies: bool,
    pub kernel_rename: bool,
    pub whole_graphs: bool,
    pub python: super::python::Unmet,
    pub inspection: crate::Inspection,
    /// Each with the key of its argument.
    pub meters: Vec<(String, NameId)>,
}

pub struct Output {
    pub control: &'static Control,
    pub clock: Clock,
    pub choices: Choices,
    pub gate: Gate,
    pub stacks: Stacks,
    /// GPUs whose metrics nobody has been asked for yet.
    pub new_devices: Vec<(DeviceId, Identity)>,
    /// The same for processes, with their pids.
    pub new_processes: Vec<(ProcessId, u32)>,
    pub tally: Tally,
    pub functions: super::functions::Functions,
    /// Of the batch that is being collected.
    pub args: ArgTable,
    /// The events in that batch, counting those in lanes.
    pub buffered: usize,
    /// Those that are not in lanes.
    loose: FxHashMap<TrackId, Vec<Event>>,
    spare: Vec<Vec<Event>>,
    definitions: Vec<Definition>,
    names: FxHashMap<Arc<[u8]>, NameId>,
    /// By id.
    texts: Vec<Arc<[u8]>>,
    devices: FxHashMap<(String, u32), DeviceId>,
    notes: FxHashSet<String>,
    /// The name and latest value of each.
    counters: FxHashMap<TrackId, Event>,
    processes: u32,
    tracks: u32,
    code_ids: u32,
    links: u64,
}

impl Output {
    pub fn new(control: &'static Control, clock: Clock, choices: Choices, gate: Gate) -> Self {
        Self {
            control,
            gate,
            clock,
            choices,
            stacks: Stacks::default(),
            new_devices: Vec::new(),
            new_processes: Vec::new(),
            counters: FxHashMap::default(),
            code_ids: 0,
            tally: Tally::default(),
            functions: Default::default(),
            args: ArgTable::default(),
            buffered: 0,
            loose: FxHashMap::default(),
            spare: Vec::new(),
            definitions: Vec::new(),
            names: FxHashMap::from_iter([(Arc::default(), NameId(0))]),
            texts: vec![Arc::default()],
            devices: FxHashMap::default(),
            notes: FxHashSet::default(),
            processes: 0,
            tracks: 0,
            links: 0,
        }
    }

    pub fn define(&mut self, fact: Fact) {
        self.definitions.push(Definition::Fact(fact));
    }

    /// Adds a note, unless it has been added before.
    pub fn note_once(&mut self, note: Note) {
        let (Note::Warning(text) | Note::Remark(text)) = &note;
        if self.notes.len() < MAX_NOTES && self.notes.insert(text.clone()) {
            self.define(Fact::Note(format!("{:03}", self.notes.len()), note));
        }
    }

    /// Tells the threads that wait for room to go on waiting.
    pub fn show_progress(&self) {
        self.control.progress.fetch_add(1, Relaxed);
    }

    pub fn update_notes(&mut self) {
        self.definitions.extend(self.tally.changes(self.control).into_iter().map(Definition::Fact));
        self.definitions.extend(self.functions.changes().into_iter().map(Definition::Fact));
    }

    pub fn name(&mut self, text: impl AsRef<[u8]>) -> NameId {
        self.names.get(text.as_ref()).copied().unwrap_or_else(|| {
            let (id, text) = (NameId(self.names.len() as u32), Arc::<[u8]>::from(text.as_ref()));
            self.definitions.push(Definition::Name(id, Arc::clone(&text)));
            self.texts.push(Arc::clone(&text));
            self.names.insert(text, id);
            id
        })
    }

    pub fn arg(&mut self, key: &str, value: Value) -> Arg {
        Arg { key: self.name(key), value }
    }

    /// Defines the new stacks, and the symbols that are found within the time.
    pub fn update_stacks(&mut self, patience: Duration) {
        let (facts, symbols) = self.stacks.take_news(patience);
        self.definitions.extend(facts.into_iter().map(Definition::Fact));
        for (location, symbols) in symbols {
            let stored = |symbol: spanwise_symbols::Symbol| code::Symbol {
                function: self.name(symbol.function),
                file: self.name(symbol.file.unwrap_or_default()),
                line: symbol.line.unwrap_or(0),
            };
            let symbols = symbols.into_iter().map(stored).collect();
            self.define(Fact::Symbols(location, symbols));
        }
        self.stacks.take_remarks().into_iter().for_each(|it| self.note_once(Note::Remark(it)));
    }

    pub fn texts(&self) -> impl Iterator<Item = &[u8]> {
        self.texts.iter().map(|text| &**text)
    }

    pub fn text(&self, name: NameId) -> &[u8] {
        &self.texts[name.0 as usize]
    }

    pub fn new_process(&mut self, pid: u32) -> ProcessId {
        self.processes += 1;
        self.new_processes.push((ProcessId(self.processes), pid));
        ProcessId(self.processes)
    }

    pub fn new_track(&mut self, track: Track) -> TrackId {
        self.tracks += 1;
        self.gate.add_track(&track);
        self.define(Fact::Track(TrackId(self.tracks), track));
        TrackId(self.tracks)
    }

    pub fn process_track(&mut self, process: ProcessId, name: &str) -> TrackId {
        let name = self.name(name);
        self.new_track(Track { process, kind: TrackKind::Process, name })
    }

    pub fn counter_track(
        &mut self,
        process: ProcessId,
        device: Option<DeviceId>,
        name: NameId,
        unit: &str,
    ) -> TrackId {
        let kind = TrackKind::Counter { device, unit: self.name(unit) };
        let track = self.new_track(Track { process, kind, name });
        self.counters.insert(track, Event { name, kind: Kind::Counter, ..Event::default() });
        track
    }

    pub fn count(&mut self, track: TrackId, time: Nanos, value: f64) {
        if let Some(latest) = self.counters.get_mut(&track) {
            (latest.start, latest.end, latest.value) = (time, time, value.to_bits());
            let event = *latest;
            self.add(track, event, &[]);
        }
    }

    pub fn repeat_count(&mut self, track: TrackId, time: Nanos) {
        if let Some(latest) = self.counters.get(&track).filter(|latest| latest.start < time) {
            self.count(track, time, f64::from_bits(latest.value));
        }
    }

    pub fn end_counter(&mut self, track: TrackId) {
        self.counters.remove(&track);
    }

    pub fn add_counters(&self, checkpoint: &mut Checkpoint) {
        self.counters.iter().for_each(|(&track, &latest)| checkpoint.state.push(track, latest));
    }

    pub fn new_code_id(&mut self) -> u32 {
        self.code_ids += 1;
        self.code_ids
    }

    /// Processes that use the same GPU get the same id, whatever each calls it.
    pub fn device(&mut self, device: &Device, identity: Option<Identity>) -> DeviceId {
        let next = DeviceId(self.devices.len() as u32 + 1);
        let id = *self.devices.entry((device.uuid.clone(), device.partition)).or_insert(next);
        if id == next {
            self.define(Fact::Device(id, device.clone()));
            self.new_devices.extend(identity.map(|identity| (id, identity)));
        }
        id
    }

    pub fn new_link(&mut self) -> u64 {
        self.links += 1;
        self.links
    }

    /// Adds an event that has ended.
    pub fn add(&mut self, track: TrackId, event: Event, args: &[Arg]) {
        let args = self.args.intern(args);
        self.loose.entry(track).or_default().push(Event { args, ..event });
        self.buffered += 1;
    }

    /// Adds events whose arguments are in `args` already, and that are counted in `buffered`.
    pub fn add_run(&mut self, mut run: Run) {
        self.loose.entry(run.track).or_default().append(&mut run.events);
    }

    pub fn take_definitions(&mut self) -> Vec<Definition> {
        std::mem::take(&mut self.definitions)
    }

    /// Starts a new batch, and returns the old one without its lanes.
    pub fn take_batch(&mut self) -> Batch {
        self.buffered = 0;
        let runs = self.loose.drain().map(|(track, events)| Run { track, events }).collect();
        Batch { runs, args: std::mem::take(&mut self.args) }
    }

    /// Keeps the largest lists of a published batch, since fresh memory costs page faults.
    pub fn recycle(&mut self, batch: Batch) {
        self.spare.extend(batch.runs.into_iter().map(|run| run.events));
        self.spare.sort_unstable_by_key(|events| std::cmp::Reverse(events.capacity()));
        self.spare.truncate(SPARE_LISTS);
    }

    /// An empty list for about this many events.
    pub fn list_for(&mut self, events: usize) -> Vec<Event> {
        let suits = |list: &Vec<Event>| (events / 2..=events * 4).contains(&list.capacity());
        let mut list = self
            .spare
            .iter()
            .position(suits)
            .map(|index| self.spare.remove(index))
            .unwrap_or_default();
        list.clear();
        list
    }
}
