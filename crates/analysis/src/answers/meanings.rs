//! What the names of calls, kernels and ranges mean to a pass.

use super::overlap::Use;
use rustc_hash::FxHashMap;
use spanwise_trace::{Event, Kind, NameId, ProcessId, Trace};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CallKind {
    Launch,
    Copy,
    BlockingCopy,
    Wait,
    Mpi,
    Other,
}

/// The nestings of ranges that have been seen. Zero is no range.
pub struct Paths {
    /// The parent, the file and the name.
    nodes: Vec<(u32, usize, NameId)>,
    ids: FxHashMap<(u32, usize, NameId), u32>,
}

impl Default for Paths {
    fn default() -> Self {
        Self { nodes: vec![(0, 0, NameId(0))], ids: FxHashMap::default() }
    }
}

impl Paths {
    pub fn child(&mut self, node: (u32, usize, NameId)) -> u32 {
        *self.ids.entry(node).or_insert_with(|| {
            self.nodes.push(node);
            self.nodes.len() as u32 - 1
        })
    }

    /// Innermost first.
    pub fn names(&self, path: u32) -> impl Iterator<Item = (usize, NameId)> {
        let outwards = std::iter::successors(Some(path), |&path| Some(self.nodes[path as usize].0));
        outwards
            .take_while(|&path| path != 0)
            .map(|path| (self.nodes[path as usize].1, self.nodes[path as usize].2))
    }
}

/// What names and numbers mean, worked out once for each.
pub struct Names<'a> {
    trace: &'a Trace,
    calls: FxHashMap<(usize, NameId), CallKind>,
    uses: FxHashMap<(usize, NameId), Use>,
    /// By thread.
    pub processes: Vec<(usize, ProcessId)>,
}

impl<'a> Names<'a> {
    pub fn new(trace: &'a Trace) -> Self {
        let (calls, uses, processes) = Default::default();
        Self { trace, calls, uses, processes }
    }

    pub fn kind(&mut self, file: usize, call: NameId) -> CallKind {
        *self.calls.entry((file, call)).or_insert_with(|| {
            let name = self.trace.files[file].catalog.text(call);
            match name.as_str() {
                _ if name.starts_with("MPI_") => CallKind::Mpi,
                _ if name.contains("Synchronize") => CallKind::Wait,
                _ if name.contains("Memcpy") && name.contains("Async") => CallKind::Copy,
                _ if name.contains("Memcpy") => CallKind::BlockingCopy,
                _ if name.contains("Launch") || name.contains("Memset") => CallKind::Launch,
                _ => CallKind::Other,
            }
        })
    }

    pub fn share_process(&self, thread: usize, other: usize) -> bool {
        self.processes[thread] == self.processes[other]
    }

    pub fn use_of(&mut self, file: usize, work: &Event) -> Use {
        if work.kind != Kind::Kernel {
            return Use::Copy;
        }
        *self.uses.entry((file, work.name)).or_insert_with(|| {
            let name = self.trace.files[file].catalog.text(work.name);
            if ["ncclDevKernel", "ncclKernel", "rccl_main_kernel", "mscclKernel"]
                .iter()
                .any(|part| name.contains(part))
            {
                Use::Communication
            } else {
                Use::Compute
            }
        })
    }
}
