//! What only rocprofiler-sdk tells of GPU work. The checks are shared with the replays.

use super::rig::*;
use crate::harness::*;
use spanwise_trace::Kind;

under_the_real_sdk!(
    kernels_have_their_shapes_and_copies_their_ends,
    copies_have_the_programs_addresses,
    scratch_memory_has_its_sizes,
);

#[track_caller]
pub fn assert_has_details_of_chevrons(recording: &Recording) {
    let keys = ["grid", "block", "shared_bytes", "scratch_bytes"];
    let kernels = of_kind(recording, Kind::Kernel);
    let mut shapes: Vec<_> =
        kernels.iter().map(|kernel| keys.map(|key| kernel.arg(key)).join(" ")).collect();
    shapes.sort();
    shapes.dedup();
    assert_eq!(shapes, ["10x1x1 64x1x1 4096 0", "64x1x1 256x1x1 0 0", "8x4x2 16x8x1 1024 0"]);
    for kernel in &kernels {
        let counts = ["registers", "accumulator_registers", "scalar_registers"]
            .map(|key| kernel.arg(key).parse::<u32>().unwrap());
        // A gfx90a hands out vector registers of both sorts together, by eights.
        assert!(counts[0] > 0 && (counts[0] + counts[1]) % 8 == 0, "{kernel:?}");
        assert!((8..=128).contains(&counts[2]), "{kernel:?}");
    }
    let ends = |copy: Span| format!("{}>{}", copy.arg("source_node"), copy.arg("destination_node"));
    let copies = work(recording).filter(|span| span.event.kind == Kind::Copy);
    let ends: Vec<_> = copies.map(ends).collect();
    assert_eq!(ends, ["0>1", "0>1", "1>0"]);
}

#[track_caller]
pub fn assert_is_scratch(recording: &Recording) {
    let kernels: Vec<_> = work(recording).collect();
    let per_item: Vec<_> = kernels.iter().map(|kernel| kernel.arg("scratch_bytes")).collect();
    // As the code object has them: each kernel's array, and its frame.
    assert_eq!(per_item, ["272", "272", "528", "528", "4112", "4112"]);
    // The queue keeps room for all of the GPU's waves, or borrows it for those of one dispatch.
    let [small, large, lent] = [272 * 3328, 528 * 3328, 4112 * 64].map(|bytes| bytes * 64);
    assert_eq!(levels(recording, "scratch memory in use"), [small, 0, large, 0, lent, 0, lent, 0]);
}

fn kernels_have_their_shapes_and_copies_their_ends(rig: &Rig) {
    assert_has_details_of_chevrons(&rig.record(&[&rig.path("chevrons")]));
}

fn copies_have_the_programs_addresses(rig: &Rig) {
    let recording = rig.record(&[&rig.build("hip_work.c")]);
    let (device, host) = recording.stdout.trim().split_once(' ').unwrap();
    let copy = recording.span("host to device");
    if rig.has_sdk_from((1, 0)) {
        assert_eq!([copy.arg("source"), copy.arg("destination")], [host, device]);
    } else {
        assert_eq!(copy.args, "source_node=0 destination_node=1");
    }
}

fn scratch_memory_has_its_sizes(rig: &Rig) {
    assert_is_scratch(&rig.record(&[&rig.path("scratch")]));
}
