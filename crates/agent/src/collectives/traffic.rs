//! The bytes that a collective operation takes from one rank's buffers, and puts into them.

use crate::argument::Value;
use crate::calls::{self, Arguments};
use crate::loader::Original;
use crate::names::Name;
use crate::per_process::PerProcess;
use crate::session;
use crate::thread::Thread;
use spanwise_wire::record::Record;
use std::collections::BTreeMap;
use std::ffi::c_int;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pattern {
    AllReduce,
    AllGather,
    ReduceScatter,
    Broadcast,
    Reduce,
    Gather,
    Scatter,
    AllToAll,
    AllToAllVarying,
    Send,
    Receive,
}

pub static COUNT: Original = Original::new(c"ncclCommCount");
pub static USER_RANK: Original = Original::new(c"ncclCommUserRank");

/// For each communicator, its size and this process's rank in it.
static COMMUNICATORS: PerProcess<BTreeMap<u64, (u64, u64)>> = PerProcess::new();

#[derive(Clone, Copy)]
pub struct Traffic {
    sent: u64,
    received: u64,
}

impl Traffic {
    /// It may call the library, so the thread's state must not be in use.
    pub fn of(pattern: Pattern, arguments: Arguments) -> Option<Self> {
        let (ranks, rank) =
            membership(arguments.get("communicator").filter(|&handle| handle != 0)?)?;
        let element = element_bytes(arguments.get("type")?)?;
        let one = arguments.get("count").unwrap_or(0).saturating_mul(element);
        let (all, is_root) = (one.saturating_mul(ranks), arguments.get("root") == Some(rank));
        let total = |name| {
            let counts = arguments.get(name).filter(|&counts| counts != 0)?;
            // SAFETY: the call reads a count for each rank there.
            let counts =
                unsafe { std::slice::from_raw_parts(counts as *const u64, ranks as usize) };
            Some(
                counts
                    .iter()
                    .fold(0u64, |sum, &count| sum.saturating_add(count))
                    .saturating_mul(element),
            )
        };
        let (sent, received) = match (pattern, is_root) {
            (Pattern::AllReduce, _) | (Pattern::Reduce, true) => (one, one),
            (Pattern::AllGather, _) | (Pattern::Gather, true) => (one, all),
            (Pattern::ReduceScatter, _) | (Pattern::Scatter, true) => (all, one),
            (Pattern::AllToAll, _) => (all, all),
            (Pattern::AllToAllVarying, _) => {
                (total("source_counts")?, total("destination_counts")?)
            }
            (Pattern::Send | Pattern::Reduce | Pattern::Gather, _) | (Pattern::Broadcast, true) => {
                (one, 0)
            }
            (Pattern::Receive | Pattern::Broadcast | Pattern::Scatter, _) => (0, one),
        };
        Some(Self { sent, received })
    }

    /// Adds to the running totals, and describes the call that follows.
    pub fn write(self, thread: &mut Thread) {
        let halves = [
            ("sent_bytes", "collectives sent", self.sent),
            ("received_bytes", "collectives received", self.received),
        ];
        for (key, total, bytes) in halves {
            thread.write_named(Name::new(total.as_bytes()), |name| Record::Count {
                name,
                bytes,
                time: session::now(),
            });
            thread.argument(key, Value::Unsigned(bytes));
        }
    }
}

/// Its address may come to be another's.
pub fn forget(communicator: u64) {
    COMMUNICATORS.lock().remove(&communicator);
}

fn membership(communicator: u64) -> Option<(u64, u64)> {
    if let Some(&known) = COMMUNICATORS.lock().get(&communicator) {
        return Some(known);
    }
    let ask = |function: &Original| {
        let mut answer = 0;
        // SAFETY: both have this signature, and the program is using the communicator itself.
        let status = unsafe {
            function.get::<unsafe extern "C" fn(u64, &mut c_int) -> c_int>()?(
                communicator,
                &mut answer,
            )
        };
        u64::try_from(answer).ok().filter(|_| status == 0)
    };
    let answers = calls::unrecorded(|| ask(&COUNT).zip(ask(&USER_RANK)))?;
    COMMUNICATORS.lock().insert(communicator, answers);
    Some(answers)
}

/// By `ncclDataType_t`: six integers, three floats, bfloat16 and two 8-bit floats.
fn element_bytes(data_type: u64) -> Option<u64> {
    [1, 1, 4, 4, 8, 8, 2, 4, 8, 2, 1, 1].get(data_type as usize).copied()
}
