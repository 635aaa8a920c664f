//! Follows the interpreter's lists of threads and of frames. They change while they are read, so
//! any pointer may be stale, and any list may loop.

use super::layout::{Entry, Layout, Top};
use crate::arch;
use crate::cpu::memory::Snapshot;

/// Twice Python's usual limit on recursion.
const MAX_FRAMES: usize = 2000;
const MAX_THREADS: usize = 4096;
const MAX_INTERPRETERS: usize = 64;
/// No thread state is larger.
const STATE_BYTES: u64 = 512;
/// The owners from this one up mark frames that the interpreter keeps on the C stack.
const FIRST_SHIM_OWNER: u8 = 3;
/// From 3.14 the low bits of a reference are flags.
const TAG_BITS: u64 = 3;

#[derive(Clone, Copy)]
pub struct RawFrame {
    pub code: u64,
    pub instruction: u64,
}

/// The frames that one call of the C interpreter loop runs, innermost first.
pub struct Run<F> {
    /// An address in that call's native frame.
    pub anchor: u64,
    pub frames: Vec<F>,
}

/// The anchor of frames whose call lies beyond what was read.
const FAR_OUT: u64 = u64::MAX;

/// The state in which the thread is running Python code. `tid` is the id that it sees itself.
pub fn find_state(runtime: u64, tid: u32, layout: &Layout, memory: &mut Snapshot) -> Option<u64> {
    let first = memory.word(runtime, layout.first_interpreter)?;
    list(first, layout.next_interpreter, MAX_INTERPRETERS, memory).into_iter().find_map(
        |interpreter| {
            let first = memory.word(interpreter, layout.first_thread)?;
            let states = list(first, layout.next_thread, MAX_THREADS, memory);
            states.into_iter().find(|&state| is_running_in(state, tid, layout, memory))
        },
    )
}

/// This goes through glibc's record of the thread, since 3.10 keeps no id and later versions may
/// keep the parent's after a fork.
pub fn is_running_in(state: u64, tid: u32, layout: &Layout, memory: &mut Snapshot) -> bool {
    let has_frames = match layout.top {
        Top::At(offset) => memory.word(state, offset).is_some_and(|frame| frame != 0),
        // What lies behind is on the C stack, and changes too fast to go by. An idle state points
        // into itself.
        Top::Behind(offset, _) => {
            memory.word(state, offset).is_some_and(|it| it.wrapping_sub(state) > STATE_BYTES)
        }
    };
    has_frames
        && memory.word(state, layout.pthread).and_then(|it| memory.array(it, arch::PTHREAD_TID))
            == Some(tid.to_le_bytes())
}

/// The runs, innermost first, and whether outer ones are left out. `None` if they do not add up.
pub fn read(
    state: u64,
    layout: &Layout,
    memory: &mut Snapshot,
) -> Option<(Vec<Run<RawFrame>>, bool)> {
    let addresses = list(top(state, layout, memory)?, layout.caller, MAX_FRAMES, memory);
    let is_cut = addresses.len() == MAX_FRAMES;
    let mut c_frames = match layout.entry {
        Entry::CFrames { first, previous, .. } => {
            list(memory.word(state, first)?, previous, MAX_FRAMES + 1, memory)
        }
        Entry::Shims { .. } => Vec::new(),
    }
    .into_iter();
    let (mut runs, mut frames) = (Vec::new(), Vec::new());
    for address in addresses {
        let raw = RawFrame {
            code: memory.word(address, layout.code)? & !TAG_BITS,
            instruction: memory.word(address, layout.instruction)?,
        };
        let anchor = match layout.entry {
            Entry::Shims { owner } if memory.array(address, owner)? >= [FIRST_SHIM_OWNER] => {
                address
            }
            Entry::CFrames { flag, .. }
                if flag.is_none_or(|at| memory.array(address, at) != Some([0])) =>
            {
                frames.push(raw);
                c_frames.next()?
            }
            _ => {
                frames.push(raw);
                continue;
            }
        };
        runs.push(Run { anchor, frames: std::mem::take(&mut frames) });
    }
    if is_cut {
        runs.push(Run { anchor: FAR_OUT, frames });
        return Some((runs, true));
    }
    // The last `CFrame` is the thread state's own.
    (!runs.is_empty() && frames.is_empty() && c_frames.len() <= 1).then_some((runs, false))
}

fn top(state: u64, layout: &Layout, memory: &mut Snapshot) -> Option<u64> {
    match layout.top {
        Top::At(offset) => memory.word(state, offset),
        Top::Behind(first, second) => {
            memory.word(state, first).and_then(|it| memory.word(it, second))
        }
    }
}

fn list(first: u64, link: u64, limit: usize, memory: &mut Snapshot) -> Vec<u64> {
    let real = |address: &u64| *address != 0;
    let next = |&address: &u64| memory.word(address, link).filter(real);
    std::iter::successors(Some(first).filter(real), next).take(limit).collect()
}
