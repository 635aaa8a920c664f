//! The quantities that are read from a process or a machine.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Counter {
    /// 100 for each CPU that is fully used.
    CpuUse,
    /// The mean over the CPUs.
    CpuFrequency,
    ResidentMemory,
    /// All of a machine's that is not available to new programs.
    MemoryUsed,
    MinorFaults,
    /// Those that had to wait for storage.
    MajorFaults,
    ContextSwitches,
    /// Those context switches that the thread did not ask for.
    Preemptions,
    DiskRead,
    DiskWritten,
    NetworkReceived,
    NetworkSent,
    /// InfiniBand and RoCE, whose traffic bypasses the kernel's network counters.
    RdmaReceived,
    RdmaSent,
    Cycles,
    Instructions,
    /// Usually of the last level.
    CacheMisses,
    BranchMisses,
}

impl Counter {
    pub const ALL: [Self; 18] = [
        Self::CpuUse,
        Self::CpuFrequency,
        Self::ResidentMemory,
        Self::MemoryUsed,
        Self::MinorFaults,
        Self::MajorFaults,
        Self::ContextSwitches,
        Self::Preemptions,
        Self::DiskRead,
        Self::DiskWritten,
        Self::NetworkReceived,
        Self::NetworkSent,
        Self::RdmaReceived,
        Self::RdmaSent,
        Self::Cycles,
        Self::Instructions,
        Self::CacheMisses,
        Self::BranchMisses,
    ];

    pub fn name(self) -> &'static str {
        self.label().0
    }

    pub fn unit(self) -> &'static str {
        self.label().1
    }

    /// Whether a value is for the time since the last reading, and not for one moment.
    pub fn is_rate(self) -> bool {
        !matches!(self, Self::CpuFrequency | Self::ResidentMemory | Self::MemoryUsed)
    }

    fn label(self) -> (&'static str, &'static str) {
        match self {
            Self::CpuUse => ("CPU use", "%"),
            Self::CpuFrequency => ("CPU frequency", "MHz"),
            Self::ResidentMemory => ("resident memory", "bytes"),
            Self::MemoryUsed => ("memory used", "bytes"),
            Self::MinorFaults => ("minor faults", "/s"),
            Self::MajorFaults => ("major faults", "/s"),
            Self::ContextSwitches => ("context switches", "/s"),
            Self::Preemptions => ("preemptions", "/s"),
            Self::DiskRead => ("disk read", "bytes/s"),
            Self::DiskWritten => ("disk written", "bytes/s"),
            Self::NetworkReceived => ("network received", "bytes/s"),
            Self::NetworkSent => ("network sent", "bytes/s"),
            Self::RdmaReceived => ("RDMA received", "bytes/s"),
            Self::RdmaSent => ("RDMA sent", "bytes/s"),
            Self::Cycles => ("cycles", "/s"),
            Self::Instructions => ("instructions", "/s"),
            Self::CacheMisses => ("cache misses", "/s"),
            Self::BranchMisses => ("branch misses", "/s"),
        }
    }
}
