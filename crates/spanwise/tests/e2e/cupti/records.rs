//! Activity records, and finding the library.

use super::{Cupti, RELEASES};
use crate::harness::*;
use spanwise_trace::{Flags, Kind, LinkKind, TrackKind};

const MILLISECOND: u64 = 1_000_000;

#[test]
fn every_field_is_read_from_where_each_releases_headers_put_it() {
    for release in RELEASES {
        let scratch = Scratch::new();
        let cupti = Cupti::new(&scratch, release);
        let recording = cupti.replay(&cupti.layouts());
        let spans = recording.spans();
        let describe = |span: &Span| {
            let (TrackKind::Thread { tid: place } | TrackKind::Queue { number: place, .. }) =
                span.track.kind
            else {
                panic!("{span:?}")
            };
            let (event, links) = (
                span.event,
                span.links
                    .iter()
                    .map(|(kind, name, _)| format!(" {kind:?}:{name}"))
                    .collect::<String>(),
            );
            let (start, length) = (
                (event.start - spans[0].event.start) / MILLISECOND + 1,
                event.duration() / MILLISECOND,
            );
            format!(
                "{start}+{length} on {place} #{} {} {} [{}]{links}",
                event.correlation, span.name, event.value, span.args
            )
        };
        let described: Vec<_> = spans
            .iter()
            .filter(|span| span.event.kind == Kind::Call || span.event.kind.is_gpu_work())
            .map(describe)
            .collect();
        let expected = [
            "1+1 on 77 #101 cudaLaunchKernel 0 []",
            "10+10 on 7 #101 _Z5firstv 0 [grid=1x2x3 block=4x5x6 registers=40 shared_bytes=128 graph=0 graph_node=901] Launch:cudaLaunchKernel",
            "18+1 on 77 #102 cuLaunchKernel 0 []",
            "18+7 on 7 #102 second 0 [grid=0x0x0 block=0x0x0 registers=0 shared_bytes=0] Launch:cuLaunchKernel",
            "30+1 on 8 #106 device to host 1001 [pageable=true graph=0 graph_node=902] Wait:second",
            "32+2 on 8 #107 peer to peer 1002 [graph=0 graph_node=903]",
            "35+3 on 8 #108 fill 1003 [graph=0 graph_node=904]",
        ];
        assert_eq!(described, expected, "CUPTI {release}");
        assert_eq!(
            recording.column("allocations", "bytes"),
            [
                ("allocate device memory", 520),
                ("allocate pinned memory", 70),
                ("free device memory", 500)
            ]
            .into()
        );
        let trace = recording.open();
        let devices: Vec<_> = trace.files[0]
            .catalog
            .devices
            .values()
            .map(|gpu| (gpu.name.as_str(), gpu.uuid.as_str(), gpu.index, gpu.partition))
            .collect();
        assert_eq!(
            devices,
            [("Simulated H100", "30313233343536373839616263646566", 3, 2 << 16 | 5)]
        );
        assert!(
            recording.report()["sources"][0]
                .as_str()
                .unwrap()
                .starts_with(&format!("CUPTI {}", &release[..2]))
        );
    }
}

#[test]
fn overlap_counts_once_and_early_or_untimed_work_is_reported_s24_s28() {
    let scratch = Scratch::new();
    let cupti = Cupti::new(&scratch, "13.0");
    let recording = cupti.replay(&cupti.layouts());
    // Kernels at 10-20 and 18-25, and 6 ms of copies.
    assert_eq!(recording.report()["gpus"][0]["busy_ns"], (15 + 6) * MILLISECOND);
    assert_eq!(recording.span("second").event.flags, Flags::CORRECTED);
    recording.assert_warns("moved to it: 1.");
    recording.assert_warns("unfinished at exit: 1.");
    let [kernels, arrows] = recording.perfetto(&[], [
        "select slice.name, dur, track.name, extract_arg(arg_set_id, 'debug.grid') from slice join track on track_id = track.id where category = 'kernel' order by ts",
        "select a.name, b.name from flow join slice a on slice_out = a.id join slice b on slice_in = b.id order by b.ts",
    ]);
    assert_eq!(
        kernels,
        "first(),10000000,GPU 3 stream 7,\"1, 2, 3\"\nsecond,7000000,GPU 3 stream 7,\"0, 0, 0\""
    );
    assert_eq!(arrows, "cudaLaunchKernel,first()\ncuLaunchKernel,second\nsecond,device to host");
}

