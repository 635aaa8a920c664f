//! Allocations and scratch memory. They are followed while the capture is paused too, so that
//! the memory in use stays right.

use super::{ENTER, EXIT, Event, Setup, Tool};
use crate::rocm::devices;
use crate::{session, thread};
use spanwise_wire::record::{Record, Space};
use spanwise_wire::selection::Domain;

/// Returns whether this version reports allocations. If not, those of HIP's calls are counted.
pub(super) fn subscribe(setup: &Setup) -> Result<bool, String> {
    let domains = &setup.choices.domains;
    if let Some(kind) =
        setup.kind("SCRATCH_MEMORY", Domain::Scratch).filter(|_| domains.has(Domain::Scratch))
    {
        setup.subscribe(kind, &[], scratch)?;
    }
    let kind =
        setup.tool.sdk.callback_kind("MEMORY_ALLOCATION").filter(|_| domains.has(Domain::Memory));
    // Asked for single operations, it delivers none.
    kind.map_or(Ok(false), |kind| setup.subscribe(kind, &[], allocation).map(|()| true))
}

fn allocation(tool: &Tool, Event { operation, phase, payload, .. }: Event) -> Option<()> {
    let (address, time) = (payload.u64(32)?, session::now());
    match (operation, phase) {
        (1 | 2, EXIT) if address != 0 => {
            let (agent, bytes) = (tool.agent(payload.u64(24)?), payload.u64(40)?);
            match agent.filter(|agent| agent.is_gpu) {
                Some(gpu) => allocated(Space::Device, gpu.node, address, bytes),
                None => allocated(Space::Pinned, 0, address, bytes),
            }
        }
        // Before another thread can be given the address.
        (3 | 4, ENTER) => {
            _ = thread::with(|thread| {
                thread.write(Record::Freed { space: Space::Device, address, time })
            })
        }
        (1..=4, _) => {}
        _ => return None,
    }
    Some(())
}

/// A queue has one block that it keeps, and one that it borrows for a single dispatch. Only the
/// flags tell them apart.
fn scratch(tool: &Tool, Event { operation, phase, payload, .. }: Event) -> Option<()> {
    let address = payload.u64(16)? << 8 | u64::from(payload.u32(24)? & 0xff);
    match (operation, phase) {
        (1, EXIT) => {
            allocated(Space::Scratch, tool.agent(payload.u64(8)?)?.node, address, payload.u64(40)?)
        }
        (2 | 3, EXIT) => {
            _ = thread::with(|thread| {
                thread.write(Record::Freed { space: Space::Scratch, address, time: session::now() })
            })
        }
        (1..=3, _) => {}
        _ => return None,
    }
    Some(())
}

fn allocated(space: Space, device: u32, address: u64, bytes: u64) {
    thread::with(|thread| {
        if space != Space::Pinned {
            devices::describe_once(device, thread);
        }
        thread.write(Record::Allocated { space, device, address, bytes, time: session::now() })
    });
}
