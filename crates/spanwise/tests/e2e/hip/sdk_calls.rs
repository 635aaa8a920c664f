//! The domains of calls that only rocprofiler-sdk has.

use super::rig::*;
use crate::harness::*;
use spanwise_trace::{Kind, LinkKind};

under_the_real_sdk!(
    hsa_and_compiler_calls_know_their_parents_and_threads,
    decoders_are_recorded_or_give_one_warning_each,
    migration_without_the_driver_gives_one_warning,
    every_domain_can_be_recorded_with_its_arguments,
);

pub const DECODER_CALLS: &[(&str, u64)] = &[
    ("rocDecCreateDecoder", 1),
    ("rocDecDecodeFrame", 3),
    ("rocDecDestroyDecoder", 1),
    ("rocJpegCreate", 1),
    ("rocJpegStreamCreate", 1),
    ("rocJpegDecode", 2),
    ("rocJpegStreamDestroy", 1),
    ("rocJpegDestroy", 1),
];

fn parent(span: &Span) -> Option<&str> {
    span.links.iter().find(|(kind, ..)| *kind == LinkKind::Parent).map(|(_, name, _)| name.as_str())
}

fn hsa_and_compiler_calls_know_their_parents_and_threads(rig: &Rig) {
    let recording = rig.record(&["--domains", "hsa-*,hip-compiler", &rig.path("chevrons")]);
    assert_is_chevrons(&recording);
    assert_eq!(recording.count("calls", "__hipPushCallConfiguration"), 10);
    assert_eq!(recording.count("calls", "__hipRegisterFunction"), 3);
    let calls = of_kind(&recording, Kind::Call);
    let made_by = |call: &str, prefix: &str| {
        calls
            .iter()
            .filter(|span| parent(span) == Some(call) && span.name.starts_with(prefix))
            .count()
    };
    assert_eq!(made_by("hipMalloc", "hsa_amd_memory_pool_allocate"), 2);
    assert_eq!(made_by("hipMemcpy", "hsa_amd_memory_async_copy"), 3);
    assert!(made_by("hipLaunchKernel", "hsa_signal_store") >= 10);

    let [threads, parents] = recording.perfetto(&[], [
        "select distinct thread.name from slice join thread_track on track_id = thread_track.id join thread using (utid) order by 1",
        "select count(*) from slice where name glob 'hsa_amd_memory_async_copy*' and extract_arg(arg_set_id, 'debug.parent_call') = 'hipMemcpy'",
    ]);
    assert_eq!([threads, parents], ["HSA runtime thread\nchevrons", "3"]);
}

fn decoders_are_recorded_or_give_one_warning_each(rig: &Rig) {
    let script = format!("{} && {}", rig.path("decode"), rig.path("chevrons"));
    let domains = "-hip,rocdecode,rocjpeg";
    let recording = rig.record_with(&[], &["--domains", domains, "sh", "-c", &script]);
    assert_eq!(recording.count("kernels", "scale(float*, float)"), 5);
    if rig.has_sdk_from((1, 0)) {
        recording.assert_clean();
        recording.assert_counts("calls", DECODER_CALLS);
    } else {
        let warning =
            |domain| format!("The domain {domain} is not recorded: {} lacks it.\n", rig.source());
        assert_eq!(recording.warnings(), warning("rocdecode") + &warning("rocjpeg"));
    }
}

fn migration_without_the_driver_gives_one_warning(rig: &Rig) {
    let recording = rig.record_with(&[], &["--domains", "migration", &rig.path("chevrons")]);
    assert_eq!(
        recording.warnings(),
        "The domain migration is not recorded: /dev/kfd cannot be opened.\n"
    );
    assert_is_chevrons(&recording);
}

fn every_domain_can_be_recorded_with_its_arguments(rig: &Rig) {
    let recording = rig.record(&["--domains", "all", "--args", &rig.path("collectives")]);
    assert_eq!(recording.count("kernels", "ncclDevKernel_Generic()"), 7);
    let allocations = named(&recording, "hsa_amd_memory_pool_allocate");
    let programs = allocations.iter().filter(|span| parent(span) == Some("hipMalloc"));
    assert!(programs.map(|span| span.arg("size").parse::<u64>().unwrap()).sum::<u64>() >= 2 * MIB);
    // The agent asks for these too.
    let questions =
        ["ncclCommCount", "ncclCommUserRank"].map(|name| recording.count("calls", name));
    assert_eq!(questions, [u64::from(rig.has_sdk_from((0, 5))); 2]);
}
