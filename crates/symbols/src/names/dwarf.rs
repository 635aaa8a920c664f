//! Inlined functions and source lines.

use gimli::{AttributeValue, DW_AT_low_pc, Reader, UnitOffset};

use super::Symbol;
use crate::elf::{Bytes, Elf};

pub struct Dwarf(addr2line::Context<Bytes>);

impl Dwarf {
    pub fn load(elf: &Elf) -> Option<Self> {
        use gimli::SectionId::*;
        let sections = gimli::Dwarf::load(|id| {
            let bytes = match id {
                // These are large, perhaps compressed, and say nothing about code addresses.
                DebugLoc | DebugLocLists | DebugMacinfo | DebugMacro | DebugNames | DebugTypes => {
                    None
                }
                DebugInfo => Some(elf.section(id.name()).ok_or(())?),
                _ => elf.section(id.name()),
            };
            Ok::<_, ()>(bytes.unwrap_or_default())
        });
        addr2line::Context::from_dwarf(sections.ok()?).ok().map(Self)
    }

    /// Innermost first. A function's name may be empty, as in assembly.
    pub fn look_up(&self, address: u64) -> Option<Vec<Symbol>> {
        let mut frames = self.0.find_frames(address).skip_all_loads().ok()?;
        let mut symbols = Vec::new();
        let mut outermost = None;
        while let Some(frame) = frames.next().ok()? {
            let name = frame.function.as_ref().map(|function| function.name.to_string_lossy());
            let location = frame.location.as_ref();
            symbols.push(Symbol {
                function: name.transpose().ok()?.unwrap_or_default().into_owned(),
                file: location.and_then(|location| location.file).map(str::to_owned),
                line: location.and_then(|location| location.line),
            });
            outermost = frame.dw_die_offset;
        }
        let discarded = outermost.and_then(|function| self.was_discarded(function, address));
        (discarded != Some(true)).then_some(symbols)
    }

    /// The linker leaves the entry of a function that it discards at address 0, from where a long
    /// one overlaps the first real code of a library.
    fn was_discarded(&self, function: UnitOffset, address: u64) -> Option<bool> {
        let unit = self.0.find_dwarf_and_unit(address).skip_all_loads()?;
        let start: AttributeValue<_> = unit.entry(function).ok()?.attr_value(DW_AT_low_pc)?;
        Some(unit.attr_address(start).ok()?? == 0)
    }
}
