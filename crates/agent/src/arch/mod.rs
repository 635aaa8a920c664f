//! What depends on the processor.

#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
mod processor;

#[cfg(target_arch = "x86_64")]
pub(crate) use processor::fixed_offset;
pub(crate) use processor::returning_in_memory;
pub use processor::{__gmon_start__, SYMBOL_RELOCATIONS, interrupted, registers};
pub use processor::{locate_thread_word, peek_thread_word, thread_word};

/// What unwinding starts from. Only some processors have a link register.
#[derive(Default)]
pub struct Registers {
    pub pc: u64,
    pub sp: u64,
    pub fp: u64,
    pub lr: u64,
}
