//! The parameters of the main calls, and what each call does.
//!
//! In a name, `@` stands for both `hip` and `cuda`. The driver's calls that have a `_v2` are listed
//! only with it, since their first versions took 32-bit sizes. [`super::signature`] explains the
//! parameters, whose names are the same for both vendors. Trailing ones may be left out.

use super::copy_name::{DEVICE_TO_DEVICE, DEVICE_TO_HOST, HOST_TO_DEVICE};
use crate::collectives::Pattern;
use spanwise_wire::record::Space;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Other,
    /// `function` is the address of a stub on the host.
    LaunchStub,
    LaunchFunction,
    /// Unless the direction is given here, it is the parameter `kind`.
    Copy(&'static str),
    /// The bytes in each element.
    Fill(u64),
    Allocate(Space),
    Free,
    SetDevice,
    RecordEvent,
    WaitForEvent,
    DestroyStream,
    BeginCapture,
    EndCapture,
    Instantiate,
    Replay,
    DestroyGraph,
    Collective(Pattern),
}

use Action::*;
use Pattern::*;

#[rustfmt::skip]
const CALLS: &[(&str, Action, &str)] = &[
    ("@LaunchKernel @LaunchCooperativeKernel hipExtLaunchKernel", LaunchStub,
        "function grid:d block:d parameters:v shared_bytes:u stream"),
    ("hipModuleLaunchKernel hipModuleLaunchCooperativeKernel cuLaunchKernel cuLaunchCooperativeKernel", LaunchFunction,
        "function grid:d block:d shared_bytes:u stream"),
    ("hipExtModuleLaunchKernel hipHccModuleLaunchKernel", LaunchFunction,
        "function work_items:d block:d shared_bytes:z stream"),
    ("cudaLaunchKernelExC cuLaunchKernelEx", Other, "config function"),

    ("@Memcpy", Copy(""), "destination source bytes:z kind:i"),
    ("@MemcpyAsync hipMemcpyWithStream", Copy(""), "destination source bytes:z kind:i stream"),
    ("cuMemcpy", Copy(""), "destination source bytes:z"),
    ("cuMemcpyAsync", Copy(""), "destination source bytes:z stream"),
    ("hipMemcpyHtoD cuMemcpyHtoD_v2", Copy(HOST_TO_DEVICE), "destination source bytes:z"),
    ("hipMemcpyDtoH cuMemcpyDtoH_v2", Copy(DEVICE_TO_HOST), "destination source bytes:z"),
    ("hipMemcpyDtoD cuMemcpyDtoD_v2", Copy(DEVICE_TO_DEVICE), "destination source bytes:z"),
    ("hipMemcpyHtoDAsync cuMemcpyHtoDAsync_v2", Copy(HOST_TO_DEVICE), "destination source bytes:z stream"),
    ("hipMemcpyDtoHAsync cuMemcpyDtoHAsync_v2", Copy(DEVICE_TO_HOST), "destination source bytes:z stream"),
    ("hipMemcpyDtoDAsync cuMemcpyDtoDAsync_v2", Copy(DEVICE_TO_DEVICE), "destination source bytes:z stream"),
    ("@MemcpyPeer", Copy(DEVICE_TO_DEVICE), "destination destination_device:i source source_device:i bytes:z"),
    ("@MemcpyPeerAsync", Copy(DEVICE_TO_DEVICE), "destination destination_device:i source source_device:i bytes:z stream"),
    ("@Memcpy2D", Copy(""), "destination destination_pitch:z source source_pitch:z width:z height:z kind:i"),
    ("@Memcpy2DAsync", Copy(""), "destination destination_pitch:z source source_pitch:z width:z height:z kind:i stream"),
    ("@MemcpyToSymbol", Copy(""), "symbol source bytes:z offset:z kind:i"),
    ("@MemcpyToSymbolAsync", Copy(""), "symbol source bytes:z offset:z kind:i stream"),
    ("@MemcpyFromSymbol", Copy(""), "destination symbol bytes:z offset:z kind:i"),
    ("@MemcpyFromSymbolAsync", Copy(""), "destination symbol bytes:z offset:z kind:i stream"),

    ("@Memset", Fill(1), "destination value:i bytes:z"),
    ("@MemsetAsync", Fill(1), "destination value:i bytes:z stream"),
    ("@Memset2D", Fill(1), "destination pitch:z value:i width:z height:z"),
    ("@Memset2DAsync", Fill(1), "destination pitch:z value:i width:z height:z stream"),
    ("hipMemsetD8 cuMemsetD8_v2", Fill(1), "destination value:b count:z"),
    ("hipMemsetD16 cuMemsetD16_v2", Fill(2), "destination value:h count:z"),
    ("hipMemsetD32 cuMemsetD32_v2", Fill(4), "destination value:u count:z"),
    ("hipMemsetD8Async cuMemsetD8Async", Fill(1), "destination value:b count:z stream"),
    ("hipMemsetD16Async cuMemsetD16Async", Fill(2), "destination value:h count:z stream"),
    ("hipMemsetD32Async cuMemsetD32Async", Fill(4), "destination value:u count:z stream"),

    ("@Malloc cuMemAlloc_v2", Allocate(Space::Device), "address:o bytes:z"),
    ("hipExtMallocWithFlags", Allocate(Space::Device), "address:o bytes:z flags:u"),
    ("@MallocAsync cuMemAllocAsync", Allocate(Space::Device), "address:o bytes:z stream"),
    ("@MallocFromPoolAsync cuMemAllocFromPoolAsync", Allocate(Space::Device), "address:o bytes:z pool stream"),
    ("@MallocPitch hipMemAllocPitch cuMemAllocPitch_v2", Allocate(Space::Device), "address:o pitch:n width:z height:z"),
    ("@MallocManaged cuMemAllocManaged", Allocate(Space::Managed), "address:o bytes:z flags:u"),
    ("@MallocHost hipMemAllocHost cuMemAllocHost_v2", Allocate(Space::Pinned), "address:o bytes:z"),
    ("@HostAlloc hipHostMalloc cuMemHostAlloc", Allocate(Space::Pinned), "address:o bytes:z flags:u"),
    ("@Free @FreeHost hipHostFree cuMemFree_v2 cuMemFreeHost", Free, "address"),
    ("@FreeAsync cuMemFreeAsync", Free, "address stream"),
    ("@HostRegister cuMemHostRegister_v2", Other, "address bytes:z flags:u"),
    ("@HostUnregister cuMemHostUnregister", Other, "address"),
    ("@MemPrefetchAsync cuMemPrefetchAsync cuMemPrefetchAsync_v2", Other, "address bytes:z"),

    ("@SetDevice", SetDevice, "device:i"),
    ("@StreamSynchronize cuStreamSynchronize", Other, "stream"),
    ("@EventSynchronize cuEventSynchronize", Other, "event"),
    ("@EventRecord @EventRecordWithFlags cuEventRecord cuEventRecordWithFlags", RecordEvent, "event stream"),
    ("@StreamWaitEvent cuStreamWaitEvent", WaitForEvent, "stream event flags:u"),
    ("@StreamDestroy cuStreamDestroy_v2", DestroyStream, "stream"),

    ("@StreamBeginCapture @StreamBeginCaptureToGraph cuStreamBeginCapture_v2", BeginCapture, "stream"),
    ("@StreamEndCapture cuStreamEndCapture", EndCapture, "stream graph:o"),
    ("@GraphInstantiate @GraphInstantiateWithFlags @GraphInstantiateWithParams", Instantiate, "executable:o graph"),
    ("@GraphLaunch cuGraphLaunch", Replay, "executable stream"),
    ("@GraphDestroy @GraphExecDestroy", DestroyGraph, "graph"),

    ("ncclAllReduce", Collective(AllReduce), "source destination count:z type:i operation:i communicator stream"),
    ("ncclAllGather", Collective(AllGather), "source destination count:z type:i communicator stream"),
    ("ncclReduceScatter", Collective(ReduceScatter), "source destination count:z type:i operation:i communicator stream"),
    ("ncclBroadcast", Collective(Broadcast), "source destination count:z type:i root:i communicator stream"),
    ("ncclBcast", Collective(Broadcast), "buffer count:z type:i root:i communicator stream"),
    ("ncclReduce", Collective(Reduce), "source destination count:z type:i operation:i root:i communicator stream"),
    ("ncclGather", Collective(Gather), "source destination count:z type:i root:i communicator stream"),
    ("ncclScatter", Collective(Scatter), "source destination count:z type:i root:i communicator stream"),
    ("ncclAllToAll ncclAlltoAll", Collective(AllToAll), "source destination count:z type:i communicator stream"),
    ("ncclAllToAllv ncclAlltoAllv", Collective(AllToAllVarying),
        "source source_counts source_offsets destination destination_counts destination_offsets type:i communicator stream"),
    ("ncclSend", Collective(Send), "source count:z type:i peer:i communicator stream"),
    ("ncclRecv", Collective(Receive), "destination count:z type:i peer:i communicator stream"),
];

/// `name` has no suffix, but for the driver's `_v2`.
pub fn look_up(name: &[u8]) -> (Action, &'static str) {
    let stem = name.strip_prefix(b"hip").or_else(|| name.strip_prefix(b"cuda"));
    let matches = |listed: &str| match listed.as_bytes() {
        [b'@', listed @ ..] => Some(listed) == stem,
        listed => listed == name,
    };
    let row = CALLS.iter().find(|(names, ..)| names.split(' ').any(matches));
    row.map_or((Other, ""), |&(_, action, parameters)| (action, parameters))
}
