//! The words that HIP and CUDA share. Calls are sorted by name, so new releases need no new table.

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// A query or a setting. PyTorch makes fifteen for each kernel, so they are left out by default.
    Trivial,
    /// It allocates, loads or waits.
    Notable,
    /// It gives the GPU work.
    Launches,
}

impl Role {
    /// In the order of their numbers.
    pub const ALL: [Self; 3] = [Self::Trivial, Self::Notable, Self::Launches];

    pub fn of(name: &[u8]) -> Self {
        let has = |words: &[&str]| {
            words.iter().any(|word| name.windows(word.len()).any(|part| part == word.as_bytes()))
        };
        if has(&["Node", "Get", "Set", "IsLoaded", "Retain", "Create"]) && !has(&["MemCreate"]) {
            Self::Trivial
        } else if has(&["Launch", "Memcpy", "Memset"]) && !has(&["HostFunc"]) {
            Self::Launches
        } else if has(NOTABLE) {
            Self::Notable
        } else {
            Self::Trivial
        }
    }

    pub fn is_recorded(self, all_calls: bool) -> bool {
        all_calls || self != Self::Trivial
    }
}

const NOTABLE: &[&str] = &[
    "alloc",
    "Alloc",
    "Free",
    "MemCreate",
    "MemMap",
    "MemUnmap",
    "MemRelease",
    "HostRegister",
    "HostUnregister",
    "Prefetch",
    "Synchronize",
    "Wait",
    "EventRecord",
    "HostFunc",
    "ModuleLoad",
    "LibraryLoad",
    "GraphInstantiate",
];

/// What copies and fills are called, whoever made the GPU.
pub mod copy_name {
    pub const HOST_TO_DEVICE: &str = "host to device";
    pub const DEVICE_TO_HOST: &str = "device to host";
    pub const DEVICE_TO_DEVICE: &str = "device to device";
    pub const HOST_TO_HOST: &str = "host to host";
    pub const PEER_TO_PEER: &str = "peer to peer";
    pub const UNKNOWN: &str = "copy";
    pub const FILL: &str = "fill";
}
