//! Where CPython keeps what is read here, as offsets in its structures.
//!
//! Up to 3.12 they are fixed for each minor version, and taken from its headers. Later versions
//! publish them in `_Py_DebugOffsets`, at the start of `_PyRuntime`.

use crate::cpu::memory::Snapshot;

#[derive(Clone, Copy)]
pub struct Layout {
    pub minor: u8,
    /// In `_PyRuntime`.
    pub first_interpreter: u64,
    // In `PyInterpreterState`.
    pub next_interpreter: u64,
    pub first_thread: u64,
    // In `PyThreadState`.
    pub next_thread: u64,
    pub pthread: u64,
    pub top: Top,
    // In a frame.
    pub caller: u64,
    pub code: u64,
    pub instruction: u64,
    pub entry: Entry,
    // In `PyCodeObject`.
    pub name: u64,
    pub file: u64,
    pub first_line: u64,
    pub line_table: u64,
    /// Unused in 3.10, whose frames hold an index and not a pointer.
    pub bytecode: u64,
    // Where the characters of a string begin.
    pub ascii_text: u64,
    pub other_text: u64,
}

/// How a thread state leads to its innermost frame.
#[derive(Clone, Copy)]
pub enum Top {
    At(u64),
    /// Through a pointer at the first offset, to a structure that has it at the second.
    Behind(u64, u64),
}

/// How to tell which call of the C interpreter loop runs a frame. Each call keeps something in its
/// own native frame, whose address therefore gives the place in the native stack.
#[derive(Clone, Copy)]
pub enum Entry {
    /// Each has a `CFrame`, in a list from the thread state. The frame that it began with has a
    /// flag; without that offset, every frame has a call to itself.
    CFrames { first: u64, previous: u64, flag: Option<u64> },
    /// Each puts a frame of its own in the list, told by the byte at this offset.
    Shims { owner: u64 },
}

const V3_10: Layout = Layout {
    minor: 10,
    first_interpreter: 32,
    next_interpreter: 0,
    first_thread: 8,
    next_thread: 8,
    pthread: 176,
    top: Top::At(24),
    caller: 24,
    code: 32,
    instruction: 96,
    entry: Entry::CFrames { first: 48, previous: 8, flag: None },
    name: 112,
    file: 104,
    first_line: 40,
    line_table: 120,
    bytecode: 0,
    ascii_text: 48,
    other_text: 72,
};

const V3_11: Layout = Layout {
    minor: 11,
    first_interpreter: 40,
    first_thread: 16,
    pthread: 152,
    top: Top::Behind(56, 8),
    caller: 48,
    instruction: 56,
    entry: Entry::CFrames { first: 56, previous: 16, flag: Some(68) },
    name: 128,
    file: 112,
    first_line: 72,
    line_table: 136,
    bytecode: 184,
    ..V3_10
};

const V3_12: Layout = Layout {
    minor: 12,
    first_thread: 72,
    pthread: 136,
    top: Top::Behind(56, 0),
    caller: 8,
    code: 0,
    entry: Entry::Shims { owner: 70 },
    first_line: 68,
    bytecode: 192,
    ascii_text: 40,
    other_text: 56,
    ..V3_11
};

impl Layout {
    /// The inner error completes "Python frames are not recorded: ...".
    pub fn read(minor: u8, runtime: u64, memory: &mut Snapshot) -> Option<Result<Self, String>> {
        // Where the groups of offsets for thread states, frames and code objects begin.
        let (thread, frame, code) = match minor {
            10 => return Some(Ok(V3_10)),
            11 => return Some(Ok(V3_11)),
            12 => return Some(Ok(V3_12)),
            13 => (152, 224, 272),
            14 => (176, 248, 312),
            _ => return Some(Err(format!("Python 3.{minor} is newer than this Spanwise knows"))),
        };
        // The loader may not have mapped the data yet.
        memory.array(runtime, 0).filter(|cookie| cookie == b"xdebugpy")?;
        let mut at = |position| memory.word(runtime, position);
        if at(16)? != 0 {
            return Some(Err("free-threaded builds are not supported".into()));
        }
        Some(Ok(Self {
            minor,
            first_interpreter: at(40)?,
            next_interpreter: at(64)?,
            first_thread: at(72)?,
            next_thread: at(thread + 16)?,
            top: Top::At(at(thread + 32)?),
            pthread: at(thread + 40)?,
            caller: at(frame + 8)?,
            code: at(frame + 16)?,
            instruction: at(frame + 24)?,
            entry: Entry::Shims { owner: at(frame + 40)? },
            file: at(code + 8)?,
            name: at(code + 24)?,
            line_table: at(code + 32)?,
            first_line: at(code + 40)?,
            bytecode: at(code + 72)?,
            ..V3_12
        }))
    }
}
