//! A thread's open calls.
//!
//! A frame is known by the address of its return address. No exit is relied on: an exception or a
//! `longjmp` skips them, and a thread may switch to another stack at any time. So a frame ends
//! when the stack pointer shows that it is gone, and frames that are far from it are left alone.

use super::arch::Vectors;
use super::{cost, plans};
use crate::thread::Thread;
use crate::{meters, session};
use spanwise_wire::Ticks;
use spanwise_wire::plan::{Function, THROTTLE_CALLS};
use spanwise_wire::record::{Record, Stack};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::compiler_fence;

/// The recorder keeps few more open. Deeper calls are counted, but take no time.
const MAX_DEPTH: usize = 16_000;
/// Tail calls need no stack, and so may go on for ever. Beyond this many, they stop nesting.
const MAX_TAIL_CALLS: u8 = 8;
/// Nothing within this distance below the stack pointer is on another stack.
const SAME_STACK: usize = 4096;
/// How much of a stack an exception or a `longjmp` is taken to discard at most.
pub const DISCARDED: usize = 1 << 20;
/// A function that announces itself is placed this far above its hook's return address: above
/// those of its callees and its own stack pointer, since its own return address is not known.
pub const ANNOUNCED: usize = 9;
/// So many calls may have gone uncounted if the process is killed.
const UNREPORTED_CALLS: u64 = 1 << 12;

/// What a hook has seen.
#[derive(Clone, Copy)]
pub struct Event {
    pub kind: Kind,
    /// Not null for the kinds that name a function.
    pub function: *const Function,
    pub sp: usize,
    pub time: Ticks,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Enter,
    Leave,
    /// The function jumps to another, and lasts until that returns.
    HandOver,
    Caught,
    /// The two hooks of `-finstrument-functions`. `sp` is where their own return address lies.
    Announce,
    Dismiss,
    EndThread,
}

impl Event {
    pub const NONE: Self =
        Self { kind: Kind::Enter, function: std::ptr::null(), sp: 0, time: Ticks(0) };
}

impl Kind {
    pub fn opens(self) -> bool {
        matches!(self, Self::Enter | Self::Announce)
    }
}

#[derive(Clone, Copy)]
struct Frame {
    sp: usize,
    /// Of this frame and all outer ones.
    lowest: usize,
    function: *const Function,
    /// Less the time that the thread had spent off the hot path by then.
    start: u64,
    calls_before: u32,
    /// How many frames have handed their place on the stack over to this one.
    tail_calls: u8,
    has_handed_over: bool,
}

/// Zero bytes are an empty stack.
#[repr(C)]
pub struct Frames {
    depth: usize,
    calls: u64,
    reported_calls: u64,
    /// Ticks spent off the hot path, which must not make a short function seem long.
    delays: u64,
    vectors: Vectors,
    open: [Frame; MAX_DEPTH],
}

impl Frames {
    /// Stubs skip the hook of an exit that is below this.
    #[inline(always)]
    pub fn lowest(&self) -> usize {
        self.top().map_or(usize::MAX, |top| top.lowest)
    }

    #[inline(always)]
    pub fn apply(&mut self, Event { kind, function, sp, time }: Event, thread: &mut Thread) {
        match kind {
            Kind::Enter => {
                let mut tail_calls = 0;
                if self.top().is_some_and(|top| top.sp <= sp) {
                    tail_calls = self.make_way(sp, time, thread);
                }
                self.push(function, sp, tail_calls, time, thread);
            }
            Kind::Leave if self.top().is_some_and(|top| top.sp == sp && top.tail_calls == 0) => {
                self.pop(time, thread)
            }
            Kind::Leave => self.pop_to(self.above(sp, SAME_STACK), time, thread),
            Kind::HandOver => {
                self.pop_to(self.above(sp - 1, SAME_STACK), time, thread);
                let top = self.open.get_mut(self.depth.wrapping_sub(1));
                top.into_iter().for_each(|top| top.has_handed_over |= top.sp == sp);
            }
            Kind::Caught => {
                let is_caller = |frame: &Frame| frame.sp.wrapping_sub(sp) < DISCARDED;
                // What lies on top of a caller is gone, even if it ran on a stack for signals.
                let callers = self.frames().iter().rposition(is_caller).map(|index| index + 1);
                self.pop_to(callers.unwrap_or_else(|| self.above(sp - 1, DISCARDED)), time, thread);
            }
            Kind::Announce => {
                if self.top().is_some_and(|top| top.sp <= sp) {
                    self.pop_to(self.above(sp, SAME_STACK), time, thread);
                }
                self.push(function, sp + ANNOUNCED, 0, time, thread);
            }
            Kind::Dismiss => self.dismiss(function, sp, time, thread),
            Kind::EndThread => {
                self.pop_to(0, time, thread);
                self.report_calls(0, thread);
            }
        }
    }

