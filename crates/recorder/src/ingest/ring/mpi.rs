//! The records that are about MPI.

use super::RingState;
use crate::ingest::output::Output;
use crate::ingest::process::ProcessState;
use spanwise_trace::{Event, Fact, Kind, Meeting, Membership};
use spanwise_wire::record::Record;

impl RingState {
    pub(super) fn mpi_record(
        &mut self,
        record: Record,
        process: &mut ProcessState,
        out: &mut Output,
    ) {
        match record {
            Record::Rank { rank, size } => {
                // Under torchrun, a library that initialises MPI gets a world of its own.
                if size > 1 || process.facts.rank.is_none() {
                    process.facts.rank = Some(rank);
                    out.define(Fact::Process(process.id, process.facts.clone()));
                }
                out.define(Fact::Membership(process.id, Membership { rank, size }));
            }
            Record::Message { name, received, tid, channel, number, time } => {
                let kind = if received { Kind::Receive } else { Kind::Send };
                let (event, prefix) = self.described(kind, name, out.clock.nanos(time));
                let track = process.thread_track(tid, out);
                // An uncounted message is most likely the only one of its channel.
                let correlation = number.max(1);
                out.add(track, Event { value: channel, correlation, ..event }, &prefix.args);
                if number != 0 {
                    let (arrived, left) = if received { (0, event.end) } else { (event.start, 0) };
                    let id = Meeting::id(channel, number);
                    process.meetings.add_message(Meeting { id, arrived, left });
                }
            }
            Record::Collective { communicator, sequence, gives, takes, start, end } => {
                process.meetings.add_collective(Meeting {
                    id: Meeting::id(communicator, sequence),
                    arrived: if gives { out.clock.nanos(start) } else { 0 },
                    left: if takes { out.clock.nanos(end) } else { 0 },
                });
            }
            _ => {}
        }
    }
}
