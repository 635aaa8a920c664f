//! RCCL, through rocprofiler-sdk where that has it, and otherwise through the agent's wrappers.

use super::rig::*;
use spanwise_trace::LinkKind;

by_both_routes!(each_operation_is_recorded_once_with_its_bytes, a_root_sends_what_others_receive);

pub const OF_RANK_1: [&str; 8] = [
    "ncclAllGather 1 6000 24000",
    "ncclAllReduce 1 4000 4000",
    "ncclAllToAll 1 20800 20800",
    "ncclBroadcast 1 0 7000",
    "ncclRecv 1 0 1900",
    "ncclReduce 1 8800 0",
    "ncclReduceScatter 1 40000 10000",
    "ncclSend 1 13600 0",
];
pub const FIELDS: &[&str] = &["name", "count", "sent_bytes", "received_bytes"];

fn each_operation_is_recorded_once_with_its_bytes(rig: &Rig) {
    let recording = rig.record(&["--args", &rig.path("collectives")]);
    assert_eq!(rows(&recording, "collectives", FIELDS), OF_RANK_1);
    recording.assert_counts("kernels", &[("ncclDevKernel_Generic()", 7)]);
    let reduce = recording.span("ncclReduce");
    assert_eq!(["count", "type", "root"].map(|key| reduce.arg(key)), ["1100", "8", "3"]);
    let first_launch = &named(&recording, "hipLaunchKernel")[0];
    assert!(
        matches!(&first_launch.links[..], [(LinkKind::Parent, call, _)] if call == "ncclAllReduce")
    );

    let totals = "select name, max(value) from counter join counter_track on track_id = counter_track.id where name glob 'collectives*' group by 1";
    assert_eq!(
        recording.perfetto(&[], [totals]),
        ["collectives received,67700\ncollectives sent,93200"]
    );
}

fn a_root_sends_what_others_receive(rig: &Rig) {
    let recording =
        rig.record(&["--domains", "-rccl,ncclBroadcast", &rig.path("collectives"), "2"]);
    assert_eq!(rows(&recording, "collectives", FIELDS), ["ncclBroadcast 1 7000 0"]);
}