    /// Tells the recorder how deep the stack is, after a hook that never finished.
    pub fn resynchronise(&mut self, thread: &mut Thread) {
        let gap = Record::Gap { stack: Stack::FUNCTIONS, depth: self.depth as u32 };
        self.slowly(|| _ = thread.write(gap));
    }

    #[inline(always)]
    fn top(&self) -> Option<&Frame> {
        self.open.get(self.depth.wrapping_sub(1))
    }

    fn frames(&self) -> &[Frame] {
        self.open.get(..self.depth).unwrap_or_default()
    }

    /// The depth without the frames at `sp` and within `reach` below, and those inside them.
    #[inline(never)]
    fn above(&self, sp: usize, reach: usize) -> usize {
        let is_no_caller =
            |frame: &Frame| frame.lowest <= sp && frame.sp.wrapping_sub(sp + 1) > DISCARDED;
        let inner = self.frames().iter().enumerate().rev().take_while(|(_, it)| is_no_caller(it));
        let gone = inner.filter(|(_, frame)| sp.wrapping_sub(frame.sp) < reach);
        gone.last().map_or(self.depth, |(index, _)| index)
    }

    /// Ends the frames whose place a new one takes. Returns the number of those that stay.
    #[inline(never)]
    fn make_way(&mut self, sp: usize, time: Ticks, thread: &mut Thread) -> u8 {
        match self.top().filter(|top| top.sp == sp && top.has_handed_over).map(|it| it.tail_calls) {
            Some(MAX_TAIL_CALLS) => {
                self.pop_to(self.depth - 1, time, thread);
                MAX_TAIL_CALLS
            }
            Some(tail_calls) => tail_calls + 1,
            None => {
                self.pop_to(self.above(sp, SAME_STACK), time, thread);
                0
            }
        }
    }

    /// An inlined function shares its caller's stack pointer, so this goes by the function. A call
    /// that was not recorded must not end an outer call of the same one.
    #[inline(always)]
    fn dismiss(&mut self, function: *const Function, sp: usize, time: Ticks, thread: &mut Thread) {
        // SAFETY: plans stay mapped.
        let is_throttled = unsafe { &*function }.is_throttled.load(Relaxed);
        let may_be_unrecorded =
            is_throttled || crate::pause::is_paused() || self.depth == MAX_DEPTH;
        let inner = self.frames().iter().enumerate().rev();
        let mut inner =
            inner.take_while(|(_, frame)| !may_be_unrecorded || frame.sp <= sp + ANNOUNCED);
        if let Some((index, _)) = inner.find(|(_, frame)| frame.function == function) {
            self.pop_to(index, time, thread);
        }
    }

    #[inline(always)]
    fn push(
        &mut self,
        function: *const Function,
        sp: usize,
        tail_calls: u8,
        time: Ticks,
        thread: &mut Thread,
    ) {
        // SAFETY: plans stay mapped.
        let name = plans::name(unsafe { &*function });
        let (stack, depth) = (Stack::FUNCTIONS, self.depth as u32);
        let start = time.0.wrapping_sub(self.delays);
        if meters::are_on() {
            self.read_meters(thread);
        }
        let is_written = match thread.known_name(name) {
            Some(name) => thread.append(Record::Push { name, stack, depth, time }),
            // In place of the probe's push, a pop that matches nothing, and is passed over.
            None => cost::is_probe(function) && thread.append(Record::Pop { stack, depth, time }),
        };
        if !is_written {
            self.push_slowly(function, time, thread);
        }
        let (lowest, calls_before) = (self.lowest().min(sp), self.calls as u32);
        self.calls += u64::from(!cost::is_probe(function));
        let Some(frame) = self.open.get_mut(self.depth) else {
            return self.pop_slowly(time, thread);
        };
        let has_handed_over = false;
        *frame = Frame { sp, lowest, function, start, calls_before, tail_calls, has_handed_over };
        // A signal handler that jumps away must not leave half a frame on top.
        compiler_fence(SeqCst);
        self.depth += 1;
    }

