//! Decodes CUPTI's activity records.
//!
//! Their structures gain a version with most releases, but only ever at the end, and the fields
//! read here have had the same offsets since CUDA 12.0. The tests check them against the headers
//! of several releases.

use crate::calls::{Role, copy_name};
use crate::names::Name;
use crate::thread::Thread;
use spanwise_wire::Ticks;
use spanwise_wire::record::{Clock, Fault, Key, Record, WorkKind};

/// `CUpti_ActivityKind`.
pub mod kind {
    pub const MEMCPY: u32 = 1;
    pub const MEMSET: u32 = 2;
    pub const DRIVER: u32 = 4;
    pub const RUNTIME: u32 = 5;
    pub const DEVICE: u32 = 8;
    pub const CONCURRENT_KERNEL: u32 = 10;
    pub const PEER_MEMCPY: u32 = 22;
    pub const CUDA_EVENT: u32 = 36;
    pub const SYNCHRONIZATION: u32 = 38;
}

const STREAM_WAIT_EVENT: u32 = 2;
const PAGEABLE_MEMORY: u8 = 1;

/// The offsets of what all records of GPU work have. Their start and end are at 16 and 24.
struct WorkLayout {
    device: usize,
    stream: usize,
    correlation: usize,
    graph_node: usize,
}

const KERNEL: WorkLayout = WorkLayout { device: 40, stream: 48, correlation: 92, graph_node: 144 };
const COPY_OR_FILL: WorkLayout =
    WorkLayout { device: 32, stream: 40, correlation: 44, graph_node: 64 };
const PEER_COPY: WorkLayout =
    WorkLayout { device: 32, stream: 40, correlation: 60, graph_node: 72 };

/// A runtime or driver function that is recorded.
#[derive(Clone, Copy)]
pub struct Call {
    name: Name<'static>,
    launches: bool,
}

impl Call {
    /// CUPTI's names carry versions and variants, as in `__cudaLaunchKernel_ptsz_v13000`.
    pub fn new(name: &'static [u8], role: Role) -> Self {
        let plain = name.split(|&byte| byte == b'_').find(|part| !part.is_empty()).unwrap_or(name);
        Self { name: Name::new(plain), launches: role == Role::Launches }
    }
}

#[derive(Clone, Copy)]
struct Fields<'a>(&'a [u8]);

impl Fields<'_> {
    fn bytes<const N: usize>(self, offset: usize) -> Option<[u8; N]> {
        self.0.get(offset..)?.first_chunk().copied()
    }

    fn u8(self, offset: usize) -> Option<u8> {
        self.bytes(offset).map(u8::from_ne_bytes)
    }

    fn u32(self, offset: usize) -> Option<u32> {
        self.bytes(offset).map(u32::from_ne_bytes)
    }

    fn u64(self, offset: usize) -> Option<u64> {
        self.bytes(offset).map(u64::from_ne_bytes)
    }

    /// # Safety
    /// The field is a pointer to a string, or null.
    unsafe fn name(self, offset: usize) -> Option<Name<'static>> {
        // SAFETY: the caller's promise.
        Some(unsafe { Name::from_c(self.u64(offset)? as *const _) })
    }
}

/// `calls` holds the driver's calls and then the runtime's, each by id.
///
/// # Safety
/// `record` starts with one of CUPTI's records, so that its pointers can be followed.
pub unsafe fn forward(record: &[u8], calls: &[Vec<Option<Call>>; 2], thread: &mut Thread) {
    let fields = Fields(record);
    let decoded = match fields.u32(0) {
        // SAFETY: the caller's promise.
        Some(kind::CONCURRENT_KERNEL) => unsafe { kernel(fields, thread) },
        // SAFETY: the caller's promise.
        Some(kind::DEVICE) => unsafe { device(fields, thread) },
        Some(kind::DRIVER) => call(fields, &calls[0], thread),
        Some(kind::RUNTIME) => call(fields, &calls[1], thread),
        Some(kind::MEMCPY) => copy(fields, &COPY_OR_FILL, thread),
        Some(kind::PEER_MEMCPY) => copy(fields, &PEER_COPY, thread),
        Some(kind::MEMSET) => {
            transfer(fields, &COPY_OR_FILL, WorkKind::Fill, copy_name::FILL, thread)
        }
        Some(kind::CUDA_EVENT) => signal(fields, thread),
        Some(kind::SYNCHRONIZATION) => wait(fields, thread),
        _ => None,
    };
    if decoded.is_none() {
        thread.count(Fault::UnknownRecord, 1);
    }
}

