//! AMD's real HIP runtime, on the simulated GPUs of tests/amd-rig.

use crate::harness::*;
use spanwise_trace::{Kind, LinkKind, TrackKind};
use std::fs;

fn on_rig(scratch: &Scratch, arguments: &[&str]) -> Recording {
    scratch.record_under(&[&installed("rig/run")], arguments)
}

fn example(scratch: &Scratch, options: &[&str], launches: u32) -> Recording {
    on_rig(
        scratch,
        &[
            options,
            &[&installed("rig/app"), &installed("rig/kernels.hsaco"), &launches.to_string()],
        ]
        .concat(),
    )
}

/// Each piece of work with the name of the call that launched it, which must have begun before.
fn launches(recording: &Recording) -> Vec<(String, String)> {
    let work = recording.spans().into_iter().filter(|span| span.event.kind.is_gpu_work());
    let launched_by = |span: Span| match &span.links[..] {
        [(LinkKind::Launch, call, start)] if *start <= span.event.start => {
            (span.name, call.clone())
        }
        _ => panic!("{span:?}"),
    };
    work.map(launched_by).collect()
}

#[test]
fn the_example_has_every_kernel_copy_and_call() {
    let scratch = Scratch::new();
    let recording = example(&scratch, &[], 1000);
    recording.assert_clean();
    recording.assert_counts("kernels", &[("saxpy", 2000)]);
    assert_eq!(
        recording.column("copies", "bytes"),
        [("host to device", 8 << 20), ("device to host", 8 << 20)].into()
    );
    // The third hipFree is in a global destructor.
    let calls = [
        ("hipModuleLaunchKernel", 2000),
        ("hipMemcpy", 4),
        ("hipMalloc", 3),
        ("hipFree", 3),
        ("hipModuleLoad", 2),
        ("hipStreamSynchronize", 2),
    ];
    recording.assert_counts("calls", &calls);

    let report = recording.report();
    assert_eq!(report["sources"], serde_json::json!(["HIP 6.3 tracer hook"]));
    let gpus = report["gpus"].as_array().unwrap();
    assert_eq!(
        gpus.iter().map(|gpu| format!("{} {}", gpu["index"], gpu["name"])).collect::<Vec<_>>(),
        ["0 \"AMD gfx90a\"", "1 \"AMD gfx90a\""]
    );
    let nanos = |row: &serde_json::Value, field: &str| row[field].as_u64().unwrap();
    let work: u64 = ["kernels", "copies"]
        .iter()
        .flat_map(|list| recording.column(list, "total_ns").into_values())
        .sum();
    assert_eq!(gpus.iter().map(|gpu| nanos(gpu, "busy_ns")).sum::<u64>(), work);
    assert!(
        gpus.iter()
            .all(|gpu| nanos(gpu, "busy_ns") + nanos(gpu, "idle_ns") == nanos(report, "wall_ns"))
    );

    let [kernels, arrows] = recording.perfetto(&[], [
        "select substr(track.name, 1, 12), count(*) from slice join track on track_id = track.id where category = 'kernel' group by 1",
        "select call.name, work.name, count(*) from flow join slice call on slice_out = call.id join slice work on slice_in = work.id group by 1, 2",
    ]);
    assert_eq!(kernels, "GPU 0 stream,1000\nGPU 1 stream,1000");
    assert_eq!(
        arrows,
        "hipMemcpy,device to host,2\nhipMemcpy,host to device,2\nhipModuleLaunchKernel,saxpy,2000"
    );
}

#[test]
fn the_closing_summary_is_the_reports_and_fits_80_columns() {
    let scratch = Scratch::new();
    let recording = example(&scratch, &[], 10);
    let tables = |text: &str| {
        let ends = ["\nBlocked ", "\nCounters ", "\nFor "].map(|title| text.find(title));
        text[..ends.into_iter().flatten().min().unwrap()].trim_start().to_owned()
    };
    let summary = tables(&recording.stderr);
    assert_eq!(summary, tables(&recording.spanwise(&["report", "--top", "5"])));
    assert!(summary.lines().all(|line| line.len() <= 80), "{summary}");
    for words in ["wall time", "GPU 1  AMD gfx90a", "busy", " saxpy ", "B/s", "spanwise export"] {
        assert!(recording.stderr.contains(words), "{words} in {}", recording.stderr);
    }
}

