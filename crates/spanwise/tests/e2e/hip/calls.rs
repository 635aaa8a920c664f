//! Which calls are recorded, and with what: `--domains`, `--args` and `--backtrace`.

use super::rig::*;
use crate::harness::*;
use std::path::Path;

by_both_routes!(
    all_calls_adds_the_queries_but_not_the_agents_own,
    operations_are_chosen_by_name_and_pattern,
    kernels_keep_their_streams_when_no_call_is_recorded,
    arguments_are_recorded_on_request,
    backtraces_reach_main_a_thread_and_a_coroutine,
);

fn all_calls_adds_the_queries_but_not_the_agents_own(rig: &Rig) {
    let recording = rig.example(&["--all-calls"], 1);
    let counts = ["hipGetDeviceCount", "hipSetDevice", "hipRuntimeGetVersion"]
        .map(|name| recording.count("calls", name));
    assert_eq!(counts, [1, 2, 0]);
}

fn operations_are_chosen_by_name_and_pattern(rig: &Rig) {
    let domains = "-hip,hipStream*,-*Destroy,hipGetLastError,-copies,-memory";
    let recording = rig.record(&["--domains", domains, &rig.path("chevrons")]);
    let calls = [("hipStreamCreate", 2), ("hipStreamSynchronize", 2), ("hipGetLastError", 1)];
    recording.assert_counts("calls", &calls);
    recording.assert_counts("copies", &[]);
    recording.assert_counts("allocations", &[]);
    assert_eq!(recording.column("kernels", "count").values().sum::<u64>(), 10);
}

fn kernels_keep_their_streams_when_no_call_is_recorded(rig: &Rig) {
    let recording =
        rig.record(&["--no-sample", "--domains", "-all,kernels", &rig.path("chevrons")]);
    let tracks =
        "select track.name, count(*) from slice join track on track_id = track.id group by 1";
    assert_eq!(recording.perfetto(&[], [tracks]), ["GPU 0 stream 1,5\nGPU 0 stream 2,5"]);
}

fn arguments_are_recorded_on_request(rig: &Rig) {
    let recording = rig.record(&["--args", &rig.path("chevrons")]);
    let (allocation, copy) =
        (&named(&recording, "hipMalloc")[0], &named(&recording, "hipMemcpy")[0]);
    let launch = &named(&recording, "hipLaunchKernel")[5];
    // The SDK gives the names of HIP's header.
    let [size, destination, bytes, shared] = match rig.sdk {
        Some(_) => ["size", "dst", "sizeBytes", "sharedMemBytes"],
        None => ["bytes", "destination", "bytes", "shared_bytes"],
    };
    assert_eq!([allocation.arg(size), copy.arg(bytes)], ["4194304"; 2]);
    assert_eq!(allocation.arg("address"), copy.arg(destination));
    assert_eq!(launch.arg(shared), "1024");
    assert_eq!(launch.arg("stream"), named(&recording, "hipStreamSynchronize")[1].arg("stream"));
    match rig.sdk {
        Some(_) => assert!(launch.args.contains("numBlocks={z=2, y=4, x=8}"), "{launch:?}"),
        None => assert_eq!([launch.arg("grid"), launch.arg("block")], ["8x4x2", "16x8x1"]),
    }
    let sizes = format!(
        "select extract_arg(arg_set_id, 'debug.{bytes}') from slice where name = 'hipMemcpy'"
    );
    assert_eq!(recording.perfetto(&[], [&sizes]), ["4194304\n2097152\n2097152"]);
}

fn backtraces_reach_main_a_thread_and_a_coroutine(rig: &Rig) {
    let (program, names) = (rig.build("hip_stacks.c"), ["on_main", "on_thread", "on_coroutine"]);
    let recording = rig.record_until(&[], &["--backtrace", "hipMal*"], &program, &names);
    let own_frames = |row: &serde_json::Value| {
        let frames = row["frames"].as_array().unwrap().iter();
        let own = frames.filter(|frame| frame["file"].to_string().contains("hip_stacks.c"));
        let place = |frame: &serde_json::Value| {
            format!("{}:{}", frame["function"].as_str().unwrap(), frame["line"])
        };
        own.map(place).collect::<Vec<_>>().join(" ")
    };
    let backtraces = recording.report()["backtraces"].as_array().unwrap();
    let mut stacks: Vec<_> = backtraces.iter().map(own_frames).collect();
    stacks.sort();
    assert_eq!(
        stacks,
        [
            "allocate:11 on_coroutine:16",
            "allocate:11 on_main:14 main:19",
            "allocate:11 on_thread:15"
        ]
    );
    // A wait inside the call has those frames too.
    let exported = "select count(*) from slice join args using (arg_set_id)
        where name = 'hipMalloc' and string_value glob '*allocate*hip_stacks.c:11*'";
    assert_eq!(recording.perfetto(&[], [exported]), ["3"]);
}

#[test]
fn an_unknown_name_is_refused_before_the_program_starts() {
    let scratch = Scratch::new();
    let cases = [
        ("--domains", "hsa-cor", "hsa-core"),
        ("--domains", "kernels,-hipMemcopy", "hipMemcpy"),
        ("--backtrace", "hipMaloc", "hipMalloc"),
    ];
    for (option, value, nearest) in cases {
        let refusal = scratch.try_record(&[], &[option, value, "touch", "started"]);
        assert!(!refusal.status.success());
        assert!(refusal.stderr.contains(&format!("nearest are {nearest},")), "{}", refusal.stderr);
        assert!(!Path::new(&scratch.path("started")).exists() && !refusal.trace.exists());
    }
}

#[test]
fn a_domain_that_needs_the_sdk_gives_one_warning_without_it() {
    let rig = Rig::new();
    let twice = format!("{0} && {0}", rig.path("chevrons"));
    let recording = rig.record_with(&[], &["--domains", "hsa-core", "sh", "-c", &twice]);
    assert_eq!(
        recording.warnings(),
        "The domain hsa-core is not recorded: it needs rocprofiler-sdk, which this runtime does not use.\n"
    );
    assert_eq!(recording.count("kernels", "scale(float*, float)"), 10);
}
