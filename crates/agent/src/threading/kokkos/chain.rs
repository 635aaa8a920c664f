//! The user's own tool. Kokkos loads only the first in its list, and leaves the next to that one.

use crate::thread;
use std::ffi::{CStr, c_void};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr};

static HAS_STARTED: AtomicBool = AtomicBool::new(false);
static LIBRARY: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());

/// Whether Kokkos has taken the agent as its tool.
pub fn has_started() -> bool {
    HAS_STARTED.load(Relaxed)
}

pub fn has_tool() -> bool {
    !LIBRARY.load(Acquire).is_null()
}

pub fn start() {
    HAS_STARTED.store(true, Relaxed);
    let Some(path) = super::environment::next_tool() else { return };
    // SAFETY: the path is a string, and the library is opened just as Kokkos would open it. After a
    // failure, `dlerror` returns a string.
    unsafe {
        LIBRARY.store(libc::dlopen(path.as_ptr(), libc::RTLD_NOW | libc::RTLD_GLOBAL), Release);
        if let Some(cause) = libc::dlerror().as_ref().filter(|_| !has_tool()) {
            let cause = CStr::from_ptr(cause).to_string_lossy();
            thread::report_problem(&format!("A Kokkos tool could not be loaded: {cause}."));
        }
    }
}

/// One of the tool's functions, looked up at its first use.
pub struct Hook {
    name: &'static [u8],
    address: AtomicPtr<c_void>,
}

const UNKNOWN: *mut c_void = std::ptr::dangling_mut();

impl Hook {
    /// The name ends with a zero byte.
    pub const fn new(name: &'static str) -> Self {
        Self { name: name.as_bytes(), address: AtomicPtr::new(UNKNOWN) }
    }

    /// Null if there is no tool, or it lacks the function.
    pub fn address(&self) -> *mut c_void {
        if !has_tool() {
            return std::ptr::null_mut();
        }
        if self.address.load(Relaxed) == UNKNOWN {
            // SAFETY: the handle is open, and the name is a string.
            let address = unsafe { libc::dlsym(LIBRARY.load(Acquire), self.name.as_ptr().cast()) };
            self.address.store(address, Relaxed);
        }
        self.address.load(Relaxed)
    }
}
