//! The sampler's frames, whose modules and functions have ids of its own.

use super::table::{CUT, Table};
use rustc_hash::FxHashMap;
use spanwise_sampler::cpu::{Frame, Function, FunctionId, Stack};
use spanwise_symbols::{Module, ModuleId, Symbol};
use spanwise_trace::{LocationId, StackId};

#[derive(Default)]
pub struct Sampled {
    modules: FxHashMap<ModuleId, Module>,
    functions: FxHashMap<FunctionId, Function>,
    locations: FxHashMap<Frame, LocationId>,
}

impl Sampled {
    pub fn define_module(&mut self, id: ModuleId, module: Module) {
        self.modules.insert(id, module);
    }

    pub fn define_function(&mut self, id: FunctionId, function: Function) {
        self.functions.insert(id, function);
    }

    pub(super) fn intern(&mut self, stack: &Stack, table: &mut Table) -> StackId {
        let root = if stack.cut { table.push_label(CUT, StackId(0)) } else { StackId(0) };
        stack.frames.iter().rev().fold(root, |caller, &frame| {
            let location = self.locations.get(&frame).copied().unwrap_or_else(|| {
                let location = self.locate(frame, table);
                self.locations.insert(frame, location);
                location
            });
            table.push(location, caller)
        })
    }

    fn locate(&self, frame: Frame, table: &mut Table) -> LocationId {
        let mut named = |function, line| {
            let Function { name, file } = self.functions[&function].clone();
            table.new_named(Symbol { function: name, file: Some(file), line })
        };
        match frame {
            Frame::Python { function, line } => named(function, Some(line)),
            Frame::Jit { function } => named(function, None),
            Frame::Unknown { address } => table.location(None, address),
            Frame::Native { module, address } => {
                let module = &self.modules[&module];
                let id = table.module(module);
                table.location(Some((id, module)), address)
            }
        }
    }
}