#[test]
fn all_calls_adds_the_queries() {
    let scratch = Scratch::new();
    let recording = example(&scratch, &["--all-calls"], 1);
    let counts = ["hipGetDeviceCount", "hipSetDevice", "hipRuntimeGetVersion"]
        .map(|name| recording.count("calls", name));
    assert_eq!(counts, [1, 2, 0]);
}

#[test]
fn fills_copies_and_graphs_are_tied_to_their_calls() {
    let scratch = Scratch::new();
    let (include, library) =
        (format!("-I{}", installed("rig/usr/include")), installed("rig/hip/lib/libamdhip64.so"));
    let linking = format!("-Wl,--allow-shlib-undefined,-rpath,{}", installed("rig/hip/lib"));
    let program = scratch.compile(
        &program("hip_work.cpp"),
        "work",
        &["-w", "-D__HIP_PLATFORM_AMD__", &include, &library, &linking],
    );
    let recording = on_rig(&scratch, &[&program, &installed("rig/kernels.hsaco")]);
    recording.assert_clean();
    let sizes = [
        ("fill", 4 << 20),
        ("device to device", 2 << 20),
        ("host to device", 1 << 20),
        ("device to host", 1 << 19),
    ];
    assert_eq!(recording.column("copies", "bytes"), sizes.into());
    let calls: Vec<_> = launches(&recording).into_iter().map(|(_, call)| call).collect();
    assert_eq!(
        calls,
        [
            &["hipMemsetAsync", "hipMemcpyAsync", "hipMemcpyAsync", "hipMemcpyDtoHAsync"][..],
            &["hipGraphLaunch"; 15]
        ]
        .concat()
    );
    let fan_out = "select count(*) from flow join slice on slice_out = slice.id where name = 'hipGraphLaunch' group by slice_out";
    assert_eq!(recording.perfetto(&[], [fan_out]), ["3\n3\n3\n3\n3"]);
}

#[test]
fn a_quick_exit_loses_nothing_s7() {
    let scratch = Scratch::new();
    (0..20).for_each(|_| example(&scratch, &[], 200).assert_counts("kernels", &[("saxpy", 400)]));
}

#[test]
fn no_kernel_starts_before_its_launch_s24() {
    let scratch = Scratch::new();
    let launches = launches(&example(&scratch, &[], 50_000));
    assert_eq!(
        launches
            .iter()
            .filter(|(work, call)| work == "saxpy" && call == "hipModuleLaunchKernel")
            .count(),
        100_000
    );
}

#[test]
fn forked_and_spawned_workers_use_their_own_private_hip_once_s10_s30() {
    let scratch = Scratch::new();
    // As in a wheel: a copy of HIP, while another is on the search path.
    let bundled = scratch.path("libamdhip64.so");
    fs::copy(installed("rig/hip/lib/libamdhip64.so"), &bundled).unwrap();
    let python = format!(
        "python3 {} {bundled} {}",
        program("hip_workers.py"),
        installed("rig/kernels.hsaco")
    );
    let script = format!("LD_LIBRARY_PATH={} exec {python}", installed("rig/hip/lib"));
    let recording = on_rig(&scratch, &["sh", "-c", &script]);
    recording.assert_counts("kernels", &[("saxpy", 200)]);
    assert_eq!(
        (recording.report()["gpus"].as_array().unwrap().len(), recording.stdout.lines().count()),
        (1, 2)
    );
    let spans = recording.spans();
    for (pid, copies) in recording.stdout.lines().map(|line| line.split_once(' ').unwrap()) {
        let is_its_kernel = |span: &&Span| {
            span.event.kind == Kind::Kernel
                && span.pid.to_string() == pid
                && matches!(span.track.kind, TrackKind::Queue { .. })
        };
        assert_eq!((spans.iter().filter(is_its_kernel).count(), copies), (100, bundled.as_str()));
    }
}