    #[inline(always)]
    fn pop(&mut self, time: Ticks, thread: &mut Thread) {
        let Some(&Frame { function, start, calls_before, .. }) = self.top() else { return };
        let ticks = (time.0.wrapping_sub(self.delays).wrapping_sub(start) as i64).max(0) as u64;
        self.depth -= 1;
        let record = Record::Pop { stack: Stack::FUNCTIONS, depth: self.depth as u32, time };
        if meters::are_on() || !thread.append(record) {
            self.pop_slowly(time, thread);
        }
        // The time of a recursive call is shared among all that it is made of.
        let is_recursive = self.top().is_some_and(|caller| caller.function == function);
        let calls = if is_recursive { (self.calls as u32).wrapping_sub(calls_before) } else { 1 };
        // SAFETY: plans stay mapped.
        let function = unsafe { &*function };
        if is_too_busy(function, ticks, calls) {
            self.throttle(function, thread);
        }
    }

    #[inline(never)]
    fn pop_to(&mut self, depth: usize, time: Ticks, thread: &mut Thread) {
        while self.depth > depth {
            self.pop(time, thread);
        }
    }

    #[cold]
    #[inline(never)]
    fn read_meters(&mut self, thread: &mut Thread) {
        self.slowly(|| thread.read_meters());
    }

    #[cold]
    #[inline(never)]
    fn push_slowly(&mut self, function: *const Function, time: Ticks, thread: &mut Thread) {
        if cost::is_probe(function) {
            return;
        }
        self.report_calls(UNREPORTED_CALLS, thread);
        // SAFETY: plans stay mapped.
        let name = plans::name(unsafe { &*function });
        let (stack, depth) = (Stack::FUNCTIONS, self.depth as u32);
        self.slowly(|| _ = thread.event(name, |name| Record::Push { name, stack, depth, time }));
    }

    #[cold]
    #[inline(never)]
    fn pop_slowly(&mut self, time: Ticks, thread: &mut Thread) {
        self.report_calls(UNREPORTED_CALLS, thread);
        let depth = self.depth as u32;
        self.slowly(|| thread.end(Stack::FUNCTIONS, depth, time));
    }

    #[cold]
    #[inline(never)]
    fn throttle(&mut self, function: &Function, thread: &mut Thread) {
        if !function.is_throttled.swap(true, Relaxed) {
            self.report_calls(0, thread);
            let name = plans::name(function);
            self.slowly(|| _ = thread.write_named(name, |name| Record::Throttled { name }));
        }
    }

    #[inline(always)]
    fn slowly(&mut self, work: impl FnOnce()) {
        let start = session::now();
        self.vectors.keep(work);
        self.delays += session::now().0.saturating_sub(start.0);
    }

    /// If there are more than `few`.
    fn report_calls(&mut self, few: u64, thread: &mut Thread) {
        let calls = self.calls - self.reported_calls;
        if calls > few {
            self.reported_calls = self.calls;
            let record = Record::Traced { calls, picoseconds: cost::picoseconds() };
            self.slowly(|| _ = thread.write(record));
        }
    }
}

/// Each call earns a point, and loses one for each short span that it lasts. Threads may overwrite
/// each other's points. A function that is slow stays at zero, and so is not written to at all.
#[inline(always)]
fn is_too_busy(function: &Function, ticks: u64, calls: u32) -> bool {
    let (short, score) = (function.short_ticks * u64::from(calls), function.score.load(Relaxed));
    let lost = if ticks < short { Some(0) } else { ticks.checked_div(short) };
    let Some(lost) = lost else { return false };
    let new = (u64::from(score) + 1).saturating_sub(lost) as u32;
    if new != score {
        function.score.store(new, Relaxed);
    }
    new >= THROTTLE_CALLS
}
