//! Kineto's events about GPUs: work, waits and memory.

use super::args;
use super::event::{Record, text};
use crate::output::{MAIN, Output};
use crate::problem::Result;
use crate::vocabulary::*;
use spanwise_trace::{Event, Kind, ProcessId, Value};

pub fn work(kind: Kind, record: &Record, out: &mut Output) -> Result<()> {
    let (device, stream) = queue(record);
    let track = out.places.stream(MAIN, device, stream);
    let written = text(record.name);
    let name = match kind {
        Kind::Kernel => &written,
        Kind::Fill => FILL,
        _ => direction(&written),
    };
    args::carry(record, out);
    if kind == Kind::Copy && written.contains("Pageable") {
        out.arg("pageable", Value::Bool(true));
    }
    let value = record.number("bytes").filter(|_| kind.has_bytes()).unwrap_or(0);
    let event = Event { correlation: correlation(record), value, ..out.event(kind, name) };
    out.add(track, record.times(), event)
}

pub fn wait(record: &Record, out: &mut Output) -> Result<()> {
    let written = text(record.name);
    let name = match &*written {
        "Event Sync" => WAIT_FOR_EVENT,
        "Stream Sync" => WAIT_FOR_STREAM,
        "Context Sync" => WAIT_FOR_GPU,
        "Stream Wait Event" => STREAM_WAITS,
        other => other,
    };
    let ((device, stream), correlation) = (queue(record), correlation(record));
    if matches!(name, WAIT_FOR_STREAM | STREAM_WAITS) {
        out.arg("stream", Value::Unsigned(stream));
    }
    let track = out.named_track(MAIN, WAITS_TRACK);
    let event = Event { correlation, ..out.event(Kind::Sync, name) };
    out.add(track, record.times(), event)?;

    let signal =
        record.number("wait_on_stream").zip(record.number("wait_on_cuda_event_record_corr_id"));
    let Some((other, call)) = signal.filter(|_| name == STREAM_WAITS) else { return Ok(()) };
    let [from, to] = [other, stream].map(|stream| out.places.stream(MAIN, device, stream));
    out.link(record.start(), (from, call), (to, correlation))
}

/// What PyTorch's allocator hands out, which is not what it holds of the GPU.
pub fn memory(process: ProcessId, record: &Record, out: &mut Output) -> Result<()> {
    let bytes: i64 = text(record.arg("Bytes")).parse().unwrap_or(0);
    let is_device = record.number("Device Type").is_some_and(|kind| kind != 0);
    let [allocate, free, in_use] = match is_device {
        true => ["allocate device tensor", "free device tensor", "device tensors in use"],
        false => ["allocate host tensor", "free host tensor", "host tensors in use"],
    };
    let (name, address) = (if bytes < 0 { free } else { allocate }, record.number("Addr"));
    out.allocation(process, record.start(), name, bytes.unsigned_abs(), address.unwrap_or(0))?;
    let Some(total) = record.number("Total Allocated") else { return Ok(()) };
    // On ROCm this number is not that of the kernels' GPU, so it goes into the name.
    let name = match record.number("Device Id").filter(|_| is_device) {
        Some(device @ 1..) => out.name(&format!("{in_use} on cuda:{device}")),
        _ => out.name(in_use),
    };
    let unit = out.name("bytes");
    let track = out.places.counter(process, None, name, unit);
    out.count(track, record.start(), total as f64)
}

pub fn correlation(record: &Record) -> u64 {
    record.number("correlation").unwrap_or(0)
}

/// The GPU and the stream. Early versions write the latter as "stream 7".
fn queue(record: &Record) -> (u64, u64) {
    let either = |key, field| {
        let last_word = || text(field).rsplit(' ').next()?.parse().ok();
        record.number(key).or_else(last_word).unwrap_or(0)
    };
    (either("device", record.pid), either("stream", record.tid))
}

/// From a name like "Memcpy HtoD (Pageable -> Device)". An array is device memory too.
fn direction(name: &str) -> &str {
    match name.split(' ').nth(1).unwrap_or(name) {
        "HtoD" | "HtoA" | "CopyHostToDevice" => HOST_TO_DEVICE,
        "DtoH" | "AtoH" | "CopyDeviceToHost" => DEVICE_TO_HOST,
        "DtoD" | "AtoA" | "AtoD" | "DtoA" | "CopyDeviceToDevice" => DEVICE_TO_DEVICE,
        "HtoH" => HOST_TO_HOST,
        "PtoP" => PEER_TO_PEER,
        _ => name,
    }
}
