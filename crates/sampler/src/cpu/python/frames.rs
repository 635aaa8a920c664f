//! Follows the interpreter's lists of threads and of frames. They change while they are read, so
//! any pointer may be stale, and any list may loop.

use super::layout::{Entry, Layout, Top};
use crate::arch;
use crate::cpu::memory::Snapshot;

/// Twice Python's usual limit on recursion.
const MAX_FRAMES: usize = 2000;
const MAX_STARTS: usize = 64;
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
    pub address: u64,
    pub code: u64,
    pub instruction: u64,
}

/// The frames that one call of the C interpreter loop runs, innermost first.
pub struct Run<F> {
    /// An address in that call's native frame.
    pub anchor: u64,
    pub frames: Vec<F>,
}

/// Where a reading begins: a frame, and up to 3.11 the `CFrame` that runs it.
#[derive(Clone, Copy)]
pub struct Start {
    frame: u64,
    c_frame: u64,
}

impl Start {
    pub fn innermost(state: u64, layout: &Layout, memory: &mut Snapshot) -> Option<Self> {
        let (Top::At(offset) | Top::Behind(offset, _)) = layout.top;
        let c_frame = match (layout.entry, layout.top) {
            (Entry::CFrames { first: at, .. }, _) | (_, Top::Behind(at, _)) => {
                memory.word(state, at)?
            }
            _ => 0,
        };
        Self { frame: memory.word(state, offset)?, c_frame }.renewed(layout, memory)
    }

    /// The outer runs of a good reading, innermost first. They are likely to last until the next.
    pub fn of_runs(runs: &[Run<RawFrame>], layout: &Layout) -> Vec<Self> {
        // Later versions need none, as their one list cannot disagree with another.
        let count = if matches!(layout.entry, Entry::CFrames { .. }) { MAX_STARTS } else { 0 };
        let start = |run: &Run<RawFrame>| {
            Some(Self { frame: run.frames.first()?.address, c_frame: run.anchor })
        };
        runs[runs.len().saturating_sub(count)..].iter().filter_map(start).collect()
    }

    /// With the frame that the `CFrame` runs now, in the versions where it tells.
    pub fn renewed(self, layout: &Layout, memory: &mut Snapshot) -> Option<Self> {
        match layout.top {
            Top::At(_) => Some(self),
            Top::Behind(_, offset) => {
                Some(Self { frame: memory.word(self.c_frame, offset)?, ..self })
            }
        }
    }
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
            memory.word(state, offset).is_some_and(|it| !is_within(state, it))
        }
    };
    has_frames
        && memory.word(state, layout.pthread).and_then(|it| memory.array(it, arch::PTHREAD_TID))
            == Some(tid.to_le_bytes())
}

/// The runs, innermost first, and whether outer ones are left out. `None` if they do not add up.
pub fn read(
    state: u64,
    start: Start,
    layout: &Layout,
    memory: &mut Snapshot,
) -> Option<(Vec<Run<RawFrame>>, bool)> {
    let addresses = list(start.frame, layout.caller, MAX_FRAMES, memory);
    let (last, others) = addresses.split_last()?;
    if others.contains(last) {
        return None;
    }
    let is_cut = addresses.len() == MAX_FRAMES;
    let mut c_frames = match layout.entry {
        Entry::CFrames { previous, .. } => list(start.c_frame, previous, MAX_FRAMES + 1, memory),
        Entry::Shims { .. } => vec![state],
    }
    .into_iter();
    let (mut runs, mut frames) = (Vec::new(), Vec::new());
    for address in addresses {
        let raw = RawFrame {
            address,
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
    let ends_well = matches!(c_frames.as_slice(), &[last] if is_within(state, last));
    (ends_well && frames.is_empty()).then_some((runs, false))
}

fn is_within(state: u64, address: u64) -> bool {
    address.wrapping_sub(state) < STATE_BYTES
}

fn list(first: u64, link: u64, limit: usize, memory: &mut Snapshot) -> Vec<u64> {
    let real = |address: &u64| *address != 0;
    let next = |&address: &u64| memory.word(address, link).filter(real);
    std::iter::successors(Some(first).filter(real), next).take(limit).collect()
}
