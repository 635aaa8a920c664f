//! HIP graphs: their nodes, their replays, and the ranges of their capture.

use super::rig::*;
use crate::harness::*;
use spanwise_trace::{Kind, LinkKind};
use std::collections::BTreeMap;

by_both_routes!(
    each_node_is_tied_to_its_replay_s25,
    a_graph_built_while_paused_has_its_nodes_s25,
    nodes_belong_to_the_ranges_of_their_capture_s26,
    a_large_graph_loses_nothing_and_holds_no_more_memory_s27,
    whole_graphs_give_one_span_for_each_replay,
    branches_fills_and_copies_keep_their_ranges,
    a_node_that_runs_in_parts_does_not_split_a_whole_graph,
);

const NODE: &[&str] = &["node", "name", "count", "captured_in"];

/// How much work is linked to each `hipGraphLaunch`. All of it must be linked to one.
fn work_of_each_replay(recording: &Recording) -> Vec<usize> {
    let mut replays = BTreeMap::new();
    for span in recording.spans().iter().filter(|span| span.event.kind.is_gpu_work()) {
        match &span.links[..] {
            [(LinkKind::Launch, call, start)] if call == "hipGraphLaunch" => {
                *replays.entry(*start).or_default() += 1
            }
            _ => panic!("{span:?}"),
        }
    }
    replays.into_values().collect()
}

fn each_node_is_tied_to_its_replay_s25(rig: &Rig) {
    let recording = rig.record(&[&rig.path("graph"), "100"]);
    assert_eq!(
        rows(&recording, "graph_nodes", NODE),
        [
            "0 first(int*) 100 null",
            "1 second(int*) 100 null",
            "2 third(int*) 100 null",
            "3 device to host 100 null"
        ]
    );
    assert_eq!(recording.column("copies", "bytes"), [("device to host", 200 * MIB)].into());
    assert_eq!(work_of_each_replay(&recording), [4; 100]);
}

fn a_graph_built_while_paused_has_its_nodes_s25(rig: &Rig) {
    let recording = rig.record(&[&rig.build("hip_graphs.c"), "2", "100", "paused"]);
    assert_eq!(
        rows(&recording, "graph_nodes", &NODE[..3]),
        ["0 saxpy 100", "1 saxpy 100", "2 saxpy 100", "3 device to host 100"]
    );
    assert_eq!(recording.column("copies", "bytes"), [("device to host", 200 * MIB)].into());
    assert_eq!(work_of_each_replay(&recording), [4; 100]);
}

fn nodes_belong_to_the_ranges_of_their_capture_s26(rig: &Rig) {
    let recording = rig.record(&["--kernel-rename", &rig.build("hip_graphs.c"), "2", "40"]);
    recording.assert_counts("kernels", &[("layer 1", 80), ("layer 2", 40)]);
    assert_eq!(
        rows(&recording, "graph_nodes", NODE),
        [
            "0 layer 1 40 layer 1",
            "1 layer 1 40 layer 1",
            "2 layer 2 40 layer 2",
            "3 device to host 40 layer 2"
        ]
    );
    let nodes = "select extract_arg(arg_set_id, 'debug.graph_node'), extract_arg(arg_set_id, 'debug.captured_in'), count(*) from slice where category = 'kernel' group by 1, 2";
    assert_eq!(recording.perfetto(&[], [nodes]), ["0,layer 1,40\n1,layer 1,40\n2,layer 2,40"]);
}

fn a_large_graph_loses_nothing_and_holds_no_more_memory_s27(rig: &Rig) {
    let program = rig.build("hip_graphs.c");
    let recording = rig.record(&["--domains", "-all,kernels,memory", &program, "999", "10"]);
    recording.assert_counts("kernels", &[("saxpy", 10_000)]);
    assert_eq!(rows(&recording, "graph_nodes", &["count"]), ["10"; 1000]);
    let kernels = of_kind(&recording, Kind::Kernel);
    assert!(kernels.iter().all(|kernel| kernel.event.duration() > 0));
    let grows = |span: &Span| {
        span.name == "allocate device memory" && span.event.start > kernels[0].event.start
    };
    assert!(!recording.spans().iter().any(grows));
    assert!(levels(&recording, "device memory in use")[0] >= 4 * MIB);
}

fn whole_graphs_give_one_span_for_each_replay(rig: &Rig) {
    let recording = rig.record(&["--graphs", "whole", &rig.path("graph"), "20"]);
    recording.assert_counts("kernels", &[("graph 1", 20)]);
    recording.assert_counts("copies", &[]);
    assert_eq!(work_of_each_replay(&recording), [1; 20]);
    // No kernel of the rig is shorter than 20 us.
    assert!(recording.column("kernels", "min_ns")["graph 1"] >= 60_000);
    let arrows =
        "select count(*) from flow join slice on slice_in = slice.id where name = 'graph 1'";
    assert_eq!(recording.perfetto(&[], [arrows]), ["20"]);
}

fn branches_fills_and_copies_keep_their_ranges(rig: &Rig) {
    let recording = rig.record(&[&rig.build("hip_branches.c")]);
    assert_eq!(
        rows(&recording, "graph_nodes", NODE),
        ["0 fill 5 clear", "1 saxpy 5 trunk", "2 saxpy 5 branch", "3 device to device 5 keep"]
    );
    let sizes = [("fill", 5 * MIB), ("device to device", 10 * MIB)];
    assert_eq!(recording.column("copies", "bytes"), sizes.into());
    assert_eq!(work_of_each_replay(&recording), [4; 5]);
}

fn a_node_that_runs_in_parts_does_not_split_a_whole_graph(rig: &Rig) {
    let recording = rig.record(&["--graphs", "whole", &rig.build("hip_branches.c"), "split"]);
    assert_eq!(work_of_each_replay(&recording), [1; 5]);
}
