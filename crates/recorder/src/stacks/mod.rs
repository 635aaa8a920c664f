//! Turns copied stacks into the trace's modules, locations and stacks.

mod namer;

use namer::{Named, Namer};
use rustc_hash::{FxHashMap, FxHashSet};
use spanwise_symbols::{AddressSpace, Frame, Mapping, Modules, Registers, Stack, Symbol};
use spanwise_trace::code::{self, Location};
use spanwise_trace::{Fact, LocationId, ModuleId, StackId, text};
use std::os::unix::ffi::OsStrExt;
use std::time::Duration;

/// How the names begin of the libraries that lie between a call and the agent's copy of the stack.
const TOOL_LAYERS: [&str; 2] = ["librocprofiler-sdk", "libcupti"];
/// Those that start a thread for somebody else.
const THREAD_STARTERS: [&str; 4] = ["libc.so", "libpthread", "libstdc++", "libc++"];
const OWNERS: [(&str, &str); 5] = [
    ("libamdhip64", "HIP runtime"),
    ("libhsa-runtime64", "HSA runtime"),
    ("librocprofiler-sdk", "rocprofiler-sdk"),
    ("librccl", "RCCL"),
    ("libnccl", "NCCL"),
];

#[derive(Default)]
pub struct Stacks {
    modules: Modules,
    defined_modules: FxHashSet<ModuleId>,
    /// `None` stands for the frames that a cut stack lacks.
    locations: FxHashMap<Option<Frame>, LocationId>,
    stacks: FxHashMap<code::Frame, StackId>,
    facts: Vec<Fact>,
    namer: Namer,
}

impl Stacks {
    pub fn map(&mut self, space: &mut AddressSpace, mapping: Mapping) {
        space.map(mapping, &mut self.modules);
    }

    /// Of a stack that the agent copied, whose own frames are left out.
    pub fn unwind(
        &mut self,
        space: &mut AddressSpace,
        registers: Registers,
        bytes: &[u8],
    ) -> Stack {
        let mut stack = space.unwind(registers, bytes, &mut self.modules);
        let agent = stack.frames[0].module;
        let is_tool = |frame: &&Frame| {
            frame.module == agent || TOOL_LAYERS.iter().any(|name| self.is_in(frame, name))
        };
        let ours = stack.frames.iter().take_while(is_tool).count();
        stack.frames.drain(..ours);
        stack
    }

    /// The runtime that started the thread, if one did.
    pub fn owner(&self, stack: &Stack) -> Option<&'static str> {
        let is_starter = |frame: &Frame| THREAD_STARTERS.iter().any(|name| self.is_in(frame, name));
        let first =
            stack.frames.iter().rfind(|frame| !is_starter(frame)).filter(|_| stack.complete)?;
        OWNERS.iter().find(|(name, _)| self.is_in(first, name)).map(|&(_, owner)| owner)
    }

    pub fn intern(&mut self, stack: &Stack) -> StackId {
        let cut = (!stack.complete).then_some(None);
        let outermost_first = cut.into_iter().chain(stack.frames.iter().rev().copied().map(Some));
        outermost_first.fold(StackId(0), |caller, frame| {
            let frame = code::Frame(self.location(frame), caller);
            let next = StackId(self.stacks.len() as u32 + 1);
            *self.stacks.entry(frame).or_insert_with(|| {
                self.facts.push(Fact::Stack(next, frame));
                next
            })
        })
    }

    /// Waits this long, at most, for the symbols that are still being looked for.
    pub fn take_news(&mut self, patience: Duration) -> (Vec<Fact>, Vec<Named>) {
        (std::mem::take(&mut self.facts), self.namer.take_answers(patience))
    }

    /// How many locations are still being looked up.
    pub fn unnamed(&self) -> usize {
        self.namer.unanswered()
    }

    fn location(&mut self, frame: Option<Frame>) -> LocationId {
        if let Some(&id) = self.locations.get(&frame) {
            return id;
        }
        let id = LocationId(self.locations.len() as u32 + 1);
        self.locations.insert(frame, id);
        let location = match frame {
            None => {
                self.namer.answer(
                    id,
                    Symbol { function: "(stack cut short)".into(), file: None, line: None },
                );
                Location::default()
            }
            Some(Frame { module: None, address }) => Location { module: None, address },
            Some(Frame { module: Some(module), address }) => {
                self.namer.ask(id, self.modules.get(module), address);
                Location { module: Some(self.module(module)), address }
            }
        };
        self.facts.push(Fact::Location(id, location));
        id
    }

    fn module(&mut self, loaded: spanwise_symbols::ModuleId) -> ModuleId {
        let id = ModuleId(loaded.0 + 1);
        if self.defined_modules.insert(id) {
            let module = self.modules.get(loaded);
            let path = text::to_utf8(module.path.as_os_str().as_bytes()).into_owned();
            let build_id = module.build_id.iter().map(|byte| format!("{byte:02x}")).collect();
            self.facts.push(Fact::Module(id, code::Module { path, build_id }));
        }
        id
    }

    fn is_in(&self, frame: &Frame, library: &str) -> bool {
        let name = frame.module.and_then(|module| self.modules.get(module).path.file_name());
        name.is_some_and(|name| name.as_bytes().starts_with(library.as_bytes()))
    }
}
