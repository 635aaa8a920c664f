//! How the agent gets into a process that is already running.
//!
//! The recorder has the process start a thread. That thread makes a `memfd`, which the recorder opens
//! through `/proc`, fills and seals. It is the one channel that needs no name in any namespace.
//!
//! ```text
//! 0                                           NOTE_OFFSET
//! | the agent, if no file of it is in reach   | Note |
//! ```
//!
//! The thread then loads the agent and jumps to [`ENTRY`], where it stays until it is told to leave.

use crate::control::Text;
use std::ffi::CStr;
use std::sync::atomic::{AtomicU32, AtomicU64};

/// The agent's `extern "C" fn(&Note, memfd, Option<&AtomicU32>)`. It owns the mapping and the
/// descriptor. If forks were held up while it was loaded, the last counts those that are under way.
pub const ENTRY: &CStr = c"spanwise_attach";
pub const NOTE_OFFSET: usize = 8 << 20;
pub const ERROR_BYTES: usize = 512;
/// A reason not to attach, which either side may find.
pub const RECORDED: &str =
    "`spanwise record` started it, and its agent serves that recording alone";

/// The values of [`Note::state`], which is zero at first.
pub mod state {
    /// The recorder's socket is out of reach, and should listen on [`super::Note::spare_socket`] too.
    pub const CUT_OFF: u32 = 1;
    /// Every source that could be started is running.
    pub const CAPTURING: u32 = 2;
    /// All that the vendors' libraries held is in the rings, and the program is on its own again.
    pub const LEFT: u32 = 3;
    pub const FAILED: u32 = 4;
}

/// The recorder writes the fields down to `leave`, and the thread writes the rest.
#[repr(C)]
pub struct Note {
    /// The address of [`ENTRY`], if an earlier attach has left the agent there.
    pub entry: AtomicU64,
    pub entry_name: Text<32>,
    pub agent_path: Text<1024>,
    pub socket_name: Text<128>,
    /// Whether the path names the `memfd`, which must then stay open.
    pub holds_agent: AtomicU32,
    pub leave: AtomicU32,
    pub state: AtomicU32,
    /// An unbound socket in the process's network namespace.
    pub spare_socket: AtomicU32,
    pub error: Text<ERROR_BYTES>,
}

/// The words at the start of `nvtxGlobals_t`, which every object that includes NVTX's header has
/// in its data under no exported name.
pub const NVTX_WORDS: usize = 6;

/// They are a state, and then two tables that each begin with their size. The second has a version.
pub fn begins_nvtx_globals(words: [u64; NVTX_WORDS]) -> bool {
    matches!(words, [0..=2, 16, _, 24, 3, _])
}

/// An object that exports one of these has something for the agent to record.
pub mod landmark {
    use std::ffi::CStr;

    pub const CUDA: &CStr = c"cuDeviceGetCount";
    pub const HIP: &CStr = c"hipRegisterTracerCallback";
    pub const ROCTX: &CStr = c"roctxRangePushA";
    pub const NVTX_2: &CStr = c"nvtxRangePushA";
    pub const SDK: &CStr = c"rocprofiler_register_attach";
    pub const ALL: [&CStr; 5] = [CUDA, HIP, ROCTX, NVTX_2, SDK];
}
