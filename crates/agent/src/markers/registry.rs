//! The strings that NVTX asks a tool to keep: domains, registered strings and category names.
//!
//! Entries are only ever added, without a lock, so that a fork can happen at any moment. A handle
//! is the address of an entry, and stays valid in a forked child.

use crate::names::Name;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicPtr, AtomicUsize};

pub struct Entry {
    pub name: Name<'static>,
    /// Counts the registry's entries, from zero.
    pub number: usize,
    key: u64,
    next: *const Entry,
}

pub struct Registry<const BUCKETS: usize> {
    buckets: [AtomicPtr<Entry>; BUCKETS],
    entries: AtomicUsize,
}

impl<const BUCKETS: usize> Registry<BUCKETS> {
    pub const fn new() -> Self {
        Self {
            buckets: [const { AtomicPtr::new(std::ptr::null_mut()) }; BUCKETS],
            entries: AtomicUsize::new(0),
        }
    }

    /// The latest entry for the key.
    pub fn get(&self, key: u64) -> Option<&'static Entry> {
        find(self.buckets[key as usize % BUCKETS].load(Acquire), key)
    }

    /// Gives the key this name, unless it has it already.
    pub fn set(&self, key: u64, name: Name) -> &'static Entry {
        let bucket = &self.buckets[key as usize % BUCKETS];
        let mut head = bucket.load(Acquire);
        let mut new: Option<Box<Entry>> = None;
        loop {
            if let Some(entry) = find(head, key).filter(|entry| entry.name.hash == name.hash) {
                return entry;
            }
            let mut entry = new.take().unwrap_or_else(|| {
                let name = Name { text: name.text.to_vec().leak(), hash: name.hash };
                Box::new(Entry {
                    name,
                    number: self.entries.fetch_add(1, Relaxed),
                    key,
                    next: head,
                })
            });
            entry.next = head;
            match bucket.compare_exchange(head, &raw mut *entry, AcqRel, Acquire) {
                Ok(_) => return Box::leak(entry),
                Err(newer) => (head, new) = (newer, Some(entry)),
            }
        }
    }
}

fn find(head: *const Entry, key: u64) -> Option<&'static Entry> {
    // SAFETY: each pointer is null or to an entry, which is never changed or freed once in a list.
    unsafe { std::iter::successors(head.as_ref(), |entry| entry.next.as_ref()) }
        .find(|entry| entry.key == key)
}
