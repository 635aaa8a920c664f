//! Turns copied stacks into the trace's modules, locations and stacks.

mod namer;
mod sampled;
mod table;

use namer::Named;
use sampled::Sampled;
use spanwise_sampler::cpu;
use spanwise_symbols::{AddressSpace, Debuginfod, Frame, Mapping, Modules, Registers, Stack};
use spanwise_trace::{Fact, StackId};
use std::os::unix::ffi::OsStrExt;
use std::time::Duration;
use table::{CUT, Table};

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
    pub sampled: Sampled,
    modules: Modules,
    table: Table,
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
        let Self { table, modules, .. } = self;
        let root = if stack.complete { StackId(0) } else { table.push_label(CUT, StackId(0)) };
        stack.frames.iter().rev().fold(root, |caller, frame| {
            let module = frame.module.map(|module| modules.get(module));
            let module = module.map(|module| (table.module(module), module));
            let location = table.location(module, frame.address);
            table.push(location, caller)
        })
    }

    pub fn intern_sampled(&mut self, stack: &cpu::Stack) -> StackId {
        self.sampled.intern(stack, &mut self.table)
    }

    pub fn push_label(&mut self, label: &'static str, caller: StackId) -> StackId {
        self.table.push_label(label, caller)
    }

    /// Only before the first stack.
    pub fn ask(&mut self, debuginfod: Debuginfod) {
        self.table.namer.debuginfod = Some(debuginfod);
    }

    /// Waits this long, at most, for the symbols that are still being looked for.
    pub fn take_news(&mut self, patience: Duration) -> (Vec<Fact>, Vec<Named>) {
        (std::mem::take(&mut self.table.facts), self.table.namer.take_answers(patience))
    }

    pub fn take_remarks(&mut self) -> Vec<String> {
        std::mem::take(&mut self.table.namer.remarks)
    }

    /// Of the locations that are still being looked up, how many have had no answer, and how many
    /// only that of a symbol table.
    pub fn unfinished(&self) -> (usize, usize) {
        (self.table.namer.unanswered(), self.table.namer.half_answered())
    }

    fn is_in(&self, frame: &Frame, library: &str) -> bool {
        let name = frame.module.and_then(|module| self.modules.get(module).path.file_name());
        name.is_some_and(|name| name.as_bytes().starts_with(library.as_bytes()))
    }
}
