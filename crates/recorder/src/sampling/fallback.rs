//! The recorder's side of sampling without perf_event, where the agent's timers take the samples.

use nix::errno::Errno;
use nix::unistd::Pid;
use spanwise_sampler::cpu::{Event, Sampler, Thread};
use spanwise_symbols::Registers;
use spanwise_trace::Nanos;
use spanwise_wire::mailbox::{Mailbox, Sample};
use std::os::unix::fs::MetadataExt;
use std::sync::atomic::Ordering::Relaxed;

/// A program that scribbles on the mailbox must not flood the recorder.
const MOST_PERIODS: u64 = 256;

pub struct Fallback {
    mailbox: &'static Mailbox,
    period: Nanos,
}

impl Fallback {
    /// Before any agent joins.
    pub fn new(mailbox: &'static Mailbox, period: Nanos) -> Self {
        mailbox.period.store(period, Relaxed);
        let namespace = std::fs::metadata("/proc/self/ns/pid").map_or(0, |it| it.ino());
        mailbox.pid_namespace.store(namespace, Relaxed);
        Self { mailbox, period }
    }

    pub fn deliver(&self, sampler: &mut Sampler) {
        for (Sample { pid, tid, time, periods, loads, pc, sp, fp, lr }, stack) in
            self.mailbox.collect()
        {
            let registers = Registers { pc, sp, fp, lr };
            sampler.note_loads(pid, loads);
            sampler.add_sample(Thread { pid, tid }, time, registers, &stack);
            for earlier in 1..periods.min(MOST_PERIODS) {
                sampler.repeat_sample(time.saturating_sub(earlier * self.period));
            }
        }
        let signal = |pid: u32| nix::sys::signal::kill(Pid::from_raw(pid as i32), None);
        self.mailbox.reclaim(|pid| signal(pid) == Err(Errno::ESRCH));
    }

    /// What has gone missing since the last call.
    pub fn losses(&self, time: Nanos) -> impl Iterator<Item = Event> {
        let count = self.mailbox.lost_samples.swap(0, Relaxed);
        let unsampled = (self.mailbox.unsampled_threads.swap(0, Relaxed) > 0).then(|| {
            let remark = "Some threads have no CPU samples: they are in another PID namespace, \
                          or `ulimit -i` allows no more timers.";
            Event::Remark(remark.into())
        });
        (count > 0).then_some(Event::Lost { time, count }).into_iter().chain(unsampled)
    }
}
