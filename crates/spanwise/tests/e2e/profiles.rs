//! What `report` and `export` make of CPU samples, on a trace whose every stack is known.

use crate::harness::*;
use serde_json::{Value as Json, json};
use spanwise_trace::{Flags, Kind, TrackKind};

const ODD: &str = "a;b<c>&\x1b";

fn recording(scratch: &Scratch) -> Recording {
    let (mut trace, mut time) = (Synthetic::new(0, 5000), 0);
    let thread = trace.track(TrackKind::Cpu { tid: 8 }, "worker");
    let (main, step, again) = ("main app.c 1", "step /src/train.py 8", "again app.c 4");
    let samples: [(&[&str], _); 4] = [
        (&[main, step, "work app.c 2 + _Z4leafv app.c 3"], 60),
        (&[main, again, again], 25),
        (&[main, step], 10),
        (&[main, &format!("{ODD} app.c 5")], 5),
    ];
    for (frames, count) in samples {
        let (stack, flags) = (
            trace.stack(frames),
            if frames.contains(&step) { Flags::APPROXIMATE } else { Flags::empty() },
        );
        for _ in 0..count {
            let sample = trace.add(thread, Kind::Sample, "", time, 0);
            (sample.value, sample.flags, time) = (stack, flags, time + 5000);
        }
    }
    trace.add(thread, Kind::Blocked, "blocked", time, 300_000).value =
        trace.stack(&[main, "load app.c 12", "read libc.c 1"]);
    trace.write(scratch, "known")
}

fn rows(list: &Json, fields: [&str; 2]) -> String {
    let row = |row: &Json| {
        let indent = ".".repeat(row["depth"].as_u64().unwrap_or(0) as usize);
        format!(
            "{indent}{} {} {}",
            row["name"].as_str().unwrap().replace(ODD, "odd"),
            row[fields[0]],
            row[fields[1]]
        )
    };
    list.as_array().unwrap().iter().map(row).collect::<Vec<_>>().join(", ")
}

fn export(scratch: &Scratch, format: &str) -> String {
    let path = scratch.path(format);
    recording(scratch).spanwise(&["export", "--format", format, "-o", &path]);
    path
}

#[test]
fn hot_functions_count_recursion_once_and_waits_go_to_their_callers() {
    let scratch = Scratch::new();
    let recording = recording(&scratch);
    let (report, counts) = (recording.report(), ["self", "total"]);
    assert_eq!(
        rows(&report["samples"], counts),
        "leaf() 60 60, again 25 25, step 10 70, odd 5 5, main 0 100, work 0 60"
    );
    assert_eq!(rows(&report["python_samples"], counts), "step 70 70");
    assert_eq!(
        rows(&report["blocked"], ["self_ns", "total_ns"]),
        "load 300000000 300000000, main 0 300000000"
    );
    assert_eq!(
        [&report["sample_count"], &report["sampled_ns"], &report["approximate_samples"]],
        [100, 500_000_000, 70]
    );
    assert_eq!(
        rows(&recording.report_with(&["--from", "425ms"])["samples"], counts),
        "step 10 10, odd 5 5, main 0 15"
    );
    let text = recording.spanwise(&["report"]);
    assert!(
        text.contains("Python (approximate)") && text.contains("Blocked") && !text.contains('\x1b'),
        "{text}"
    );
}

#[test]
fn trees_run_from_callers_and_from_hot_functions() {
    let scratch = Scratch::new();
    let recording = recording(&scratch);
    let tree =
        |direction| rows(&recording.report_with(&["--tree", direction])["tree"], ["self", "total"]);
    assert_eq!(
        tree("top-down"),
        "main 0 100, .step 10 70, ..work 0 60, ...leaf() 60 60, .again 0 25, ..again 25 25, .odd 5 5"
    );
    assert!(tree("bottom-up").starts_with(
        "leaf() 60 60, .work 0 60, ..step 0 60, ...main 0 60, again 25 25, .again 0 25,"
    ));
    assert!(
        recording
            .spanwise(&["report", "--tree", "top-down"])
            .contains("\n   70%    10%   step\n   60%           work\n")
    );
}

