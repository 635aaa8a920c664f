//! What comes by callback, and sharing CUPTI with another tool.

use super::{Cupti, RELEASES};
use crate::harness::*;
use spanwise_trace::{Flags, Kind, LinkKind};
use std::fmt::Write;

#[test]
fn calls_waits_and_captures_come_through_each_releases_structures() {
    for release in RELEASES {
        let scratch = Scratch::new();
        let recording = Cupti::new(&scratch, release).play("calls.c", &[]);
        let calls = [
            ("cudaMalloc", 1),
            ("cudaLaunchKernel", 1),
            ("cuLaunchKernel", 1),
            ("cudaEventRecord", 2),
            ("cudaStreamWaitEvent", 2),
            ("cudaStreamSynchronize", 2),
            ("cudaDeviceSynchronize", 1),
        ];
        recording.assert_counts("calls", &calls);
        assert_eq!(recording.span("cudaDeviceSynchronize").event.flags, Flags::UNFINISHED);
        let first = recording.span("_Z5firstv");
        assert_eq!(
            (first.arg("captured_in"), first.links[0].1.as_str()),
            ("layer", "cudaLaunchKernel")
        );
        // The wait inside the capture is no wait.
        let spans = recording.spans();
        let waits = spans
            .iter()
            .filter(|span| span.event.kind == Kind::Sync)
            .map(|span| format!("{} {}", span.name, span.args));
        assert_eq!(
            waits.collect::<Vec<_>>(),
            [
                "stream waits for event stream=8",
                "wait for stream stream=40",
                "wait for stream stream=41"
            ]
        );
        let signals = spans.iter().filter(|span| span.event.kind == Kind::Signal);
        assert_eq!(signals.map(|span| span.event.correlation).collect::<Vec<_>>(), [104]);
        assert!(spans.iter().all(|span| span.links.iter().all(|link| link.0 != LinkKind::Parent)));
    }
}

#[test]
fn options_choose_arguments_backtraces_names_and_whole_graphs() {
    let scratch = Scratch::new();
    let options = [
        "--args",
        "--backtrace",
        "cudaMalloc",
        "--kernel-rename",
        "--domains",
        "cudaGetDevice,-*Event*,-copies",
    ];
    let recording = Cupti::new(&scratch, "13.0").play("calls.c", &options);
    assert_eq!(recording.span("cudaMalloc").args, "bytes=500 address=0x1000");
    let frames = recording.report()["backtraces"][0]["frames"].as_array().unwrap();
    let functions: Vec<_> =
        frames.iter().map(|frame| frame["function"].as_str().unwrap()).collect();
    assert!(functions.windows(2).any(|pair| pair == ["allocate", "main"]), "{functions:?}");
    recording.assert_counts("kernels", &[("layer", 1), ("direct", 1)]);
    recording.assert_counts("copies", &[]);
    assert_eq!(
        ["cudaGetDevice", "cudaEventRecord"].map(|name| recording.count("calls", name)),
        [1, 0]
    );
    let [kernel, memory] = recording.perfetto(&[], [
        "select extract_arg(arg_set_id, 'debug.kernel') from slice where name = 'layer' and category = 'kernel'",
        "select value, unit from counter join counter_track track on track_id = track.id where name = 'GPU 3 device memory in use' order by ts",
    ]);
    assert_eq!([kernel, memory], ["first()", "500,bytes\n520,bytes\n20,bytes"]);

    for release in RELEASES {
        let graph = Cupti::new(&scratch, release)
            .play("calls.c", &["--graphs", "whole", "--system-clock"])
            .span("graph 6")
            .event;
        assert_eq!((graph.correlation, graph.duration()), (110, 4_000_000));
    }
}

#[test]
fn records_are_never_switched_in_the_middle_of_a_launch_or_a_copy() {
    for domains in ["kernels", "-cuda-*,-waits"] {
        let scratch = Scratch::new();
        let recording = Cupti::new(&scratch, "13.0").play("switching.c", &["--domains", domains]);
        assert_eq!(recording.stdout, "unharmed\n");
        assert!(recording.warnings().contains("a window had to wait for a launch or a copy"));
    }
}

