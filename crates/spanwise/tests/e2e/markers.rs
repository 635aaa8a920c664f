//! ROCTx and NVTX, however they are reached.

use crate::harness::*;
use spanwise_trace::Kind;
use std::collections::HashMap;

const BOTH_APIS: [&[&str]; 2] = [&[], &["-DNVTX"]];

fn stand_in(scratch: &Scratch, soname: &str) -> String {
    scratch.compile(
        &program("stand_in_roctx.c"),
        soname,
        &["-shared", "-fPIC", &format!("-Wl,-soname,{soname}")],
    )
}

#[test]
fn ranges_nest_and_keep_true_time_s12() {
    let scratch = Scratch::new();
    for (api, clock) in
        BOTH_APIS.into_iter().zip(["--system-clock", "--"]).chain([(BOTH_APIS[0], "--")])
    {
        let recording =
            scratch.record(&["--no-sample", clock, &scratch.build_with("nested.c", api)]);
        recording.assert_clean();
        let (a, b) = (recording.span("A").event, recording.span("B").event);
        // The program's own readings of the clock, give or take the calibration.
        let (around, slack) = (numbers(&recording.stdout), 50_000);
        assert!(around[0] - slack <= a.start && a.end <= around[1] + slack, "{a:?} in {around:?}");
        assert!(
            a.start + 10_000_000 <= b.start + slack
                && b.duration() + slack >= 5_000_000
                && b.end <= a.end
        );
        assert_eq!(
            recording.column("ranges", "total_ns"),
            [("A", a.duration()), ("B", b.duration())].into()
        );
        let [slices] = recording
            .perfetto(&[], ["select name, depth, ts, dur from slice where dur > 0 order by ts"]);
        assert_eq!(
            slices,
            format!("A,0,{},{}\nB,1,{},{}", a.start, a.duration(), b.start, b.duration())
        );
    }
}

#[test]
fn ranges_cross_threads_s13() {
    let scratch = Scratch::new();
    for api in BOTH_APIS {
        let recording = scratch.record(&[&scratch.build_with("across_threads.c", api)]);
        recording.assert_clean();
        let events: HashMap<_, _> =
            recording.spans().into_iter().map(|span| (span.name, span.event)).collect();
        let mut total = 0;
        for number in 0..1000 {
            let [range, marks @ ..] = ["range", "starting", "started", "stopping", "stopped"]
                .map(|what| events[&format!("{what} {number}")]);
            assert!(
                [
                    marks[0].start,
                    range.start,
                    marks[1].start,
                    marks[2].start,
                    range.end,
                    marks[3].start
                ]
                .is_sorted()
            );
            total += range.duration();
        }
        let [slices] = recording
            .perfetto(&[], ["select count(*), sum(dur) from slice where category = 'range'"]);
        assert_eq!(slices, format!("1000,{total}"));
    }
}

#[test]
fn ctypes_reaches_both_library_names_by_path_and_by_name_s14() {
    let scratch = Scratch::new();
    let new = stand_in(&scratch, "librocprofiler-sdk-roctx.so.1");
    let by_path = scratch.record(&["python3", &program("handles.py"), &roctx(), &new]);
    let search = format!("LD_LIBRARY_PATH={}:{}", installed("roctx/lib"), scratch.path(""));
    let by_name = scratch.record(&[
        "env",
        &search,
        "python3",
        &program("handles.py"),
        "libroctx64.so.4",
        "librocprofiler-sdk-roctx.so.1",
    ]);
    for recording in [by_path, by_name] {
        recording.assert_counts(
            "ranges",
            &[("libroctx64.so.4", 1), ("librocprofiler-sdk-roctx.so.1", 1)],
        );
    }
}

#[test]
fn every_way_of_loading_works_even_in_a_gprof_program() {
    let scratch = Scratch::new();
    let plugin = scratch.build_with("plugin.c", &["-shared", "-fPIC", "-Wl,-z,relro,-z,now"]);
    for flags in [&[][..], &["-pg", "-rdynamic"]] {
        let recording = scratch.record(&[&scratch.build_with("loads.c", flags), &plugin, &roctx()]);
        recording.assert_clean();
        recording.assert_counts("ranges", &[("constructor", 4), ("plugin", 4)]);
        recording.assert_counts("marks", &[("by handle", 4)]);
    }
}

