//! Sorts calls by name, so that new releases need no new table.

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
    pub fn of(name: &[u8]) -> Self {
        let has = |words: &[&str]| {
            words.iter().any(|word| name.windows(word.len()).any(|part| part == word.as_bytes()))
        };
        if has(&["Node", "Get", "Set", "IsLoaded", "Retain", "Create"]) && !has(&["MemCreate"]) {
            Self::Trivial
        } else if has(&["Launch", "Memcpy", "Memset", "memory_async_copy"]) && !has(&["HostFunc"]) {
            Self::Launches
        } else if has(NOTABLE) {
            Self::Notable
        } else {
            Self::Trivial
        }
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
