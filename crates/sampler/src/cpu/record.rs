//! Something that happened to a thread, whether perf told of it or `/proc` showed it.

use spanwise_symbols::Registers;

use super::{Nanos, Thread};
use crate::procfs::Code;

pub struct Record {
    pub thread: Thread,
    pub time: Nanos,
    pub change: Change,
}

pub enum Change {
    /// The thread was running already. If its process is new too, so is that one's code.
    Found,
    Born {
        parent: Thread,
    },
    Exec {
        name: String,
    },
    Renamed {
        name: String,
    },
    Exited,
    Mapped(Code),
    Sampled {
        registers: Registers,
        stack: Vec<u8>,
        in_kernel: bool,
    },
    LeftCpu {
        preempted: bool,
    },
    GotCpu,
    // The rest concern no one thread.
    Lost {
        count: u64,
    },
    /// From here until the ring was drained, even small records may have been lost.
    Gap,
    Throttled,
}