#[test]
fn julia_keeps_its_markers_and_its_subprocess_and_reaches_hip() {
    let scratch = Scratch::new();
    let (julia, hip) = (installed("julia/bin/julia"), installed("rig/hip/lib/libamdhip64.so"));
    let command = [
        &julia,
        "--startup-file=no",
        &program("markers.jl"),
        &roctx(),
        &hip,
        &scratch.build("nested.c"),
    ];
    let recording = scratch.record_under(&[&installed("rig/run")], &command);
    recording.assert_clean();
    recording.assert_counts(
        "ranges",
        &[("script", 1), ("step", 100), ("subprocess", 1), ("A", 1), ("B", 1)],
    );
    recording.assert_counts("marks", &[("done", 1), ("here", 1)]);
    recording.assert_counts("calls", &[("hipMalloc", 1)]);
    let (outer, inner) = (recording.span("subprocess"), recording.span("A"));
    assert!(
        outer.pid != inner.pid
            && outer.event.start < inner.event.start
            && inner.event.end < outer.event.end
    );
}

#[test]
fn roctx_names_threads_and_pauses_in_both_spellings() {
    let scratch = Scratch::new();
    let recording = scratch.record(&[
        "python3",
        &program("controls.py"),
        &stand_in(&scratch, "libroctracer64.so.4"),
    ]);
    recording.assert_clean();
    assert_eq!(crate::windows::ranges(&recording).matches('*').count(), 8);
    recording.assert_counts("ranges", &[("around", 4), ("paused", 4)]);
    recording
        .assert_counts("marks", &[("resumed", 2), ("capture paused", 2), ("capture resumed", 2)]);
    let [marks] = recording.perfetto(&[], ["select distinct thread.name, depth from slice join thread_track on track_id = thread_track.id join thread using (utid) where slice.name = 'resumed'"]);
    assert_eq!(marks, "chosen name,1");
}

#[test]
fn nvtx_has_domains_strings_payloads_and_names() {
    let scratch = Scratch::new();
    let recording = scratch.record(&[&scratch.build("nvtx_features.c")]);
    recording.assert_clean();
    let spans: Vec<_> = recording
        .spans()
        .iter()
        .map(|span| format!("{} | {} | {}", span.track_name, span.name, span.args))
        .collect();
    let expected = [
        "as a resource | worker | ",
        "main ☃ | wide é😀 | ",
        "main ☃ | registered | ",
        "Ranges | in a category | category=reads color=4278190335",
        "main ☃ | numbered category | category=7",
        "main ☃ | a\\u{d800} | ",
        "main ☃ | UNSIGNED_INT64 | payload=4611686018427387904",
        "main ☃ | INT64 | payload=-5000000000",
        "main ☃ | DOUBLE | payload=0.1",
        "main ☃ | UNSIGNED_INT32 | payload=4000000000",
        "main ☃ | INT32 | payload=-7",
        "main ☃ | FLOAT | payload=2.5",
    ];
    assert_eq!(spans, expected);
    assert!(recording.stderr.contains(" io: registered "));

    let (wide, registered) = (recording.span("wide é😀").event, recording.span("registered").event);
    assert!(wide.start < registered.start && wide.end < registered.end);
    let [crossing, arguments] = recording.perfetto(&[], [
        "select dur from slice where name glob 'wide*' or name = 'registered' order by ts",
        "select key, display_value from slice join args using (arg_set_id) where name in ('registered', 'INT64', 'FLOAT') and key glob 'debug.*' order by ts",
    ]);
    assert_eq!(numbers(&crossing), [wide.duration(), registered.duration()]);
    assert_eq!(arguments, "debug.domain,io\ndebug.payload,-5000000000\ndebug.payload,2.5");
}

#[test]
fn misuse_is_counted_and_never_fatal() {
    let scratch = Scratch::new();
    for api in BOTH_APIS {
        let recording = scratch.record(&[&scratch.build_with("misuse.c", api)]);
        assert_eq!(
            recording.column("ranges", "unfinished"),
            [("", 0), ("fine", 0), ("never stopped", 1), ("never popped", 1)].into()
        );
        ["nothing to pop: 2.", "matched no start: 1.", "last seen: 2."]
            .iter()
            .for_each(|words| recording.assert_warns(words));
    }
}

