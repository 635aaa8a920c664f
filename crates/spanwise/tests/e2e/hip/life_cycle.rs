//! Pausing, forking, exiting, and the ways in which a program reaches HIP.

use super::rig::*;
use crate::harness::*;
use spanwise_trace::{Kind, TrackKind};
use std::fs;

by_both_routes!(
    only_what_is_launched_between_pauses_is_recorded,
    a_forked_child_repeats_nothing,
    a_quick_exit_loses_nothing_s7,
    an_exit_waits_for_a_runtime_that_is_slow_to_report,
    forked_and_spawned_workers_use_their_own_private_hip_once_s10_s30,
);

fn only_what_is_launched_between_pauses_is_recorded(rig: &Rig) {
    let recording = rig.record(&[&rig.build("hip_paused.c")]);
    recording.assert_counts("kernels", &[("saxpy", 3)]);
    recording.assert_counts("calls", &[("hipModuleLaunchKernel", 3)]);
    recording.assert_counts("copies", &[]);
    assert_eq!(launches(&recording).len(), 3);
    assert_eq!(levels(&recording, "device memory in use"), [4 * MIB]);
    if rig.sdk.is_some() {
        let catalog = &recording.open().files[0].catalog;
        let id = named(&recording, "saxpy")[0].arg("kernel_id").parse().unwrap();
        let kernel = catalog.code.kernels[&spanwise_trace::KernelId(id)];
        let object = &catalog.code.code_objects[&kernel.code_object];
        assert_eq!((catalog.text(kernel.name).as_str(), object.partition), ("saxpy", 1));
        assert!(object.bytes > 0 && object.uri.contains("://"), "{object:?}");
    }
}

fn a_forked_child_repeats_nothing(rig: &Rig) {
    let recording = rig.record(&[&rig.build("hip_forks.c")]);
    recording.assert_counts("kernels", &[("saxpy", 20)]);
    assert_eq!(recording.count("calls", "hipModuleLaunchKernel"), 20);
    let child = recording.span("child").pid;
    assert_eq!(recording.spans().iter().filter(|span| span.pid == child).count(), 1);
}

fn a_quick_exit_loses_nothing_s7(rig: &Rig) {
    (0..20).for_each(|_| rig.example(&[], 200).assert_counts("kernels", &[("saxpy", 400)]));
}

fn an_exit_waits_for_a_runtime_that_is_slow_to_report(rig: &Rig) {
    let program = rig.build("hip_leaves.c");
    for way in ["exit", "_exit"] {
        rig.record(&[&program, way]).assert_counts("kernels", &[("saxpy", 10)]);
    }
}

/// A private copy of HIP does not register with the SDK, though HSA does. So there the calls come
/// through the hook, and the kernels through the SDK.
fn forked_and_spawned_workers_use_their_own_private_hip_once_s10_s30(rig: &Rig) {
    // As in a wheel: a copy of HIP, while another is on the search path.
    let bundled = rig.scratch.path("libamdhip64.so");
    fs::copy(rig.path("hip/lib/libamdhip64.so"), &bundled).unwrap();
    let python =
        format!("python3 {} {bundled} {}", program("hip_workers.py"), rig.path("kernels.hsaco"));
    let script = format!("LD_LIBRARY_PATH={}:$LD_LIBRARY_PATH exec {python}", rig.path("hip/lib"));
    let recording = rig.record_with(&[], &["sh", "-c", &script]);
    assert!(sources(&recording).contains(&rig.source()));
    assert_eq!(launches(&recording), vec![("saxpy".into(), "hipModuleLaunchKernel".into()); 200]);
    assert_eq!((rows(&recording, "gpus", &[]).len(), recording.stdout.lines().count()), (1, 2));
    let kernels = of_kind(&recording, Kind::Kernel);
    for (pid, copies) in recording.stdout.lines().map(|line| line.split_once(' ').unwrap()) {
        let is_its = |span: &&Span| {
            span.pid.to_string() == pid && matches!(span.track.kind, TrackKind::Queue { .. })
        };
        assert_eq!((kernels.iter().filter(is_its).count(), copies), (100, bundled.as_str()));
    }
}

#[test]
fn another_tracer_shares_the_hook() {
    let rig = Rig::new();
    let program = rig.build("hip_tracer.c");
    let alone = succeed(&mut rig.scratch.command(&[&rig.path("run"), &program]));
    let recording = rig.record(&[&program]);
    assert_eq!([alone.as_str(), &recording.stdout], ["6 6 6\n"; 2]);
    assert_eq!(launches(&recording), vec![("saxpy".into(), "hipModuleLaunchKernel".into()); 15]);
}
