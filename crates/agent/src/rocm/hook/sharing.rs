//! HIP has one slot for a tracer, and roctracer, which older PyTorch uses, would take it from the
//! agent. So the agent keeps the slot, and calls the other tool as HIP would have.

use super::runtime::OPERATIONS;
use super::{Callback, Hook, Hooks, WANTED};
use crate::calls;
use std::ffi::c_void;
use std::mem::transmute;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// Set in a correlation that holds the low bits of both tools' numbers.
const COMBINED: u64 = 1 << 63;
/// Set in the correlation of a call that began while the capture was paused.
pub const PAUSED: u64 = 1 << 62;

pub struct OtherTool {
    callback: AtomicUsize,
    /// What it last chose for each call's entry and exit.
    hooks: [[AtomicUsize; 2]; OPERATIONS],
}

pub fn combine(ours: u64, theirs: u64) -> u64 {
    COMBINED | theirs << 32 & !PAUSED | ours & u64::from(u32::MAX)
}

/// The agent's number and the other tool's, each of which may be zero.
pub fn split(correlation: u64) -> (u64, u64) {
    let correlation = correlation & !PAUSED;
    match correlation as u32 {
        _ if correlation & COMBINED == 0 => (correlation, 0),
        0 => (0, (correlation & !COMBINED) >> 32),
        low => (calls::correlation_ending_in(low), (correlation & !COMBINED) >> 32),
    }
}

impl OtherTool {
    pub const fn new() -> Self {
        Self {
            callback: AtomicUsize::new(0),
            hooks: [const { [const { AtomicUsize::new(0) }; 2] }; OPERATIONS],
        }
    }

    pub fn set_callback(&self, callback: Option<Callback>) {
        self.callback.store(callback.map_or(0, |callback| callback as usize), Release);
    }

    /// # Safety
    /// The arguments are as HIP would pass them.
    pub unsafe fn wants(&self, domain: u32, operation: u32, data: *mut c_void) -> bool {
        // SAFETY: the word is zero or a callback, and the caller's promise covers the call.
        unsafe {
            let callback = transmute::<usize, Option<Callback>>(self.callback.load(Acquire));
            callback.is_some_and(|callback| callback(domain, operation, data) == WANTED)
        }
    }

    pub fn set_hooks(&self, operation: u32, hooks: Option<Hooks>) {
        if let Some((slots, hooks)) = self.hooks.get(operation as usize).zip(hooks) {
            for (slot, hook) in slots.iter().zip([hooks.enter, hooks.exit]) {
                slot.store(hook.map_or(0, |hook| hook as usize), Relaxed);
            }
        }
    }

    /// Calls one of the tool's hooks, if it wanted this call, with its own correlation in place.
    ///
    /// # Safety
    /// `data` is that of the call in progress.
    pub unsafe fn call_hook(
        &self,
        operation: u32,
        data: *mut c_void,
        which: fn(Hooks) -> Option<Hook>,
    ) {
        let correlation = data.cast::<u64>();
        // SAFETY: the data begins with the correlation, and each word is zero or a hook.
        unsafe {
            let both = *correlation;
            let Some(slots) = self.hooks.get(operation as usize).filter(|_| both & COMBINED != 0)
            else {
                return;
            };
            let [enter, exit] =
                slots.each_ref().map(|slot| transmute::<usize, Option<Hook>>(slot.load(Relaxed)));
            if let Some(hook) = which(Hooks { enter, exit, ..Hooks::default() }) {
                correlation.write(split(both).1);
                hook(operation, data);
                correlation.write(both);
            }
        }
    }
}