#[test]
fn markers_work_at_awkward_moments() {
    let scratch = Scratch::new();
    let recording = scratch.record(&[&scratch.build("awkward.c")]);
    let once =
        ["constructor", "destructor", "thread", "thread destructor", "child"].map(|name| (name, 1));
    recording.assert_counts("ranges", &[&once[..], &[("interrupted", 1_000_000)]].concat());
    // A mark from a handler that interrupted the agent itself cannot be written.
    let lost = recording.report()["lost_events"].as_u64().unwrap();
    assert_eq!(vec![recording.count("marks", "interrupt") + lost], numbers(&recording.stdout));
    assert_eq!(recording.span("thread").track_name, "renamed");
}

#[test]
fn what_follows_a_jump_out_of_a_marker_is_counted_as_lost() {
    let scratch = Scratch::new();
    let program = scratch.build("jumps_out.c");
    // Only there are functions traced.
    let traced = cfg!(target_arch = "x86_64");
    let choice: &[_] = if traced { &["--functions", "^later$", "--no-throttle"] } else { &[] };
    let recording = scratch.record(&[choice, &[&program]].concat());
    recording.assert_counts("ranges", &[("before", 10), ("other thread", 10)]);
    let lost = recording.report()["lost_events"].as_u64().unwrap();
    // The thread's last name is lost too.
    assert_eq!(lost, 100 + 1 + if traced { 20_000 } else { 0 });
    let warning = format!("in a signal handler, or after a jump out of one: {lost}.");
    assert!(recording.warnings().contains(&warning), "{}", recording.warnings());
}

#[test]
fn any_bytes_in_a_name_survive_or_are_escaped() {
    let scratch = Scratch::new();
    let recording = scratch.record(&[&scratch.build("odd_names.c")]);
    let (trace, spans) = (recording.open(), recording.spans());
    assert!(trace.files[0].catalog.name(spans[0].event.name).iter().copied().eq(1..=255));

    let every_byte: String = (1..=255u8)
        .map(|byte| if byte < 128 { char::from(byte).into() } else { format!("\\x{byte:02x}") })
        .collect();
    recording.assert_counts(
        "ranges",
        &[(&every_byte, 1), ("\u{1b}[2J\u{9b}\u{202e}\n\"=1+1", 2), (&"x".repeat(100_000), 3)],
    );
    let marks =
        spans.iter().filter(|span| span.event.kind == Kind::Mark).map(|span| span.name.clone());
    assert!(marks.eq((0..40_000).map(|index| format!("name {}", index % 20_000))));

    let (report, json) =
        (recording.spanwise(&["report"]), recording.spanwise(&["report", "--json"]));
    for output in [&recording.stderr, &report, &json] {
        assert!(
            !output
                .contains(|character: char| character != '\n' && !(' '..='~').contains(&character)),
            "{output}"
        );
    }
    assert!(report.contains(r#" \x1b[2J\u{9b}\u{202e}\n"=1+1 "#), "{report}");
    let [names] = recording.perfetto(&[], ["select length(name), count(*) from slice where category = 'range' group by name order by 2"]);
    assert_eq!(names, format!("{},1\n12,2\n100000,3", every_byte.len()));
}

#[test]
fn sanitizers_just_work() {
    let scratch = Scratch::new();
    for sanitizer in ["address", "thread", "leak", "undefined"] {
        let flag = format!("-fsanitize={sanitizer}");
        // GCC 12's runtimes can clash with the address randomisation of newer kernels.
        let record = |command: &[&str]| scratch.record_under(&["setarch", "-R"], command);
        let recording = record(&[&scratch.build_with("flood.c", &[&flag, "-DNVTX"]), "1", "1000"]);
        recording.assert_counts("ranges", &[("outer", 1000), ("inner", 1000)]);
        let recording = record(&[&scratch.build_with("nvtx_features.c", &[&flag])]);
        assert!(
            !recording.stderr.contains("Sanitizer") && recording.count("ranges", "registered") == 1,
            "{}",
            recording.stderr
        );
        assert_eq!(record(&[&scratch.build_with("nested.c", &[&flag])]).count("ranges", "A"), 1);
    }
}

#[test]
fn the_bundled_example_runs() {
    let recording = Scratch::new().record(&["python3", &source("examples/pipeline.py")]);
    assert_eq!(recording.stdout, "40 batches\n");
    assert!(
        recording.stderr.lines().any(|line| line.split_whitespace().take(2).eq(["batch", "40"])),
        "{}",
        recording.stderr
    );
}
