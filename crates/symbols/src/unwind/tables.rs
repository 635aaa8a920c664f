//! Finds the rule for an address in one module, and remembers it.

use std::ops::Range;

use gimli::{BaseAddresses, CieOrFde, DebugFrame, EhFrame, EhFrameHdr};
use gimli::{ParsedEhFrameHdr, Reader, UnwindSection};
use rustc_hash::FxHashMap;

use super::rule::{Fde, Rule};
use crate::arch;
use crate::elf::{Bytes, Elf};

/// Samples land on ever new addresses, so the cache starts afresh when it has this many.
const MAX_CACHED_RULES: usize = 50_000;

/// The loader's entry code runs the constructors of libraries, but has no rule that says it is
/// outermost. Its calls lie within this many bytes.
const ENTRY_CODE_SIZE: u64 = 64;

pub struct Tables {
    /// `None` if the file cannot be used.
    sections: Option<Sections>,
    rules: FxHashMap<u64, Option<Rule>>,
}

impl Tables {
    pub fn new(elf: Option<Elf>) -> Self {
        Self { sections: elf.map(Sections::new), rules: FxHashMap::default() }
    }

    pub fn rule(&mut self, address: u64) -> Option<&Rule> {
        let sections = self.sections.as_mut()?;
        if self.rules.len() >= MAX_CACHED_RULES {
            self.rules.clear();
        }
        self.rules.entry(address).or_insert_with(|| sections.rule(address)).as_ref()
    }

    pub fn instructions<const N: usize>(&self, address: u64) -> Option<[u8; N]> {
        let (start, text) = self.sections.as_ref()?.text.as_ref()?;
        let (mut text, mut bytes) = (text.clone(), [0; N]);
        text.skip(address.checked_sub(*start)? as usize).ok()?;
        // The last function may end sooner.
        text.read_slice(&mut bytes[..N.min(text.len())]).ok()?;
        Some(bytes)
    }

    /// Whether the address is known to hold no instruction.
    pub fn is_data(&self, address: u64) -> bool {
        let Some(sections) = &self.sections else { return false };
        !sections.code.iter().any(|range| range.contains(&address))
    }
}

struct Sections {
    elf: Elf,
    code: Vec<Range<u64>>,
    text: Option<(u64, Bytes)>,
    bases: BaseAddresses,
    eh_frame: EhFrame<Bytes>,
    /// The linker's index of `.eh_frame`. Static executables have none, and get `eh_index`.
    header: Option<ParsedEhFrameHdr<Bytes>>,
    eh_index: Option<Index<EhFrame<Bytes>>>,
    debug_index: Option<Index<DebugFrame<Bytes>>>,
}

impl Sections {
    fn new(elf: Elf) -> Self {
        let address = |name| elf.address_of(name).unwrap_or_default();
        let bases = BaseAddresses::default()
            .set_eh_frame(address(".eh_frame"))
            .set_eh_frame_hdr(address(".eh_frame_hdr"))
            .set_text(address(".text"))
            .set_got(address(".got"));
        let mut eh_frame = EhFrame::from(elf.section(".eh_frame").unwrap_or_default());
        eh_frame.set_vendor(arch::VENDOR);
        let header = elf
            .section(".eh_frame_hdr")
            .and_then(|bytes| EhFrameHdr::from(bytes).parse(&bases, 8).ok());
        let code = elf.code().collect();
        let text = elf.address_of(".text").zip(elf.section(".text"));
        Self { elf, code, text, bases, eh_frame, header, eh_index: None, debug_index: None }
    }

    fn rule(&mut self, address: u64) -> Option<Rule> {
        self.eh_frame_rule(address).or_else(|| self.debug_frame_rule(address)).or_else(|| {
            let offset = address.checked_sub(self.elf.entry).filter(|_| self.elf.entry != 0)?;
            (offset < ENTRY_CODE_SIZE).then_some(Rule::Outermost)
        })
    }

    fn eh_frame_rule(&mut self, address: u64) -> Option<Rule> {
        let Self { eh_frame, bases, .. } = self;
        let Some(table) = self.header.as_ref().and_then(ParsedEhFrameHdr::table) else {
            let index = self.eh_index.get_or_insert_with(|| Index::new(eh_frame.clone(), bases));
            return index.rule(bases, address);
        };
        let fde = table.fde_for_address(eh_frame, bases, address, EhFrame::cie_from_offset).ok()?;
        Rule::read(eh_frame, bases, &fde, address)
    }

    /// One file may have both sections, when only some of its objects were built with unwind tables.
    fn debug_frame_rule(&mut self, address: u64) -> Option<Rule> {
        let index = self.debug_index.get_or_insert_with(|| {
            let mut section =
                DebugFrame::from(self.elf.section(".debug_frame").unwrap_or_default());
            section.set_vendor(arch::VENDOR);
            Index::new(section, &self.bases)
        });
        index.rule(&self.bases, address)
    }
}

struct Index<S> {
    section: S,
    /// Each function's first address and the offset of its entry, sorted.
    functions: Vec<(u64, usize)>,
}

impl<S: UnwindSection<Bytes>> Index<S> {
    fn new(section: S, bases: &BaseAddresses) -> Self {
        let mut functions = Vec::new();
        let mut entries = section.entries(bases);
        while let Ok(Some(entry)) = entries.next() {
            // Functions that the linker discarded are left at address 0.
            if let CieOrFde::Fde(partial) = entry
                && let Ok(fde) = partial.parse(S::cie_from_offset)
                && fde.initial_address() != 0
            {
                functions.push((fde.initial_address(), fde.offset()));
            }
        }
        functions.sort_unstable();
        Self { section, functions }
    }

    fn rule(&self, bases: &BaseAddresses, address: u64) -> Option<Rule> {
        let after = self.functions.partition_point(|&(start, _)| start <= address);
        let &(_, offset) = self.functions[..after].last()?;
        let fde: Fde =
            self.section.fde_from_offset(bases, offset.into(), S::cie_from_offset).ok()?;
        Rule::read(&self.section, bases, &fde, address)
    }
}
