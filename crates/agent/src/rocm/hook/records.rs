//! HIP's records of finished GPU work.

use crate::calls::copy_name;
use crate::names::Name;
use crate::rocm::devices;
use crate::thread::Thread;
use spanwise_wire::record::{Clock, Fault, Record, WorkKind};

/// `activity_record_t`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Activity {
    domain: u32,
    /// An OpenCL command type.
    command: u32,
    operation: u32,
    pub correlation: u64,
    start: u64,
    end: u64,
    /// The KFD node, not HIP's index.
    node: u32,
    queue: u64,
    bytes_or_name: u64,
}

const _: () = assert!(size_of::<Activity>() == 64);

impl Activity {
    pub fn numbered(self, correlation: u64) -> Self {
        Self { correlation, ..self }
    }
}

const KERNEL: u32 = 0x11f0;
const GRAPH_KERNEL: u32 = 0x11f1;
const MARKER: u32 = 0x11fe;

/// # Safety
/// The record is HIP's, so that a kernel's name is a string.
pub unsafe fn forward(activity: &Activity, thread: &mut Thread) {
    let copy =
        |name: &'static str| (WorkKind::Copy, Name::new(name.as_bytes()), activity.bytes_or_name);
    let (kind, name, bytes) = match activity.command {
        KERNEL | GRAPH_KERNEL => {
            // SAFETY: the caller's promise.
            (WorkKind::Kernel, unsafe { Name::from_c(activity.bytes_or_name as *const _) }, 0)
        }
        // Buffers, their rectangular forms, and images.
        0x11f3 | 0x1201 | 0x11f6 => copy(copy_name::DEVICE_TO_HOST),
        0x11f4 | 0x1202 | 0x11f7 => copy(copy_name::HOST_TO_DEVICE),
        0x11f5 | 0x1203 | 0x11f8..=0x11fa => copy(copy_name::DEVICE_TO_DEVICE),
        0x1207 | 0x1208 => {
            (WorkKind::Fill, Name::new(copy_name::FILL.as_bytes()), activity.bytes_or_name)
        }
        MARKER => return,
        _ => return thread.count(Fault::UnknownRecord, 1),
    };
    let &Activity { node: device, correlation, start, end, .. } = activity;
    devices::describe_once(device, thread);
    let queue = devices::queue_key(device, activity.queue);
    let clock = Clock::BootNanos;
    thread.event(name, |name| Record::Work {
        kind,
        name,
        device,
        queue,
        correlation,
        bytes,
        clock,
        start,
        end,
    });
}