#[test]
fn folded_stacks_and_the_flame_graph_keep_names_as_text() {
    let scratch = Scratch::new();
    let folded = std::fs::read_to_string(export(&scratch, "folded")).unwrap();
    let expected = [
        "main;step (train.py) 10",
        "main;step (train.py);work;leaf() 60",
        "main;again;again 25",
        "main;a:b<c>&\\x1b 5",
    ];
    assert_eq!(folded.lines().collect::<Vec<_>>(), expected);
    let script = "import sys, xml.etree.ElementTree as E
for box in E.parse(sys.argv[1]).findall('{*}g'): print(box[1].get('x'), box[1].get('width'), box[0].text)";
    let boxes =
        succeed(&mut scratch.command(&["python3", "-c", script, &export(&scratch, "flamegraph")]));
    assert_eq!(boxes.lines().count(), 7);
    assert!(boxes.ends_with("70.0000% 25.0000% again: 25 samples, 25.0%\n95.0000% 5.0000% a;b<c>&\\x1b: 5 samples, 5.0%\n"), "{boxes}");
}

#[test]
fn gos_pprof_reads_samples_lines_and_blocked_time() {
    let scratch = Scratch::new();
    let path = export(&scratch, "pprof");
    let pprof = |options: &[&str]| {
        let table = succeed(
            &mut scratch
                .command(&[&[&*installed("pprof"), "-symbolize=none"], options, &[&path]].concat()),
        );
        table.split_whitespace().collect::<Vec<_>>().join(" ")
    };
    for (options, expected) in [
        (
            &["-top"][..],
            "300ms 60.00% 60.00% 300ms 60.00% leaf() (inline) 125ms 25.00% 85.00% 125ms 25.00% again",
        ),
        (
            &["-top", "-lines", "-sample_index=samples"],
            "10 10.00% 95.00% 70 70.00% step /src/train.py:8",
        ),
        (&["-top", "-sample_index=blocked"], "300ms 100% 100% 300ms 100% read"),
        (&["-tags"], "worker"),
    ] {
        assert!(pprof(options).contains(expected), "{}", pprof(options));
    }
}

#[test]
fn the_firefox_profile_has_each_sample_on_its_stack() {
    let scratch = Scratch::new();
    let profile: Json = serde_json::from_str(&succeed(&mut scratch.command(&[
        "sh",
        "-c",
        &format!("gunzip <{}", export(&scratch, "firefox")),
    ])))
    .unwrap();
    let thread = &profile["threads"][0];
    let at = |table: &str, column: &str, row: &Json| {
        &thread[table][column][row.as_u64().unwrap() as usize]
    };
    let stacks = std::iter::successors(Some(&thread["samples"]["stack"][0]), |stack| {
        Some(at("stackTable", "prefix", stack)).filter(|prefix| !prefix.is_null())
    });
    let name = |stack| {
        &thread["stringArray"][at(
            "funcTable",
            "name",
            at("frameTable", "func", at("stackTable", "frame", stack)),
        )
        .as_u64()
        .unwrap() as usize]
    };
    assert_eq!(stacks.map(name).collect::<Vec<_>>(), ["leaf()", "work", "step (train.py)", "main"]);
    assert_eq!(
        [&thread["name"], &thread["samples"]["length"], &thread["markers"]["length"]],
        [&json!("worker"), &json!(100), &json!(1)]
    );
}

#[test]
fn perfetto_has_the_samples_and_the_blocked_time() {
    let scratch = Scratch::new();
    let [samples, blocked] = recording(&scratch).perfetto(&[], [
        "select frame.name, depth, thread.name, tid, count(*) n from perf_sample join thread using (utid)
         join stack_profile_callsite site on callsite_id = site.id join stack_profile_frame frame on frame_id = frame.id group by 1 order by n desc limit 3",
        "select slice.name, dur, track.name, extract_arg(arg_set_id, 'debug.backtrace') like 'read (%load (app.c:12)%' from slice join track on track_id = track.id",
    ]);
    assert_eq!(samples, "leaf(),3,worker,8,60\nagain,2,worker,8,25\nstep,1,worker,8,10");
    assert_eq!(blocked, "blocked,300000000,worker 8 off CPU,1");
}

#[test]
fn a_window_without_samples_is_refused_and_leaves_no_file() {
    let scratch = Scratch::new();
    let trace = recording(&scratch).trace.display().to_string();
    for format in ["folded", "flamegraph", "pprof"] {
        let output = scratch
            .spanwise(&["export", &trace, "--format", format, "--from", "2s", "-o", "out"])
            .output()
            .unwrap();
        assert!(!output.status.success() && text(&output.stderr).contains("there are none"));
        assert!(!std::fs::exists(scratch.path("out")).unwrap());
    }
}
