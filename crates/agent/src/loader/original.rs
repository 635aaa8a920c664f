//! A library's function, for whoever takes its place or calls it later.

use super::{Object, redirect};
use std::ffi::CStr;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Release};

pub struct Original {
    pub name: &'static CStr,
    address: AtomicUsize,
}

impl Original {
    pub const fn new(name: &'static CStr) -> Self {
        Self { name, address: AtomicUsize::new(0) }
    }

    pub fn find_in(&self, library: &Object) {
        self.address.store(library.address_of(self.name).unwrap_or(0), Release);
    }

    /// Whether `library` has its own such function, while no library that was found before is
    /// still loaded. One stand-in cannot serve two libraries.
    pub fn is_new_in(&self, library: &Object) -> bool {
        library.address_of(self.name).is_some_and(|address| library.contains(address))
            && !self.is_loaded()
    }

    pub fn is_loaded(&self) -> bool {
        self.address() != 0
            && Object::containing(self.address())
                .is_some_and(|owner| owner.symbol(self.name).is_some())
    }

    /// Zero if there is none.
    pub fn address(&self) -> usize {
        self.address.load(Acquire)
    }

    /// # Safety
    /// `F` is the function's pointer type.
    pub unsafe fn get<F>(&self) -> Option<F> {
        let address = self.address();
        // SAFETY: the caller's promise.
        (address != 0).then(|| unsafe { std::mem::transmute_copy(&address) })
    }

    /// Remembers the library's functions, and then redirects each to its stand-in.
    pub fn replace(library: &Object, functions: &[(&Self, *const ())]) -> bool {
        functions.iter().for_each(|(original, _)| original.find_in(library));
        let named: Vec<_> =
            functions.iter().map(|&(original, ours)| (original.name, ours)).collect();
        redirect(library, &named)
    }
}
