//! State that threads share, and that a forked child starts afresh. The parent's lock may have been
//! held at the fork, so the child never touches it.

use crate::session;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire};
use std::sync::{Mutex, MutexGuard, PoisonError};

pub struct PerProcess<T>(AtomicPtr<(u32, Mutex<T>)>);

impl<T> PerProcess<T> {
    pub const fn new() -> Self {
        Self(AtomicPtr::new(std::ptr::null_mut()))
    }
}

impl<T: Default + Send + 'static> PerProcess<T> {
    pub fn lock(&self) -> MutexGuard<'static, T> {
        let process = session::join();
        loop {
            let current = self.0.load(Acquire);
            // SAFETY: it is null, or a box that is never freed.
            let known = unsafe { current.as_ref() };
            if let Some((_, state)) = known.filter(|(owner, _)| *owner == process) {
                return state.lock().unwrap_or_else(PoisonError::into_inner);
            }
            let new = Box::into_raw(Box::new((process, Mutex::default())));
            _ = self.0.compare_exchange(current, new, AcqRel, Acquire);
        }
    }
}