#[test]
fn an_h100_capture_of_mixed_cu_decodes() {
    let scratch = Scratch::new();
    let cupti = Cupti::new(&scratch, "13.0");
    let recording = cupti.replay(&cupti.captured("mixed"));
    recording.assert_counts(
        "kernels",
        &[
            ("void scale<float>(float*, float)", 1),
            ("produce()", 3),
            ("consume()", 3),
            ("in_graph()", 15),
        ],
    );
    let sizes = [
        ("host to device", 1 << 20),
        ("fill", 1 << 19),
        ("device to device", 5 << 18),
        ("device to host", 1 << 17),
    ];
    assert_eq!(recording.column("copies", "bytes"), sizes.into());
    assert_eq!(recording.count("waits", "stream waits for event"), 3);
    assert!(recording.column("allocations", "bytes")["allocate device memory"] >= 2 << 20);
    assert_eq!(recording.report()["gpus"][0]["name"], "NVIDIA H100 80GB HBM3");
    assert!(
        recording.span("_Z5scaleIfEvPT_S0_").args.starts_with("grid=4x3x2 block=32x2x1 registers=")
    );

    let spans = recording.spans();
    let named = |name: &'static str| spans.iter().filter(move |span| span.name == name);
    for (produce, consume) in named("_Z7producev").zip(named("_Z7consumev")) {
        assert_eq!(
            consume.links[1..],
            [(LinkKind::Wait, produce.name.clone(), produce.event.start)]
        );
    }
    assert!(
        named("_Z8in_graphv")
            .all(|kernel| kernel.links[0].1 == "cudaGraphLaunch"
                && kernel.args.contains("graph_node"))
    );
}

#[test]
fn an_h100_capture_of_pytorch_decodes_and_exports_cleanly() {
    let scratch = Scratch::new();
    let cupti = Cupti::new(&scratch, "13.0");
    let library = cupti.simulated("simulated.so");
    let recording =
        cupti.replay_with(&cupti.captured("training"), &[], &["--cupti", &library], &["exit"]);
    let kernels = recording.column("kernels", "count");
    // As the capturing tool counted them.
    assert_eq!(kernels.values().sum::<u64>(), 996);
    assert!(kernels.keys().all(|name| !name.starts_with("_Z")), "{kernels:?}");
    let report = recording.spanwise(&["report", "--top", "100"]);
    assert!(
        report.contains(" vectorized_elementwise_kernel<CUDAFunctor_add> ")
            && report.lines().all(|line| line.len() <= 80),
        "{report}"
    );
    let launched =
        "select count(*) from flow join slice on slice_in = slice.id where category = 'kernel'";
    assert_eq!(recording.perfetto(&[], [launched]), ["996"]);
}

#[test]
fn buffers_are_flushed_once_however_the_process_leaves_and_drops_are_counted() {
    let scratch = Scratch::new();
    let cupti = Cupti::new(&scratch, "13.0");
    let (capture, library) = (cupti.layouts(), cupti.simulated("simulated.so"));
    for way in ["_exit", "exec", "fork"] {
        let recording =
            cupti.replay_with(&capture, &["CUPTI_DROPPED=5"], &["--cupti", &library], &[way]);
        recording.assert_counts("kernels", &[("first()", 1), ("second", 1)]);
        assert_eq!(recording.report()["lost_events"], 5 + 1);
    }
}

#[test]
fn the_programs_own_cupti_comes_before_the_systems_s30() {
    let scratch = Scratch::new();
    let cupti = Cupti::new(&scratch, "12.9");
    let capture = cupti.layouts();
    let [system, wheel, loaded] = [
        "system/libcupti.so.12",
        "site-packages/nvidia/cuda_cupti/lib/libcupti.so.12",
        "own/libcupti-1a2b.so.12",
    ]
    .map(|path| cupti.simulated(path));
    let [runtime, extension] = [
        "site-packages/nvidia/cuda_runtime/lib/libcudart.so.12",
        "site-packages/package/static.so",
    ]
    .map(|path| scratch.compile("/dev/null", path, &["-shared"]));
    let search = format!("LD_LIBRARY_PATH={}", scratch.path("system"));
    for (libraries, expected) in [
        (&[][..], &system),
        (&[&*runtime], &wheel),
        (&[&*extension], &wheel),
        (&[&*runtime, &*loaded], &loaded),
    ] {
        let recording =
            cupti.replay_with(&capture, &[&search], &[], &[&["exit"], libraries].concat());
        assert_eq!(
            recording.stdout.lines().filter(|path| *path != cupti.real).collect::<Vec<_>>(),
            [expected]
        );
        assert_eq!(recording.count("kernels", "second"), 1);
    }
}

#[test]
fn without_a_working_cupti_the_program_runs_and_is_told_why() {
    let scratch = Scratch::new();
    for release in ["12.0", "12.9", "13.0"] {
        // The real library has every function that the agent needs, but here no driver.
        let cupti = Cupti::new(&scratch, release);
        scratch
            .record(&["--cupti", &cupti.real, &cupti.driver, "exit"])
            .assert_warns("answered CUPTI_ERROR_");
        scratch
            .record(&["--cupti", &roctx(), &cupti.driver, "exit"])
            .assert_warns("it lacks cuptiGetVersion");
    }
    let newest = Cupti::new(&scratch, "13.5");
    let library = format!("{}/lib/libcupti.so.13", newest.wheel);
    scratch
        .record(&["--cupti", &library, &newest.driver, "exit"])
        .assert_warns("does not work with this driver");
}
