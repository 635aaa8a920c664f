//! Hands out the trace's ids for modules, locations and stacks, and defines each once.

use super::namer::Namer;
use rustc_hash::FxHashMap;
use spanwise_symbols::{Module, Symbol};
use spanwise_trace::code::{self, Location};
use spanwise_trace::{Fact, LocationId, ModuleId, StackId, text};
use std::os::unix::ffi::OsStrExt;

/// The outermost frame of a stack that lacks some.
pub const CUT: &str = "(stack cut short)";

#[derive(Default)]
pub struct Table {
    pub facts: Vec<Fact>,
    pub namer: Namer,
    modules: FxHashMap<Module, ModuleId>,
    addresses: FxHashMap<(Option<ModuleId>, u64), LocationId>,
    labels: FxHashMap<&'static str, LocationId>,
    locations: u32,
    stacks: FxHashMap<code::Frame, StackId>,
}

impl Table {
    /// The stack that has this location inside the caller's.
    pub fn push(&mut self, location: LocationId, caller: StackId) -> StackId {
        let (frame, next) = (code::Frame(location, caller), StackId(self.stacks.len() as u32 + 1));
        *self.stacks.entry(frame).or_insert_with(|| {
            self.facts.push(Fact::Stack(next, frame));
            next
        })
    }

    /// Adds a frame that stands for something other than code.
    pub fn push_label(&mut self, label: &'static str, caller: StackId) -> StackId {
        let location = self.labels.get(label).copied().unwrap_or_else(|| {
            let location =
                self.new_named(Symbol { function: label.into(), file: None, line: None });
            self.labels.insert(label, location);
            location
        });
        self.push(location, caller)
    }

    pub fn module(&mut self, module: &Module) -> ModuleId {
        self.modules.get(module).copied().unwrap_or_else(|| {
            let id = ModuleId(self.modules.len() as u32 + 1);
            let path = text::to_utf8(module.path.as_os_str().as_bytes()).into_owned();
            let build_id = module.build_id.iter().map(|byte| format!("{byte:02x}")).collect();
            self.facts.push(Fact::Module(id, code::Module { path, build_id }));
            self.modules.insert(module.clone(), id);
            id
        })
    }

    /// The id with the module is the one that [`Self::module`] gave for it.
    pub fn location(&mut self, module: Option<(ModuleId, &Module)>, address: u64) -> LocationId {
        let key = (module.map(|(id, _)| id), address);
        self.addresses.get(&key).copied().unwrap_or_else(|| {
            let location = self.new_location(Location { module: key.0, address });
            if let Some((_, module)) = module {
                self.namer.ask(location, module, address);
            }
            self.addresses.insert(key, location);
            location
        })
    }

    /// A location for code that has a name, but is in no module.
    pub fn new_named(&mut self, symbol: Symbol) -> LocationId {
        let location = self.new_location(Location::default());
        self.namer.answer(location, symbol);
        location
    }

    fn new_location(&mut self, location: Location) -> LocationId {
        self.locations += 1;
        self.facts.push(Fact::Location(LocationId(self.locations), location));
        LocationId(self.locations)
    }
}
