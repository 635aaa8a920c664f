//! Events with their ids looked up and their parents found, as formats made of tables want them.

mod nesting;
mod numbers;
mod place;

pub use nesting::Nesting;
pub use numbers::Numbers;
pub use place::Place;

use crate::{Error, Progress};
use rustc_hash::FxHashMap;
use serde_json::{Map, Value as Json};
use spanwise_analysis::names;
use spanwise_trace::{Catalog, Entry, Event, Kind, NameId, Trace, Value, Window, key};
use std::sync::LazyLock;

/// A call that is given this name gets no row, and still tells its work which thread launched it.
pub const HIDDEN_CALL: &str = "\u{1}hidden";

pub struct Row<'a> {
    /// Counts from 1, over the whole job.
    pub id: u64,
    pub entry: Entry<'a>,
    pub event: Event,
    pub catalog: &'a Catalog,
    /// Demangled.
    pub name: &'a str,
    pub place: &'a Place<'a>,
    /// The span around it on its thread or, for GPU work, the call that launched it.
    pub parent_id: Option<u64>,
    /// Its thread or, for GPU work, the one that launched it.
    pub tid: Option<u32>,
    /// The innermost range or function around it or its launch, demangled.
    pub range: Option<&'a str>,
}

/// What a span hands down to those inside it.
#[derive(Clone, Copy)]
struct Heritage {
    id: u64,
    tid: Option<u32>,
    range: Option<(Kind, NameId)>,
}

/// Passes on the window's events in order of their start, less those that are only links.
pub fn for_each(
    trace: &Trace,
    progress: &Progress,
    mut consume: impl FnMut(&Row) -> Result<(), Error>,
) -> Result<(), Error> {
    let places = Place::all(trace);
    let strays: Vec<_> = (0..trace.files.len()).map(|file| Place::stray(trace, file)).collect();
    let (mut names, mut nesting) = (FxHashMap::default(), Nesting::<Heritage>::default());
    let Window { from, to } = trace.extent();
    trace.for_each(|entry @ Entry { number, file, track, event, .. }| {
        progress.reach(event.start.saturating_sub(from), to.saturating_sub(from));
        if matches!(event.kind, Kind::Signal | Kind::Wait) {
            return Ok(());
        }
        let catalog = &trace.files[file].catalog;
        let place = places.get(&(file, track)).unwrap_or(&strays[file]);
        names
            .entry((file, event.kind, event.name))
            .or_insert_with(|| names::full(event.kind, &catalog.name(event.name)).into_owned());
        let (id, parent) = (number + 1, nesting.parent(&entry));
        let tid = place.tid().or(parent.and_then(|parent| parent.tid));
        let range = parent.and_then(|parent| parent.range);
        let own_range =
            matches!(event.kind, Kind::Range | Kind::Function).then_some((event.kind, event.name));
        nesting.enter(&entry, place, Heritage { id, tid, range: own_range.or(range) });
        let text = |(kind, name)| names.get(&(file, kind, name)).map_or("", String::as_str);
        let (name, range) = (text((event.kind, event.name)), range.map(text));
        if event.kind == Kind::Call && name == HIDDEN_CALL {
            return Ok(());
        }
        let parent_id = parent.map(|parent| parent.id);
        consume(&Row { id, entry, event, catalog, name, place, parent_id, tid, range })
    })
}

impl Row<'_> {
    /// The name of its kind, in lower case.
    pub fn kind(&self) -> &'static str {
        static NAMES: LazyLock<FxHashMap<Kind, String>> = LazyLock::new(|| {
            Kind::ALL.into_iter().map(|kind| (kind, format!("{kind:?}").to_lowercase())).collect()
        });
        NAMES.get(&self.event.kind).map_or("other", String::as_str)
    }

    pub fn arg(&self, key: &str) -> Option<Value> {
        let mut args = self.entry.args.iter();
        args.find(|arg| self.catalog.name(arg.key) == key.as_bytes()).map(|arg| arg.value)
    }

    /// An argument that is a count or an address.
    pub fn number(&self, key: &str) -> Option<u64> {
        match self.arg(key)? {
            Value::Unsigned(number) | Value::Address(number) => Some(number),
            _ => None,
        }
    }

    pub fn bytes(&self) -> Option<u64> {
        self.event.kind.has_bytes().then_some(self.event.value)
    }

    /// Its arguments, with its domain and its flags.
    pub fn details(&self) -> Map<String, Json> {
        let mut details = Map::new();
        for arg in self.entry.args {
            let key = self.catalog.text(arg.key);
            let value = match arg.value {
                Value::Unsigned(number) => number.into(),
                Value::Signed(number) => number.into(),
                Value::Float(bits) => match f64::from_bits(bits) {
                    number if number.is_finite() => number.into(),
                    beyond_json => beyond_json.to_string().into(),
                },
                Value::Bool(truth) => truth.into(),
                Value::Text(name) if key == key::KERNEL => {
                    names::full(Kind::Kernel, &self.catalog.name(name)).into()
                }
                Value::Text(name) => self.catalog.text(name).into(),
                Value::Extent(sizes) => sizes.as_slice().into(),
                Value::Address(address) => format!("{address:#x}").into(),
            };
            details.insert(key, value);
        }
        if self.event.domain() != NameId(0) {
            details.insert("domain".into(), self.catalog.text(self.event.domain()).into());
        }
        if self.event.kind == Kind::Instruction {
            details.insert("count".into(), self.event.value.into());
        }
        let flags = self.event.flags.iter_names();
        details.extend(flags.map(|(flag, _)| (flag.to_lowercase(), true.into())));
        details
    }
}
