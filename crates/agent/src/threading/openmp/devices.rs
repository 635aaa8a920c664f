//! Target regions and devices, as the host sees them. The GPU's own work comes from its vendor.

use super::nesting::Timeline;
use super::operation::Operation::{self, *};
use super::sharing::callbacks;
use crate::argument::Value::{self, Bool, Signed, Unsigned};
use crate::names::Name;
use std::ffi::c_char;

/// The events that have a form of OpenMP 5.0, and one of 5.1 that also says when they end.
pub const TWO_FORMS: [[u32; 2]; 3] = [[8, 33], [9, 34], [10, 35]];

/// Added to an `ompt_target_t`, and to an `ompt_target_data_op_t`.
const NOWAIT: u32 = 8;
const ASYNCHRONOUS: u32 = 16;

callbacks! {
    8 older_target
    [timeline, kind: u32, endpoint: u32, device: i32, _task: u64, _id: u64, _code: u64] {
        region(timeline, kind, endpoint, device)
    }

    33 target
    [timeline, kind: u32, endpoint: u32, device: i32, _task: u64, _own_task: u64,
        _target: u64, _code: u64] {
        region(timeline, kind, endpoint, device)
    }

    9 older_data
    [timeline, _target: u64, _id: u64, kind: u32, _source: u64, from: i32, _destination: u64,
        to: i32, bytes: u64, _code: u64] {
        timeline.instant(data_operation(kind), &transfer(from, to, bytes))
    }

    34 data
    [timeline, endpoint: u32, _task: u64, _target: u64, _id: u64, kind: u32, _source: u64, from: i32,
        _destination: u64, to: i32, bytes: u64, _code: u64] {
        timeline.scope(data_operation(kind), endpoint, &transfer(from, to, bytes))
    }

    10 older_submit [timeline, _target: u64, _id: u64, teams: u32] {
        timeline.instant(TargetSubmit, &[("teams", Unsigned(teams.into()))])
    }

    35 submit [timeline, endpoint: u32, _target: u64, _id: u64, teams: u32] {
        timeline.scope(TargetSubmit, endpoint, &[("teams", Unsigned(teams.into()))])
    }

    12 initialize for DeviceInitialize
    [timeline, device: i32, kind: *const c_char, _handle: u64, _lookup: u64, _documentation: u64] {
        // SAFETY: it is null or a string.
        let kind = Value::Text(unsafe { Name::from_c(kind) });
        timeline.instant(DeviceInitialize, &[number(device), ("kind", kind)]);
    }

    13 finalize for DeviceFinalize [timeline, device: i32] {
        timeline.instant(DeviceFinalize, &[number(device)])
    }

    14 load for DeviceLoad
    [timeline, device: i32, _file: u64, _offset: i64, _in_file: u64, bytes: u64, _on_host: u64,
        _on_device: u64, module: u64] {
        let arguments = [number(device), ("module", Unsigned(module)), ("bytes", Unsigned(bytes))];
        timeline.instant(DeviceLoad, &arguments);
    }

    15 unload for DeviceUnload [timeline, device: i32, module: u64] {
        timeline.instant(DeviceUnload, &[number(device), ("module", Unsigned(module))])
    }
}

fn region(timeline: &mut Timeline, kind: u32, endpoint: u32, device: i32) {
    let operation = match kind & !NOWAIT {
        2 => TargetEnterData,
        3 => TargetExitData,
        4 => TargetUpdate,
        _ => Target,
    };
    timeline.scope(operation, endpoint, &[number(device), ("nowait", Bool(kind & NOWAIT != 0))]);
}

fn data_operation(kind: u32) -> Operation {
    match kind & !ASYNCHRONOUS {
        1 => TargetAlloc,
        2 => TargetToDevice,
        3 => TargetFromDevice,
        4 => TargetFree,
        _ => TargetDataOther,
    }
}

fn number(device: i32) -> (&'static str, Value<'static>) {
    ("device", Signed(device.into()))
}

fn transfer(from: i32, to: i32, bytes: u64) -> [(&'static str, Value<'static>); 3] {
    [("from", Signed(from.into())), ("to", Signed(to.into())), ("bytes", Unsigned(bytes))]
}
