//! What entering a process needs to know about the processor.

#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
mod processor;

pub use processor::{HARMLESS_WAITS, RESTARTED_WAITS, Saved, stub};

/// The addresses of the functions that the stub calls, in the order in which it has them.
#[cfg_attr(not(target_arch = "x86_64"), expect(dead_code, reason = "it has no stub"))]
pub struct Functions {
    pub errno_location: u64,
    pub pthread_create: u64,
    pub pthread_detach: u64,
    pub register_atfork: u64,
    pub dlopen: u64,
    pub dlsym: u64,
    pub dlerror: u64,
}

#[derive(Clone, Copy)]
pub struct SystemCall {
    pub number: i64,
    pub arguments: [u64; 4],
    /// It was waiting, and will go on waiting. Otherwise it has just finished.
    pub is_waiting: bool,
}
