//! What unwinding needs to know about the processor. Each module holds the same items.

#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
mod native;

pub use native::*;

/// The instruction that comes before a return address.
#[derive(Clone, Copy, PartialEq)]
pub enum Call {
    /// To this distance from the return address.
    Direct(i64),
    Indirect,
}
