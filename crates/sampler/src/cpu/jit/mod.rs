//! Names the code that a program compiles as it runs, from the files that JITs write for perf.
//! Such code is unwound by its frame pointers, which JITs keep.

mod jitdump;
mod perf_map;
mod tail;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::output::Output;
use super::{Frame, Function, FunctionId, Nanos, clock};
use crate::procfs::{self, Code};
use tail::Tail;

/// A file's time comes from a clock that moves only with the scheduler's tick.
const FILE_CLOCK_LAG: Duration = Duration::from_millis(20);

/// The environment that makes Julia name its compiled code. It writes under `folder`, which the
/// caller removes afterwards; otherwise it would fill `~/.debug`.
pub fn jit_variables(folder: &Path) -> [(&'static str, OsString); 2] {
    [("ENABLE_JITPROFILING", "1".into()), ("JITDUMPDIR", folder.into())]
}

struct Compiled {
    start: u64,
    size: u64,
    name: String,
}

#[derive(Clone)]
struct Entry {
    end: u64,
    name: String,
    id: Option<FunctionId>,
}

pub struct Jit {
    pid: u32,
    birth: SystemTime,
    /// Where the perf map would be; found when first needed.
    perf_map_paths: Option<[PathBuf; 2]>,
    perf_map: Option<Tail>,
    dumps: Vec<(PathBuf, Tail)>,
    /// By start, and disjoint.
    functions: BTreeMap<u64, Entry>,
}

impl Jit {
    pub fn new(pid: u32, birth: Option<Nanos>) -> Self {
        let age = birth.map(|birth| Duration::from_nanos(clock::now().saturating_sub(birth)));
        let birth =
            age.map_or(SystemTime::UNIX_EPOCH, |age| SystemTime::now() - age - FILE_CLOCK_LAG);
        Self {
            pid,
            birth,
            perf_map_paths: None,
            perf_map: None,
            dumps: Vec::new(),
            functions: BTreeMap::new(),
        }
    }

    pub fn fork(&self, pid: u32, birth: Nanos) -> Self {
        Self { functions: self.functions.clone(), ..Self::new(pid, Some(birth)) }
    }

    /// A JIT announces its dump by mapping it as code. Returns whether this is one.
    pub fn adopt(&mut self, code: &Code) -> bool {
        let name = code.path.file_name().unwrap_or_default().to_string_lossy();
        let is_dump = name.starts_with("jit-") && name.ends_with(".dump");
        if is_dump && self.dumps.iter().all(|(path, _)| *path != code.path) {
            let paths = self.as_seen_by_process(&code.path.to_string_lossy());
            let tail = paths.iter().find_map(|path| Tail::open(path, SystemTime::UNIX_EPOCH));
            self.dumps.extend(tail.map(|tail| (code.path.clone(), tail)));
        }
        is_dump
    }

    /// Reads what has been written since the last call.
    pub fn catch_up(&mut self) {
        if self.perf_map.is_none() {
            let paths = self.perf_map_paths.take().unwrap_or_else(|| {
                let [inside, _] =
                    self.as_seen_by_process(&format!("/tmp/perf-{}.map", procfs::own_id(self.pid)));
                [inside, format!("/tmp/perf-{}.map", self.pid).into()]
            });
            self.perf_map = paths.iter().find_map(|path| Tail::open(path, self.birth));
            self.perf_map_paths = Some(paths);
        }
        let mut add = |compiled| insert(&mut self.functions, compiled);
        if let Some(tail) = &mut self.perf_map {
            tail.catch_up(|bytes| perf_map::parse(bytes, &mut add));
        }
        for (_, tail) in &mut self.dumps {
            tail.catch_up(|bytes| jitdump::parse(bytes, &mut add));
        }
    }

    pub fn frame(&mut self, address: u64, output: &mut Output) -> Frame {
        match self.functions.range_mut(..=address).next_back() {
            Some((_, Entry { end, name, id })) if address < *end => {
                let define =
                    || output.function(Function { name: name.clone(), file: String::new() });
                Frame::Jit { function: *id.get_or_insert_with(define) }
            }
            _ => Frame::Unknown { address },
        }
    }

    /// The first suits a process in a container of its own; the second, one that has exited.
    fn as_seen_by_process(&self, path: &str) -> [PathBuf; 2] {
        [format!("/proc/{}/root{path}", self.pid).into(), path.into()]
    }
}

/// New code replaces whatever it overlaps, since JITs use their memory again.
fn insert(functions: &mut BTreeMap<u64, Entry>, Compiled { start, size, name }: Compiled) {
    let Some(end) = start.checked_add(size).filter(|&end| end > start) else { return };
    while let Some((&old, _)) =
        functions.range(..end).next_back().filter(|(_, old)| old.end > start)
    {
        functions.remove(&old);
    }
    functions.insert(start, Entry { end, name, id: None });
}