/// A program that enters every call of the headers, with each byte of its arguments different, and
/// prints what each member could be read as.
fn enter_every_call(cupti: &Cupti) -> String {
    let mut program = String::from(
        r#"#include <string.h>
#include <cupti.h>
#include "playing.h"
static unsigned char bytes[512];
static void show(const void* member, size_t size) {
  unsigned long long whole = 0; const unsigned* parts = member;
  memcpy(&whole, member, size < 8 ? size : 8);
  printf(" %llu 0x%llx %ux%ux%u", whole, whole, parts[0], parts[1], parts[2]);
  if (size == 8) printf(" %u", parts[0]);
}
int main(void) {
  inject();
  for (int at = 0; at < 512; at++) bytes[at] = at % 127 + 1;
"#,
    );
    let read =
        |name: &str| std::fs::read_to_string(format!("{}/include/{name}", cupti.wheel)).unwrap();
    let mut correlation = 1000;
    for (api, header) in
        [("RUNTIME", "generated_cuda_runtime_api_meta.h"), ("DRIVER", "generated_cuda_meta.h")]
    {
        let ids = read(&format!("cupti_{}_cbid.h", api.to_lowercase()));
        for structure in read(header).split("typedef struct ").skip(1) {
            let (name, members) =
                structure.split('}').next().unwrap().split_once("_params_st").unwrap();
            if !ids.contains(&format!("_CBID_{name} ")) {
                continue;
            }
            correlation += 1;
            write!(program, "printf(\"\\n{correlation}\");").unwrap();
            for member in members
                .split(';')
                .filter_map(|member| member.rsplit([' ', '*']).next())
                .filter(|member| !member.trim().is_empty() && !member.ends_with([')', ']']))
            {
                let member = format!("(({name}_params*)bytes)->{member}");
                write!(program, "show(&{member}, sizeof {member});").unwrap();
            }
            writeln!(program, "call_back(CUPTI_CB_DOMAIN_{api}_API, CUPTI_{api}_TRACE_CBID_{name}, CUPTI_API_ENTER, {correlation}, bytes);").unwrap();
        }
    }
    let path = cupti.scratch.path("every.c");
    std::fs::write(&path, program + "}").unwrap();
    path
}

#[test]
fn each_argument_is_a_member_of_nvidias_structure_in_its_order() {
    let scratch = Scratch::new();
    let cupti = Cupti::new(&scratch, "13.0");
    let recording = cupti.play(&enter_every_call(&cupti), &["--args", "--all-calls"]);
    let described: Vec<_> = recording
        .spans()
        .into_iter()
        .filter(|span| span.event.kind == Kind::Call && !span.args.is_empty())
        .collect();
    assert!(described.len() > 120, "{}", described.len());
    for call in described {
        let line = recording
            .stdout
            .lines()
            .find_map(|line| line.strip_prefix(&format!("{} ", call.event.correlation)));
        let mut readings = line.unwrap().split(' ');
        for argument in call.args.split(' ') {
            assert!(
                readings.any(|reading| Some(reading) == argument.split('=').nth(1)),
                "{} {argument}",
                call.name
            );
        }
    }
}

#[test]
fn another_tool_gets_its_own_records_clock_and_callbacks_and_takes_none_away_s29() {
    let scratch = Scratch::new();
    let recording = Cupti::new(&scratch, "13.0").play("other_tool.c", &[]);
    assert_eq!(
        recording.stdout,
        "query 1\nquery 1\n_Z5firstv 10.0 ms in time\nsecond 7.0 ms in time\nunfinished 0.0 ms untimed\n"
    );
    recording.assert_counts("kernels", &[("first()", 1), ("second", 1)]);
    recording.assert_counts("calls", &[("cudaFree", 2)]);
    assert_eq!(recording.count("copies", "fill"), 1);
}
