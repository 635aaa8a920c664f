//! What the loader reads in a file. The kernel reports only a path and a file offset for the code
//! that a process maps, and this turns them into a [`Mapping`].

use std::ops::Range;
use std::path::PathBuf;

use crate::address_space::Mapping;
use crate::elf::{Elf, Segment};
use crate::module::Module;
use crate::names::exported_addresses;

/// Holds no descriptor.
pub struct Image {
    module: Module,
    code: Vec<Segment>,
}

impl Image {
    /// `None` unless this is a readable ELF file for this processor, or [`crate::VDSO`].
    pub fn open(path: PathBuf) -> Option<Self> {
        let Elf { build_id, code_segments, .. } = Elf::open(&path)?;
        Some(Self { module: Module::new(path, build_id), code: code_segments })
    }

    /// For executable memory that begins at `offset` in the file.
    pub fn mapping(&self, addresses: Range<u64>, offset: u64) -> Option<Mapping> {
        let end = offset.checked_add(addresses.end.checked_sub(addresses.start)?)?;
        let segment =
            self.code.iter().find(|it| it.in_file.start < end && offset < it.in_file.end)?;
        let file_start = addresses.start.wrapping_sub(offset);
        let bias = file_start.wrapping_add(segment.in_file.start).wrapping_sub(segment.address);
        let Module { path, build_id, .. } = self.module.clone();
        Some(Mapping { path, build_id, bias, addresses })
    }

    /// The module's own addresses of those functions and variables that it exports.
    pub fn exports<const N: usize>(&self, names: [&str; N]) -> [Option<u64>; N] {
        self.module.open().and_then(|elf| exported_addresses(&elf, names)).unwrap_or([None; N])
    }
}
