//! A process's code objects and kernel symbols, where the vendor's records name kernels by number.

use super::Work;
use crate::ingest::output::Output;
use rustc_hash::FxHashMap;
use spanwise_trace::code::{CodeObject, Kernel};
use spanwise_trace::{CodeObjectId, Fact, KernelId, Kind, NameId, Value, key};

#[derive(Default)]
pub struct Kernels {
    /// Both by the vendor's number.
    code_objects: FxHashMap<u64, CodeObjectId>,
    symbols: FxHashMap<u64, (KernelId, Kernel, Kind)>,
}

impl Kernels {
    pub fn add_code_object(&mut self, number: u64, object: CodeObject, out: &mut Output) {
        let id = CodeObjectId(out.new_code_id());
        self.code_objects.insert(number, id);
        out.define(Fact::CodeObject(id, object));
    }

    pub fn code_object(&self, number: u64) -> CodeObjectId {
        self.code_objects.get(&number).copied().unwrap_or_default()
    }

    /// `kind` is what its work counts as.
    pub fn add_symbol(&mut self, number: u64, kernel: Kernel, kind: Kind, out: &mut Output) {
        let id = KernelId(out.new_code_id());
        self.symbols.insert(number, (id, kernel, kind));
        out.define(Fact::Kernel(id, kernel));
    }

    pub fn knows(&self, number: u64) -> bool {
        self.symbols.contains_key(&number)
    }

    pub fn describe(&self, work: &mut Work, out: &mut Output) {
        let Some(number) = work.symbol else { return };
        match self.symbols.get(&number) {
            None => work.event.name = out.name(format!("(kernel {number})")),
            Some(&(id, kernel, Kind::Kernel)) => {
                work.event.name = kernel.name;
                let figures = [
                    ("registers", kernel.registers),
                    ("accumulator_registers", kernel.accumulator_registers),
                    ("scalar_registers", kernel.scalar_registers),
                    (key::KERNEL_ID, id.0),
                ];
                work.args.extend(
                    figures.map(|(key, figure)| out.arg(key, Value::Unsigned(figure.into()))),
                );
            }
            Some(&(_, kernel, kind)) => {
                (work.event.kind, work.event.name) = (kind, NameId(0));
                work.args = vec![out.arg(key::KERNEL, Value::Text(kernel.name))];
            }
        }
    }
}
