//! GPU work and capture windows.

use super::rig::*;
use crate::harness::*;

by_both_routes!(
    a_chosen_range_gives_exactly_its_kernels_s15,
    windows_by_hand_keep_work_that_ends_after_the_stop_s31,
    a_flight_recorder_keeps_the_names_of_old_kernels,
    busy_threads_survive_hundreds_of_windows,
);

fn start(rig: &Rig, options: &[&str]) -> Running {
    rig.start(&[], &[options, &[&rig.build("hip_scripted.c")]].concat())
}

fn a_chosen_range_gives_exactly_its_kernels_s15(rig: &Rig) {
    let orders = ["launch 1000", "push measured", "launch 10", "pop", "launch 100"];
    let program = rig.build("hip_scripted.c");
    let recording = rig.record(&[&["--range", "measured", &program], &orders[..]].concat());
    recording.assert_counts("kernels", &[("saxpy", 10)]);
    recording.assert_counts("calls", &[("hipModuleLaunchKernel", 10)]);
    assert_eq!(launches(&recording).len(), 10);
}

fn windows_by_hand_keep_work_that_ends_after_the_stop_s31(rig: &Rig) {
    let mut running = start(rig, &["--paused"]);
    // The second pause is long enough for HIP's hook to stop timing work.
    for (launches, pause) in
        [("launch 300", "sleep 0"), ("launch 7", "sleep 1200"), ("launch 1", "sleep 0")]
    {
        running.order(&["launch 50", "wait"]);
        running.ctl("start");
        running.order(&[launches]);
        running.ctl("stop");
        running.order(&["launch 20", "wait", pause]);
    }
    let recording = running.finish();
    recording.assert_clean();
    recording.assert_counts("kernels", &[("saxpy", 308)]);
    assert_eq!(launches(&recording).len(), 308);
    let (report, nanos) = (recording.report(), |value: &serde_json::Value| value.as_u64().unwrap());
    let causes = report["idle"][0]["causes"].as_array().unwrap();
    let idle: u64 = causes.iter().map(|cause| nanos(&cause["idle_ns"])).sum();
    assert!(idle == nanos(&report["gpus"][0]["idle_ns"]) && idle < nanos(&report["captured_ns"]));
    assert_eq!(levels(&recording, "device memory in use"), [4 * MIB]);
}

fn a_flight_recorder_keeps_the_names_of_old_kernels(rig: &Rig) {
    let mut running = start(rig, &["--keep-last", "2s"]);
    running.order(&["launch 50", "wait", "sleep 3500", "launch 5", "wait"]);
    let recording = running.finish();
    recording.assert_counts("kernels", &[("saxpy", 5)]);
    assert_eq!(levels(&recording, "device memory in use"), [4 * MIB]);
}

fn busy_threads_survive_hundreds_of_windows(rig: &Rig) {
    let recording = rig.record(&["--period=5ms:5ms", &rig.build("hip_busy.c")]);
    assert!(recording.report()["windows"].as_array().unwrap().len() > 100);
    assert!(recording.count("kernels", "saxpy") > 0);
}
