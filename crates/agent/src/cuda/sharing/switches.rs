//! A row of switches that any thread may read or set, without a lock.

use crate::cuda::cupti::CALL_IDS;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

pub struct Switches([AtomicU64; CALL_IDS as usize / 64]);

impl Switches {
    pub const fn new() -> Self {
        Self([const { AtomicU64::new(0) }; CALL_IDS as usize / 64])
    }

    pub fn get(&self, index: u32) -> bool {
        self.0
            .get(index as usize / 64)
            .is_some_and(|word| word.load(SeqCst) >> (index % 64) & 1 != 0)
    }

    pub fn set(&self, index: u32, on: bool) {
        if let Some(word) = self.0.get(index as usize / 64) {
            let bit = 1 << (index % 64);
            if on {
                word.fetch_or(bit, SeqCst)
            } else {
                word.fetch_and(!bit, SeqCst)
            };
        }
    }

    pub fn set_all(&self, on: bool) {
        self.0.iter().for_each(|word| word.store(if on { u64::MAX } else { 0 }, SeqCst));
    }

    pub fn any(&self) -> bool {
        self.0.iter().any(|word| word.load(SeqCst) != 0)
    }
}
