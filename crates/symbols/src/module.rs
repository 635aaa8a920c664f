//! The executables and libraries of all processes, each known once however many load it.

use std::path::PathBuf;

use rustc_hash::FxHashMap;

use crate::elf::{Elf, Stamp};
use crate::unwind::Tables;

/// Dense, from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ModuleId(pub u32);

/// One build of one file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Module {
    pub path: PathBuf,
    /// May be empty.
    pub build_id: Vec<u8>,
    /// Tells builds apart when there is no build id, as some toolchains write none by default.
    pub stamp: Option<Stamp>,
}

impl Module {
    /// Without a build id, the module is whatever lies at `path` now.
    pub fn new(path: PathBuf, build_id: Vec<u8>) -> Self {
        let stamp = if build_id.is_empty() { Stamp::at(&path) } else { None };
        Self { path, build_id, stamp }
    }

    /// The file, if it is still this build.
    pub(crate) fn open(&self) -> Option<Elf> {
        Elf::open(&self.path).filter(|elf| match self.build_id.is_empty() {
            true => self.stamp == Some(elf.stamp()),
            false => self.build_id == elf.build_id,
        })
    }
}

/// Opens a file when a stack first passes through it, and then keeps one descriptor for it.
#[derive(Default)]
pub struct Modules {
    entries: Vec<Entry>,
    ids: FxHashMap<Module, ModuleId>,
}

struct Entry {
    module: Module,
    tables: Option<Box<Tables>>,
}

impl Modules {
    /// # Panics
    /// If the id came from another `Modules`.
    pub fn get(&self, id: ModuleId) -> &Module {
        &self.entries[id.0 as usize].module
    }

    pub(crate) fn intern(&mut self, module: Module) -> ModuleId {
        *self.ids.entry(module).or_insert_with_key(|module| {
            let id = ModuleId(self.entries.len() as u32);
            self.entries.push(Entry { module: module.clone(), tables: None });
            id
        })
    }

    pub(crate) fn tables(&mut self, id: ModuleId) -> &mut Tables {
        let Entry { module, tables } = &mut self.entries[id.0 as usize];
        tables.get_or_insert_with(|| Box::new(Tables::new(module.open())))
    }
}
