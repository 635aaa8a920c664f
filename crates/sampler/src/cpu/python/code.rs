//! From a code object and an instruction to a function and a line.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::frames::{RawFrame, Run};
use super::layout::Layout;
use super::lines::line_of;
use crate::cpu::memory::Snapshot;
use crate::cpu::output::Output;
use crate::cpu::{Frame, Function, FunctionId};

// In any object.
const TYPE: u64 = 8;
const SIZE: u64 = 16;
const STRING_STATE: u64 = 32;
const BYTES_DATA: u64 = 32;

// A stale pointer may lead to any length.
const MAX_CHARACTERS: u64 = 4096;
const MAX_TABLE_BYTES: u64 = 4 << 20;
/// Programs that generate code never stop making more, so the cache starts afresh at this size.
const MAX_CACHED: usize = 20_000;

pub struct Codes {
    /// The address of `PyCode_Type`.
    code_type: u64,
    known: FxHashMap<Identity, Code>,
}

/// A freed object's address is soon used again, so the address alone will not do.
#[derive(PartialEq, Eq, Hash)]
struct Identity {
    address: u64,
    size: u64,
    name: u64,
    file: u64,
    line_table: u64,
    first_line: u32,
}

struct Code {
    /// `None` for the interpreter's own glue, which tracebacks leave out too.
    function: Option<FunctionId>,
    line_table: Vec<u8>,
}

impl Codes {
    pub fn new(code_type: u64) -> Self {
        Self { code_type, known: FxHashMap::default() }
    }

    pub fn fork(&self) -> Self {
        Self::new(self.code_type)
    }

    /// `None` means that a frame has no code object, so the stack was misread.
    pub fn describe(
        &mut self,
        run: &Run<RawFrame>,
        layout: &Layout,
        memory: &mut Snapshot,
        output: &mut Output,
    ) -> Option<Run<Frame>> {
        let mut frames = Vec::with_capacity(run.frames.len());
        for &raw in &run.frames {
            self.append(raw, layout, memory, output, &mut frames)?;
        }
        Some(Run { anchor: run.anchor, frames })
    }

    fn append(
        &mut self,
        raw: RawFrame,
        layout: &Layout,
        memory: &mut Snapshot,
        output: &mut Output,
        frames: &mut Vec<Frame>,
    ) -> Option<()> {
        let address = raw.code;
        memory.word(address, TYPE).filter(|&found| found == self.code_type)?;
        let first_line = u32::from_le_bytes(memory.array(address, layout.first_line)?);
        let identity = Identity {
            address,
            size: memory.word(address, SIZE)?,
            name: memory.word(address, layout.name)?,
            file: memory.word(address, layout.file)?,
            line_table: memory.word(address, layout.line_table)?,
            first_line,
        };
        if self.known.len() >= MAX_CACHED {
            self.known.clear();
        }
        let code = match self.known.entry(identity) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let code = Code::read(new.key(), layout, memory, output)?;
                new.insert(code)
            }
        };
        // A frame that has yet to begin points before its first instruction.
        let instruction = match layout.minor {
            10 => u64::try_from(raw.instruction as i32).ok(),
            _ => raw.instruction.checked_sub(address + layout.bytecode).map(|bytes| bytes / 2),
        };
        let line =
            instruction.and_then(|at| line_of(layout.minor, &code.line_table, first_line, at));
        frames.extend(
            code.function
                .map(|function| Frame::Python { function, line: line.unwrap_or(first_line) }),
        );
        Some(())
    }
}

impl Code {
    fn read(
        identity: &Identity,
        layout: &Layout,
        memory: &mut Snapshot,
        output: &mut Output,
    ) -> Option<Self> {
        let name = string(identity.name, layout, memory)?;
        let file = string(identity.file, layout, memory)?;
        let size =
            memory.word(identity.line_table, SIZE).filter(|&size| size <= MAX_TABLE_BYTES)?;
        let line_table = memory.bytes(identity.line_table, BYTES_DATA, size)?;
        // From 3.13, a constructor is called through a frame that checks what it returns.
        let is_glue = name == "__init__" && file == name;
        Some(Self {
            function: (!is_glue).then(|| output.function(Function { name, file })),
            line_table,
        })
    }
}

fn string(address: u64, layout: &Layout, memory: &mut Snapshot) -> Option<String> {
    let length = memory.word(address, SIZE)?.min(MAX_CHARACTERS);
    let [state] = memory.array(address, STRING_STATE)?;
    let (width, is_compact, is_ascii) = (state >> 2 & 7, state & 32 != 0, state & 64 != 0);
    if ![1, 2, 4].contains(&width) {
        return None;
    }
    // An instance of a subclass of `str` keeps its characters elsewhere.
    let (base, offset) = match (is_compact, is_ascii) {
        (true, true) => (address, layout.ascii_text),
        (true, false) => (address, layout.other_text),
        (false, _) => (memory.word(address, layout.other_text)?, 0),
    };
    let bytes = memory.bytes(base, offset, length * u64::from(width))?;
    let characters = bytes.chunks(width.into()).map(|bytes| {
        let number = bytes.iter().rfold(0, |number, &byte| number << 8 | u32::from(byte));
        char::from_u32(number).unwrap_or(char::REPLACEMENT_CHARACTER)
    });
    Some(characters.collect())
}
