//! Counts what went wrong, and words it for the top of the report.

use spanwise_trace::{Fact, Note};
use spanwise_wire::control::Control;
use spanwise_wire::record::Fault;
use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trouble {
    /// What the agent counted itself.
    Agent(Fault),
    BufferFull,
    Interrupting,
    FailedJoin,
    UntimedWork,
    MissingWork,
    StrayStop,
    Garbage,
    LostSamples,
}

impl Trouble {
    /// Whether each is an event that was lost.
    fn is_loss(self) -> bool {
        use Trouble::{Agent, BufferFull, Interrupting, UntimedWork};
        matches!(self, BufferFull | Interrupting | UntimedWork | Agent(Fault::VendorDropped))
    }

    fn describe(self) -> &'static str {
        match self {
            Self::BufferFull => "Events dropped for want of buffer space (see --buffer-size)",
            Self::Interrupting => "Events dropped in a signal handler, or after a jump out of one",
            Self::FailedJoin => "Forked processes that could not reach the recorder",
            Self::UntimedWork => "GPU operations without valid times, as when unfinished at exit",
            Self::MissingWork => "Last launches of a process whose GPU work was never reported",
            Self::StrayStop => "Range stops that matched no start",
            Self::Garbage => "Times that the program overwrote records in its buffer",
            Self::LostSamples => "CPU samples lost, as on a very busy machine (see --sample-rate)",
            Self::Agent(Fault::SurplusPop) => "Range pops with nothing to pop",
            Self::Agent(Fault::VendorDropped) => "Records that the GPU vendor's library dropped",
            Self::Agent(Fault::LateDispatch) => "Kernels that ended too late to be measured",
            Self::Agent(Fault::UnknownRecord) => "GPU records of an unknown kind",
        }
    }
}

#[derive(Default)]
pub struct Tally {
    /// Ranges were open before the recording began, so an end without a start is no misuse.
    pub is_attached: bool,
    counts: BTreeMap<Trouble, u64>,
    published: BTreeMap<Trouble, u64>,
}

impl Tally {
    pub fn add(&mut self, trouble: Trouble, count: u64) {
        if self.is_attached
            && matches!(trouble, Trouble::StrayStop | Trouble::Agent(Fault::SurplusPop))
        {
            return;
        }
        let total = self.counts.entry(trouble).or_default();
        *total = total.saturating_add(count);
    }

    /// The facts that bring the trace up to date.
    pub fn changes(&mut self, control: &Control) -> Vec<Fact> {
        self.counts.insert(Trouble::BufferFull, control.lost_events.load(Relaxed));
        self.counts.insert(Trouble::Interrupting, control.interrupting_events.load(Relaxed));
        self.counts.insert(Trouble::FailedJoin, control.failed_joins.load(Relaxed).into());
        let mut facts = Vec::new();
        for (&trouble, &count) in &self.counts {
            if self.published.insert(trouble, count).unwrap_or(0) != count {
                let warning = format!("{}: {count}.", trouble.describe());
                // The other samples still give the right shares.
                let note =
                    if trouble == Trouble::LostSamples { Note::Remark } else { Note::Warning };
                facts.push(Fact::Note(trouble.describe().into(), note(warning)));
            }
        }
        if !facts.is_empty() {
            let losses = self.counts.iter().filter(|(trouble, _)| trouble.is_loss());
            facts.push(Fact::LostEvents(
                losses.fold(0, |sum: u64, (_, &count)| sum.saturating_add(count)),
            ));
        }
        facts
    }
}
