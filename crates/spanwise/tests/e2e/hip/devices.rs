//! Which GPU is which, and its metrics.

use super::rig::*;
use crate::harness::*;

by_both_routes!(gpus_are_numbered_as_the_program_sees_them);

fn gpus_are_numbered_as_the_program_sees_them(rig: &Rig) {
    let cases: [(&[&str], &[u32]); 4] = [
        (&["HIP_VISIBLE_DEVICES=1"], &[1002]),
        (&["HIP_VISIBLE_DEVICES=1,0"], &[1002, 1001]),
        (&["ROCR_VISIBLE_DEVICES=GPU-0000000000001002,0"], &[1002, 1001]),
        (&["ROCR_VISIBLE_DEVICES=1,0", "HIP_VISIBLE_DEVICES=1"], &[1001]),
    ];
    for (variables, uuids) in cases {
        let recording = rig.record_with(variables, &[&rig.path("app"), &rig.path("kernels.hsaco")]);
        recording.assert_clean();
        let expected: Vec<_> = (0..)
            .zip(uuids)
            .map(|(index, uuid)| format!("{index} AMD gfx90a {uuid:032}"))
            .collect();
        assert_eq!(rows(&recording, "gpus", &["index", "name", "uuid"]), expected, "{variables:?}");
        // The program works on its GPUs in order, so this shows the order that HIP itself chose.
        let catalog = &recording.open().files[0].catalog;
        let mut used: Vec<_> = named(&recording, "saxpy")
            .iter()
            .map(|kernel| match kernel.track.kind {
                spanwise_trace::TrackKind::Queue { device: Some(id), .. } => {
                    catalog.devices[&id].index
                }
                _ => panic!("{kernel:?}"),
            })
            .collect();
        used.dedup();
        assert_eq!(used, [0, 1][..uuids.len()], "{variables:?}");
    }
}

#[test]
fn metrics_are_counter_tracks_of_the_gpus_in_use() {
    let rig = Rig::new();
    let headers = format!("-I{}", installed("amd-smi/include"));
    let smi = source("tests/metrics/simulated_amd_smi.c");
    rig.scratch.compile(&smi, "rocm/lib/libamd_smi.so", &["-shared", "-fPIC", &headers]);
    let rocm = format!("ROCM_PATH={}", rig.scratch.path("rocm"));
    let variables = [&rocm, "HIP_VISIBLE_DEVICES=1"];
    let recording = rig.record_until(&variables, &[], &rig.path("chevrons"), &["temperature"]);
    let metrics = "select name, unit, min(value), max(value) from counter join counter_track on track_id = counter_track.id where name not glob '*in use' group by 1";
    let of_node_2 = [
        ("busy,%", 72),
        ("core clock,MHz", 1702),
        ("memory busy,%", 32),
        ("memory clock,MHz", 1602),
        ("memory used,bytes", 6u64 << 30),
        ("power,W", 402),
        ("temperature,C", 62),
    ];
    let expected = of_node_2.map(|(track, value)| format!("GPU 0 {track},{value},{value}"));
    let [tracks] = recording.perfetto(&[], [metrics]);
    assert_eq!(
        tracks.lines().filter(|track| track.starts_with("GPU")).collect::<Vec<_>>(),
        expected
    );
}
