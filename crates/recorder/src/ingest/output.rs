//! Collects what will be published next, and hands out the trace's ids.

use super::tally::Tally;
use crate::clock::Clock;
use rustc_hash::{FxHashMap, FxHashSet};
use spanwise_trace::{
    Arg, ArgTable, Batch, Definition, Device, DeviceId, Event, Fact, NameId, Note, Run, Track,
    TrackId,
};
use spanwise_wire::control::Control;
use std::sync::Arc;

const SPARE_LISTS: usize = 4;
/// A job can start a static program under a new name a million times.
const MAX_NOTES: usize = 100;

pub struct Output {
    pub clock: Clock,
    pub tally: Tally,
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
    tracks: u32,
    links: u64,
}

impl Output {
    pub fn new(clock: Clock) -> Self {
        Self {
            clock,
            tally: Tally::default(),
            args: ArgTable::default(),
            buffered: 0,
            loose: FxHashMap::default(),
            spare: Vec::new(),
            definitions: Vec::new(),
            names: FxHashMap::from_iter([(Arc::default(), NameId(0))]),
            texts: vec![Arc::default()],
            devices: FxHashMap::default(),
            notes: FxHashSet::default(),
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

    pub fn update_notes(&mut self, control: &Control) {
        self.definitions.extend(self.tally.changes(control).into_iter().map(Definition::Fact));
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

    pub fn text(&self, name: NameId) -> &[u8] {
        &self.texts[name.0 as usize]
    }

    pub fn new_track(&mut self, track: Track) -> TrackId {
        self.tracks += 1;
        self.define(Fact::Track(TrackId(self.tracks), track));
        TrackId(self.tracks)
    }

    /// Processes that use the same GPU get the same id, whatever each calls it.
    pub fn device(&mut self, device: Device) -> DeviceId {
        let next = DeviceId(self.devices.len() as u32 + 1);
        let id = *self.devices.entry((device.uuid.clone(), device.partition)).or_insert(next);
        if id == next {
            self.define(Fact::Device(id, device));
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
