//! What is done before a call and after it, and what the call's own event says.

use super::call::Call;
use super::communicators::{self, Communicator};
use super::requests::{self, Watched};
use super::table::{Action, Parameter};
use super::{STATE, collectives, messages};
use crate::argument::Value;
use crate::thread::{self, Thread};
use crate::{guest, pause, session};
use spanwise_wire::Ticks;
use spanwise_wire::record::{Record, Stack};
use std::cell::Cell;
use std::ffi::c_int;
use std::sync::Arc;
use std::time::Duration;

/// A launcher answers `MPI_Abort` by killing every rank, recorder and all. This is long enough for
/// each recorder to have stored the call that its rank is in.
const BEFORE_ABORT: Duration = Duration::from_millis(700);

pub struct Visit {
    pub call: Call,
    pub communicator: Option<Arc<Communicator>>,
    /// Both lie inside the call's event.
    pub start: Ticks,
    pub end: Ticks,
    pub is_recorded: bool,
    /// Of a collective, in its communicator.
    pub sequence: u64,
    pub watched: Watched,
    pub results: Results,
}

/// What is known only after the call.
#[derive(Default)]
pub struct Results {
    /// Sent, and received.
    pub bytes: Option<(u64, u64)>,
    /// What wildcards turned out to be.
    pub source: Option<u32>,
    pub tag: Option<u32>,
    pub new_communicator: Option<u64>,
    /// A poll found nothing.
    pub is_idle: bool,
}

impl Results {
    pub fn add_bytes(&mut self, sent: u64, received: u64) {
        let sums = self.bytes.get_or_insert_default();
        *sums = (sums.0.saturating_add(sent), sums.1.saturating_add(received));
    }
}

impl Visit {
    pub fn new(call: Call) -> Self {
        let is_recorded = call.function.plan.is_recorded && !pause::is_paused();
        let (communicator, start, end, watched, results) = Default::default();
        Self { call, communicator, start, end, is_recorded, sequence: 0, watched, results }
    }

    #[inline(never)]
    pub fn enter(&mut self) {
        let function = self.call.function;
        let handle = self.call.handle(Parameter::Communicator);
        self.communicator = handle.and_then(|handle| STATE.lock().communicators.get(handle));
        match function.action {
            Action::Transfer | Action::Probe => self.call.keep_statuses(1),
            Action::Collect => messages::before_collect(self),
            Action::Complete => requests::before_completion(self),
            Action::Cancel => requests::cancel(&self.call),
            Action::FreeRequest => requests::free(&self.call),
            Action::Collective(_) => collectives::count(self),
            Action::FreeCommunicator => communicators::free(self),
            _ => {}
        }
        if self.is_recorded && !function.is_poll {
            thread::with(|thread| {
                guest::contain(|| {
                    function.plan.begin(0, false, thread, |thread| self.write_inputs(thread))
                })
            });
        }
        if function.action == Action::Abort && self.is_recorded && session::shared().is_some() {
            guest::unnoticed(|| std::thread::sleep(BEFORE_ABORT));
        }
        self.start = session::now();
    }

    #[inline(never)]
    pub fn leave(&mut self, error: c_int) {
        self.end = session::now();
        let function = self.call.function;
        // Contained by itself, so that the call is closed whatever happens.
        guest::contain(|| match (function.action, error) {
            (Action::Transfer, _) => messages::transfer(self, error),
            (Action::Collect, _) => messages::collect(self, error),
            (Action::Complete, _) => requests::complete(self, error),
            (Action::Init, 0) => communicators::begin(self.call.library),
            (Action::Prepare, 0) => requests::prepare(self),
            (Action::Start, 0) => requests::start(self),
            (Action::Probe, 0) => messages::probe(self),
            (Action::Collective(pattern), 0) => collectives::finish(self, pattern),
            (Action::Duplicate | Action::Create, 0) => communicators::create(self),
            _ => None,
        });
        if !self.is_recorded || function.is_poll && self.results.is_idle {
            return;
        }
        thread::with(|thread| {
            guest::contain(|| {
                if function.is_poll {
                    self.write_inputs(thread);
                }
                self.write_results(error, thread);
            });
            if function.is_poll {
                let (tid, start, end) = (thread_id(), self.start, session::now());
                thread.event(function.plan.name, |name| Record::Call { name, tid, start, end });
            } else {
                thread.pop(Stack::CALLS);
            }
        });
    }

    /// Ranks are given as those of the world, whatever the communicator.
    fn write_inputs(&self, thread: &mut Thread) {
        let call = &self.call;
        if let Some(communicator) = &self.communicator {
            thread.argument("communicator", communicators::label(communicator.id));
            let (source_key, tag_key) = self.receive_keys();
            let ranks = [
                ("peer", Parameter::Destination),
                (source_key, Parameter::Source),
                ("root", Parameter::Root),
            ];
            for (key, parameter) in ranks {
                let rank = call.int(parameter).and_then(|rank| communicator.peer(rank));
                write_number(key, rank, thread);
            }
            let tags = [
                ("tag", Parameter::SendTag, Parameter::Destination),
                (tag_key, Parameter::ReceiveTag, Parameter::Source),
            ];
            for (key, tag, _) in tags.into_iter().filter(|&(.., side)| call.has(side)) {
                write_number(key, call.int(tag).and_then(|tag| tag.try_into().ok()), thread);
            }
        }
        if call.function.plan.has_arguments {
            call.write_arguments(thread);
        }
    }

    fn write_results(&self, error: c_int, thread: &mut Thread) {
        let (source_key, tag_key) = self.receive_keys();
        write_number(source_key, self.results.source, thread);
        write_number(tag_key, self.results.tag, thread);
        if let Some((sent, received)) = self.results.bytes {
            thread.argument("sent_bytes", Value::Unsigned(sent));
            thread.argument("received_bytes", Value::Unsigned(received));
        }
        if let Some(id) = self.results.new_communicator {
            thread.argument("new_communicator", communicators::label(id));
        }
        if error != 0 {
            thread.argument("error", Value::Signed(error.into()));
        }
    }

    /// A call that also sends has used the plain keys for that.
    fn receive_keys(&self) -> (&'static str, &'static str) {
        match self.call.has(Parameter::Destination) {
            true => ("receive_peer", "receive_tag"),
            false => ("peer", "tag"),
        }
    }
}

pub fn write_number(key: &str, number: Option<u32>, thread: &mut Thread) {
    if let Some(number) = number {
        thread.argument(key, Value::Unsigned(number.into()));
    }
}

/// Without a system call for each message.
pub fn thread_id() -> u32 {
    thread_local!(static ID: Cell<u32> = const { Cell::new(0) });
    if ID.get() == 0 {
        ID.set(thread::id());
    }
    ID.get()
}
