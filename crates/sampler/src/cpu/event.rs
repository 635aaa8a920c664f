//! What a [`super::Sampler`] yields. Events own their data, so they can go to another thread.

use spanwise_symbols::{Module, ModuleId};

/// Nanoseconds of CLOCK_BOOTTIME, in the caller's time namespace.
pub type Nanos = u64;

#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    /// Comes before the first frame that has this id.
    Module(ModuleId, Module),
    /// Comes before the first frame that has this id.
    Function(FunctionId, Function),
    /// The process was forked, found running, or, if the pid is in use, ran another program.
    Process {
        pid: u32,
        time: Nanos,
    },
    /// The thread began, was found running, or changed its name.
    Thread {
        thread: Thread,
        time: Nanos,
        name: String,
    },
    /// With its last thread, the process has ended.
    Exited {
        thread: Thread,
        time: Nanos,
        is_last: bool,
    },
    Sample(Sample),
    OffCpu(OffCpu),
    /// This many of the kernel's records did not fit in its ring. Nearly all are samples.
    Lost {
        time: Nanos,
        count: u64,
    },
    /// A sentence for the user, about what the recording lacks. None is repeated.
    Remark(String),
}

/// The ids are those of the caller's PID namespace.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Thread {
    pub pid: u32,
    pub tid: u32,
}

/// Stands for one period of the thread's CPU time.
#[derive(Clone, Debug, PartialEq)]
pub struct Sample {
    pub thread: Thread,
    pub time: Nanos,
    /// The thread was in a system call or a fault, which the stack leads to.
    pub in_kernel: bool,
    pub stack: Stack,
}

#[derive(Clone, Debug, PartialEq)]
pub struct OffCpu {
    pub thread: Thread,
    pub start: Nanos,
    pub end: Nanos,
    /// The thread could have run, but had no CPU. Otherwise it was blocked.
    pub preempted: bool,
    /// The thread was not seen to run at `end`. A long wait comes in pieces, one a second, so that
    /// a deadlock is on record however the job ends.
    pub unfinished: bool,
    /// Blocked threads are looked at every 5 to 20 ms, so a shorter wait may have none.
    pub stack: Option<Stack>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Stack {
    /// Innermost first, and never empty.
    pub frames: Vec<Frame>,
    /// Outer frames are missing, though the outer Python frames may be there.
    pub cut: bool,
    /// The Python frames were read a moment after the native ones, while the thread ran on.
    /// The interpreter's native frames stand in for any that changed too fast to be read.
    pub approximate: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Frame {
    /// `address` is the module's own, ready for [`spanwise_symbols::Symbolizer::look_up`].
    Native {
        module: ModuleId,
        address: u64,
    },
    /// Takes the place of the interpreter's frame that runs it.
    Python {
        function: FunctionId,
        line: u32,
    },
    Jit {
        function: FunctionId,
    },
    /// Code that has no file, and that no JIT has named.
    Unknown {
        address: u64,
    },
}

/// Dense, from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FunctionId(pub u32);

/// A function that is in no module.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Function {
    pub name: String,
    /// Empty for a JIT's.
    pub file: String,
}
