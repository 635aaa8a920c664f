//! Gathers events, and sees that each definition and remark is given once.

use rustc_hash::{FxHashMap, FxHashSet};
use spanwise_symbols::{ModuleId, Modules};

use super::{Event, Function, FunctionId};

#[derive(Default)]
pub struct Output {
    pub events: Vec<Event>,
    modules: FxHashSet<ModuleId>,
    functions: FxHashMap<Function, FunctionId>,
    remarks: FxHashSet<String>,
}

impl Output {
    pub fn define(&mut self, module: ModuleId, modules: &Modules) {
        if self.modules.insert(module) {
            self.events.push(Event::Module(module, modules.get(module).clone()));
        }
    }

    pub fn function(&mut self, function: Function) -> FunctionId {
        let next = FunctionId(self.functions.len() as u32);
        *self.functions.entry(function).or_insert_with_key(|function| {
            self.events.push(Event::Function(next, function.clone()));
            next
        })
    }

    pub fn remark(&mut self, sentence: impl Into<String>) {
        let sentence = sentence.into();
        if self.remarks.insert(sentence.clone()) {
            self.events.push(Event::Remark(sentence));
        }
    }

    pub fn remark_on_ptrace(&mut self) {
        self.remark(
            "Blocked stacks and Python frames are missing for some processes, whose memory may \
             not be read; see kernel.yama.ptrace_scope, or a container's SYS_PTRACE capability.",
        );
    }
}