/// # Safety
/// The record is a `CUpti_ActivityKernel9` or later.
unsafe fn kernel(fields: Fields, thread: &mut Thread) -> Option<()> {
    // SAFETY: the caller's promise.
    let name = unsafe { fields.name(104)? };
    thread.write(Record::Shape {
        grid_x: fields.u32(52)?,
        grid_y: fields.u32(56)?,
        grid_z: fields.u32(60)?,
        block_x: fields.u32(64)?,
        block_y: fields.u32(68)?,
        block_z: fields.u32(72)?,
        registers: u16::from_ne_bytes(fields.bytes(6)?).into(),
        shared_bytes: fields.u32(76)?.saturating_add(fields.u32(80)?),
    });
    work(fields, &KERNEL, WorkKind::Kernel, name, 0, thread)
}

fn copy(fields: Fields, layout: &WorkLayout, thread: &mut Thread) -> Option<()> {
    // An array is device memory too.
    let name = match fields.u8(4)? {
        1 | 3 => copy_name::HOST_TO_DEVICE,
        2 | 4 => copy_name::DEVICE_TO_HOST,
        5..=8 => copy_name::DEVICE_TO_DEVICE,
        9 => copy_name::HOST_TO_HOST,
        10 => copy_name::PEER_TO_PEER,
        _ => copy_name::UNKNOWN,
    };
    if fields.bytes::<2>(5)?.contains(&PAGEABLE_MEMORY) {
        thread.write(Record::Argument { key: Key::Pageable, value: 1 });
    }
    transfer(fields, layout, WorkKind::Copy, name, thread)
}

fn transfer(
    fields: Fields,
    layout: &WorkLayout,
    kind: WorkKind,
    name: &str,
    thread: &mut Thread,
) -> Option<()> {
    work(fields, layout, kind, Name::new(name.as_bytes()), fields.u64(8)?, thread)
}

fn work(
    fields: Fields,
    layout: &WorkLayout,
    kind: WorkKind,
    name: Name,
    bytes: u64,
    thread: &mut Thread,
) -> Option<()> {
    if let node @ 1.. = fields.u64(layout.graph_node)? {
        thread.write(Record::Argument { key: Key::GraphNode, value: node });
    }
    let (device, queue) = (fields.u32(layout.device)?, fields.u32(layout.stream)?.into());
    let correlation = fields.u32(layout.correlation)?.into();
    let (clock, start, end) = (Clock::Ticks, fields.u64(16)?, fields.u64(24)?);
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
    Some(())
}

/// `CUpti_ActivityAPI`. Before CUPTI 12.5 the unwanted calls arrive too.
fn call(fields: Fields, calls: &[Option<Call>], thread: &mut Thread) -> Option<()> {
    if let Some(&Some(Call { name, launches })) = calls.get(fields.u32(4)? as usize) {
        let (start, end, tid) = (Ticks(fields.u64(8)?), Ticks(fields.u64(16)?), fields.u32(28)?);
        thread.write(Record::Correlation { id: fields.u32(32)?.into(), launches, bytes: 0 });
        thread.event(name, |name| Record::Call { name, tid, start, end });
    }
    Some(())
}

/// `CUpti_ActivityCudaEvent`.
fn signal(fields: Fields, thread: &mut Thread) -> Option<()> {
    let (correlation, queue, event) =
        (fields.u32(4)?.into(), fields.u32(12)?.into(), fields.u32(16)?.into());
    thread.write(Record::Signal { queue, event, correlation });
    Some(())
}

/// `CUpti_ActivitySynchronization`. The host's own waits show as calls already.
fn wait(fields: Fields, thread: &mut Thread) -> Option<()> {
    if fields.u32(4)? == STREAM_WAIT_EVENT {
        let (correlation, queue, event) =
            (fields.u32(24)?.into(), fields.u32(32)?.into(), fields.u32(36)?.into());
        thread.write(Record::Wait { queue, event, correlation, time: Ticks(fields.u64(8)?) });
    }
    Some(())
}

/// # Safety
/// The record is a `CUpti_ActivityDevice4` or later.
unsafe fn device(fields: Fields, thread: &mut Thread) -> Option<()> {
    let (is_visible, is_partitioned) = (fields.u8(144)? != 0, fields.u8(145)? != 0);
    if is_visible {
        // SAFETY: the caller's promise.
        let (device, name) = (fields.u32(112)?, unsafe { fields.name(136)? });
        let uuid = u128::from_be_bytes(fields.bytes(120)?);
        let (uuid_high, uuid_low) = ((uuid >> 64) as u64, uuid as u64);
        let partition =
            if is_partitioned { fields.u32(152)? << 16 | fields.u32(156)? & 0xffff } else { 0 };
        thread.write_named(name, |name| Record::Device {
            device,
            index: device,
            name,
            uuid_high,
            uuid_low,
            partition,
        });
    }
    Some(())
}
