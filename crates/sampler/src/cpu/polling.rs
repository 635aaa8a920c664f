//! Records from polling `/proc`, for where perf_event is denied. It yields all but samples.
//!
//! A thread whose scheduler statistics have not moved between two polls was off the CPU between
//! them. So waits shorter than two polls may be missed, and the ends of others are off by half of one.

use rustc_hash::FxHashMap;

use super::clock::{self, MILLISECOND};
use super::record::{Change, Record};
use super::{Nanos, Thread};
use crate::procfs;

const SHORTEST_INTERVAL: Nanos = 10 * MILLISECOND;
/// A poll costs by the thread, so polls are spaced to take no more than this part of a core.
const SHARE_OF_CORE: Nanos = 25;
/// Fields of `/proc/PID/stat` that an exec changes: the starts of the code and of the stack.
const LAYOUT: [usize; 2] = [26, 28];

pub struct Polling {
    processes: FxHashMap<u32, Watched>,
    wants_waits: bool,
    last: Nanos,
    pub next: Nanos,
}

#[derive(Default)]
struct Watched {
    layout: Option<[u64; 2]>,
    code_size: Option<u64>,
    loads: u64,
    /// Each one's statistics, and whether it is off the CPU.
    threads: FxHashMap<u32, (Option<String>, bool)>,
}

impl Polling {
    pub fn new(pids: &[u32], wants_waits: bool) -> Self {
        let processes = pids.iter().map(|&pid| (pid, Watched::default())).collect();
        Self { processes, wants_waits, last: clock::now(), next: 0 }
    }

    pub fn poll(&mut self, now: Nanos) -> Vec<Record> {
        let mut records = Vec::new();
        let edge = std::mem::replace(&mut self.last, now).midpoint(now);
        // Starting from all that are known keeps hold of those whose parent has left.
        for pid in procfs::with_descendants(&Vec::from_iter(self.processes.keys().copied())) {
            records.extend(self.code_changes(pid, edge));
            let watched = self.processes.entry(pid).or_default();
            watched.compare_threads(pid, self.wants_waits, |tid, change| {
                records.push(Record { thread: Thread { pid, tid }, time: edge, change });
            });
        }
        self.processes.retain(|_, watched| !watched.threads.is_empty());
        self.next = now + SHORTEST_INTERVAL.max((clock::now() - now) * SHARE_OF_CORE);
        records
    }

    pub fn note_loads(&mut self, pid: u32, loads: u64) {
        let watched = self.processes.entry(pid).or_default();
        if std::mem::replace(&mut watched.loads, loads) != loads {
            watched.code_size = None;
        }
    }

    /// Also begins to watch the process, if it is new.
    pub fn code_changes(&mut self, pid: u32, time: Nanos) -> Vec<Record> {
        let watched = self.processes.entry(pid).or_default();
        let (Some(layout), Some(code_size)) =
            (procfs::stat(pid, LAYOUT), procfs::status(pid, "VmLib"))
        else {
            return Vec::new();
        };
        // An exec is under way.
        if layout.contains(&0) {
            return Vec::new();
        }
        let mut changes = Vec::new();
        if watched.layout.replace(layout).is_some_and(|old| old != layout) {
            changes.push(Change::Exec { name: procfs::thread_name(pid, pid) });
            (watched.code_size, watched.threads) = Default::default();
        }
        // A large program's maps take milliseconds to read, and its size of code microseconds.
        if watched.code_size.replace(code_size) != Some(code_size) {
            changes.extend(procfs::code(pid).into_iter().map(Change::Mapped));
        }
        let thread = Thread { pid, tid: pid };
        changes.into_iter().map(|change| Record { thread, time, change }).collect()
    }
}

impl Watched {
    fn compare_threads(&mut self, pid: u32, wants_waits: bool, mut tell: impl FnMut(u32, Change)) {
        let mut before = std::mem::take(&mut self.threads);
        // A process that has exited is listed until its parent collects it.
        let has_exited = || procfs::status(pid, "VmSize").is_none();
        let mut living = procfs::threads(pid);
        if living.len() == 1 && has_exited() {
            living.clear();
        }
        for tid in living {
            let read = || procfs::text(format!("/proc/{pid}/task/{tid}/schedstat"));
            // A kernel that keeps no statistics shows zeros.
            let statistics = wants_waits.then(read).flatten().filter(|it| !it.starts_with("0 0 0"));
            let (old, was_off) = before.remove(&tid).unwrap_or_else(|| {
                tell(tid, Change::Renamed { name: procfs::thread_name(pid, tid) });
                (None, false)
            });
            let is_off = statistics.is_some() && statistics == old;
            if is_off && !was_off {
                tell(
                    tid,
                    Change::LeftCpu { preempted: matches!(procfs::blocked_at(pid, tid), Ok(None)) },
                );
            } else if was_off && !is_off {
                tell(tid, Change::GotCpu);
            }
            self.threads.insert(tid, (statistics, is_off));
        }
        before.into_keys().for_each(|tid| tell(tid, Change::Exited));
    }
}
