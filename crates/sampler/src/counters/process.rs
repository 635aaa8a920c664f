//! One process's counters, with all its threads and none of its children.

use std::time::Duration;

use nix::time::ClockId;
use nix::unistd::Pid;
use rustc_hash::FxHashMap;

use super::{Counter, Reading, Source};
use crate::procfs::{self, labelled};

// Fields of `/proc/PID/stat`.
const MINOR_FAULTS: usize = 10;
const MAJOR_FAULTS: usize = 12;
const BIRTH: usize = 22;

pub struct Process {
    pid: u32,
    /// Tells it from a later process with the same pid.
    birth: Option<u64>,
    /// The kernel counts switches only by thread, and forgets a thread that has left.
    switches_by_thread: FxHashMap<u32, [u64; 2]>,
    /// Voluntary, and not.
    switches: [u64; 2],
}

impl Process {
    pub fn new(pid: u32) -> Self {
        let birth = procfs::stat(pid, [BIRTH]).map(|[birth]| birth);
        Self { pid, birth, switches_by_thread: FxHashMap::default(), switches: [0; 2] }
    }

    fn count_switches(&mut self) {
        let before = std::mem::take(&mut self.switches_by_thread);
        for tid in procfs::threads(self.pid) {
            let status =
                procfs::text(format!("/proc/{}/task/{tid}/status", self.pid)).unwrap_or_default();
            let names = ["voluntary_ctxt_switches", "nonvoluntary_ctxt_switches"];
            let [Some(voluntary), Some(forced)] = names.map(|name| labelled(&status, name)) else {
                continue;
            };
            let [old_voluntary, old_forced] = before.get(&tid).copied().unwrap_or_default();
            self.switches[0] += voluntary.saturating_sub(old_voluntary);
            self.switches[1] += forced.saturating_sub(old_forced);
            self.switches_by_thread.insert(tid, [voluntary, forced]);
        }
    }
}

impl Source for Process {
    fn read(&mut self, reading: &mut Reading) {
        let stat = procfs::stat(self.pid, [MINOR_FAULTS, MAJOR_FAULTS, BIRTH]);
        let Some([minor, major, _]) = stat.filter(|&[.., birth]| Some(birth) == self.birth) else {
            return;
        };
        reading.total(Counter::MinorFaults, Some(minor), 1.0);
        reading.total(Counter::MajorFaults, Some(major), 1.0);

        // The clock has nanoseconds, where `/proc` has hundredths.
        let used = ClockId::pid_cpu_clock_id(Pid::from_raw(self.pid as i32)).and_then(ClockId::now);
        reading.total(
            Counter::CpuUse,
            used.ok().map(|it| Duration::from(it).as_nanos() as u64),
            1e-7,
        );
        reading.level(Counter::ResidentMemory, procfs::status(self.pid, "VmRSS"), 1024.0);

        let io = procfs::text(format!("/proc/{}/io", self.pid)).unwrap_or_default();
        reading.total(Counter::DiskRead, labelled(&io, "read_bytes"), 1.0);
        reading.total(Counter::DiskWritten, labelled(&io, "write_bytes"), 1.0);

        self.count_switches();
        if !self.switches_by_thread.is_empty() {
            reading.total(Counter::ContextSwitches, Some(self.switches.iter().sum()), 1.0);
            reading.total(Counter::Preemptions, Some(self.switches[1]), 1.0);
        }
    }
}
