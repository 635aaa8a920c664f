//! Reads the frames of CPython 3.10 to 3.14 from outside, without stopping it.
//!
//! They lie on the heap, which a sample does not copy. So for a running thread they are read as soon
//! as the sample arrives, and are approximate; for a blocked one they are exact.
//!
//! py-spy is not used, as it reads every thread each time, and does not tell where in the native
//! stack a frame belongs.

mod code;
mod frames;
mod layout;
mod lines;
mod merge;

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustc_hash::FxHashMap;
use spanwise_symbols::{Image, ModuleId};

use super::memory::Snapshot;
use super::output::Output;
use super::process::Placed;
use super::{Frame, Stack};
use crate::procfs;
use code::Codes;
use frames::{Run, Start};
use layout::Layout;

/// A reading is spoiled when the thread calls or returns in the middle of it.
const ATTEMPTS: usize = 8;

pub struct Interpreter {
    module: ModuleId,
    /// The address of `_PyRuntime`.
    runtime: u64,
    /// The address of `Py_Version`, which 3.10 lacks.
    version: Option<u64>,
    /// Read on first need, since the data is not in memory yet when the code is mapped.
    layout: Option<Result<Layout, String>>,
    codes: Codes,
    threads: FxHashMap<u32, Known>,
}

struct Known {
    own_tid: u32,
    /// Where its state was last found.
    state: Option<u64>,
    /// Tight calls and generators can spoil every attempt. The frames outside them are then read
    /// from one of these.
    footholds: Vec<Start>,
}

impl Interpreter {
    /// Whether a library is worth the search of its symbols.
    pub fn may_be_in(path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().as_bytes();
        name.starts_with(b"libpython") || name.starts_with(b"python")
    }

    pub fn find(image: &Image, module: ModuleId, bias: u64, output: &mut Output) -> Option<Self> {
        let names = ["_PyRuntime", "PyCode_Type", "Py_Version", "PyEval_EvalCode", "PyGC_Enable"];
        let [runtime, code_type, version, evaluator, since_3_10] =
            image.exports(names).map(|address| Some(address?.wrapping_add(bias)));
        // A program that embeds Python may hold copies of its variables, but not of its code.
        evaluator?;
        if since_3_10.is_none() {
            output.remark("Python frames are not recorded: they need Python 3.10 or later.");
            return None;
        }
        let (codes, threads) = (Codes::new(code_type?), FxHashMap::default());
        Some(Self { module, runtime: runtime?, version, layout: None, codes, threads })
    }

    pub fn fork(&self) -> Self {
        Self {
            layout: self.layout.clone(),
            codes: self.codes.fork(),
            threads: FxHashMap::default(),
            ..*self
        }
    }

    pub fn forget(&mut self, tid: u32) {
        self.threads.remove(&tid);
    }

    /// `None` if the thread is not known to be running Python code.
    pub fn merge(
        &mut self,
        pid: u32,
        tid: u32,
        native: &[Placed],
        is_cut: bool,
        output: &mut Output,
    ) -> Option<Stack> {
        if !is_cut && !native.iter().any(|&(frame, _)| merge::is_in(frame, self.module)) {
            return None;
        }
        let mut memory = Snapshot::of(pid);
        let found = self
            .layout(&mut memory, output)
            .and_then(|layout| Some((layout, self.state(tid, &layout, &mut memory)?)));
        if memory.was_refused {
            output.remark_on_ptrace();
        }
        let (layout, state) = found?;
        let (runs, is_too_deep) =
            self.runs(tid, state, &layout, memory, output).unwrap_or_default();
        let frames = merge::merge(native, runs, self.module);
        Some(Stack { frames, cut: is_cut || is_too_deep, approximate: false })
    }

    fn layout(&mut self, memory: &mut Snapshot, output: &mut Output) -> Option<Layout> {
        if self.layout.is_none() {
            let minor = match self.version {
                Some(address) => memory.array(address, 2).filter(|&[_, major]| major == 3)?[0],
                None => 10,
            };
            self.layout = Layout::read(minor, self.runtime, memory);
            if let Some(Err(reason)) = &self.layout {
                output.remark(format!("Python frames are not recorded: {reason}."));
            }
        }
        self.layout.as_ref()?.as_ref().ok().copied()
    }

    fn state(&mut self, tid: u32, layout: &Layout, memory: &mut Snapshot) -> Option<u64> {
        let new = || Known { own_tid: procfs::own_id(tid), state: None, footholds: Vec::new() };
        let Known { own_tid, state, .. } = self.threads.entry(tid).or_insert_with(new);
        if !state.is_some_and(|state| frames::is_running_in(state, *own_tid, layout, memory)) {
            *state = frames::find_state(self.runtime, *own_tid, layout, memory);
        }
        *state
    }

    fn runs(
        &mut self,
        tid: u32,
        state: u64,
        layout: &Layout,
        mut memory: Snapshot,
        output: &mut Output,
    ) -> Option<(Vec<Run<Frame>>, bool)> {
        let footholds = &mut self.threads.get_mut(&tid)?.footholds;
        let mut read = |start: Option<Start>, memory: &mut Snapshot| {
            let (raw, is_cut) = frames::read(state, start?, layout, memory)?;
            let describe = |run| self.codes.describe(run, layout, memory, output);
            let runs = raw.iter().map(describe).collect::<Option<Vec<_>>>()?;
            Some(((runs, is_cut), Start::of_runs(&raw, layout)))
        };
        for _ in 0..ATTEMPTS {
            if let Some((found, starts)) =
                read(Start::innermost(state, layout, &mut memory), &mut memory)
            {
                *footholds = starts;
                return Some(found);
            }
            memory.forget();
        }
        footholds
            .iter()
            .find_map(|start| Some(read(start.renewed(layout, &mut memory), &mut memory)?.0))
    }
}
