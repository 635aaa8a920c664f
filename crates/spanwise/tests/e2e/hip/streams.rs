//! Where GPU work is shown, what it is called, and what it waited for.

use super::rig::*;
use spanwise_trace::{Kind, LinkKind, TrackKind};

by_both_routes!(
    work_is_grouped_by_stream_and_linked_to_what_it_waited_for,
    each_threads_streams_are_its_own,
    work_is_grouped_by_hardware_queue_on_request,
    kernels_are_named_after_their_innermost_range_on_request,
);

fn work_is_grouped_by_stream_and_linked_to_what_it_waited_for(rig: &Rig) {
    let recording = rig.record(&[&rig.build("hip_streams.c")]);
    let kernels = of_kind(&recording, Kind::Kernel);
    let waits = kernels.iter().enumerate().flat_map(|(index, kernel)| {
        let waits = kernel.links.iter().filter(|(kind, ..)| *kind == LinkKind::Wait);
        waits.map(move |&(.., start)| (index, start))
    });
    assert_eq!(waits.collect::<Vec<_>>(), [(4, kernels[3].event.start)]);

    let [tracks, arrows] = recording.perfetto(&[], [
        "select track.name, count(*) from slice join track on track_id = track.id where category = 'kernel' group by 1",
        "select count(*) from flow join slice on slice_out = slice.id where category = 'kernel'",
    ]);
    assert_eq!(tracks, "GPU 0 stream 0,1\nGPU 0 stream 1,3\nGPU 0 stream 2,2\nGPU 0 stream 3,4");
    assert_eq!(arrows, "1");
}

fn each_threads_streams_are_its_own(rig: &Rig) {
    // Where streams share a hardware queue, HSA shows a packet to the SDK on whichever thread rings
    // the doorbell first, and so now and then under another thread's call.
    let recording = rig.record(&["env", "GPU_MAX_HW_QUEUES=16", &rig.build("hip_threads.c")]);
    let kernels = "select count(*), count(distinct call.track_id) from flow join slice call on slice_out = call.id join slice work on slice_in = work.id group by work.track_id order by 1";
    assert_eq!(
        recording.perfetto(&[], [kernels]),
        [[["25,1"; 4], ["50,1"; 4]].concat().join("\n")]
    );
}

fn work_is_grouped_by_hardware_queue_on_request(rig: &Rig) {
    let recording = rig.record(&["--group-by-queue", &rig.path("chevrons")]);
    assert_is_chevrons(&recording);
    for span in recording.spans().iter().filter(|span| span.event.kind.is_gpu_work()) {
        assert!(matches!(span.track.kind, TrackKind::Queue { hardware: true, .. }), "{span:?}");
    }
    let queues = "select count(*) from slice join track on track_id = track.id where category = 'kernel' and track.name glob 'GPU 0 queue *' group by track.name";
    assert_eq!(recording.perfetto(&[], [queues]), ["5\n5"]);
}

fn kernels_are_named_after_their_innermost_range_on_request(rig: &Rig) {
    let recording = rig.record(&["--kernel-rename", &rig.build("hip_streams.c")]);
    recording.assert_counts("kernels", &[("produce", 3), ("step", 2), ("saxpy", 5)]);
    let renamed = of_kind(&recording, Kind::Kernel).into_iter().filter(|span| span.name != "saxpy");
    renamed.for_each(|kernel| assert_eq!(kernel.arg("kernel"), "saxpy"));
}
