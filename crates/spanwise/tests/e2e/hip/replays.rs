//! Callbacks of the real rocprofiler-sdk, captured and played back to the agent.

use super::rig::*;
use super::simulated::Simulated;
use super::{collectives, sdk_calls, sdk_work};
use crate::harness::*;
use std::fs;

under_the_real_sdk!(another_tool_gets_its_data_too);

/// The rig's programs that have a capture. Version 0.4 sees nothing of the last two's own calls.
fn programs(has_libraries: bool) -> &'static [&'static str] {
    &["chevrons", "scratch", "graph", "collectives", "decode"][..if has_libraries { 5 } else { 3 }]
}

fn kept_capture(program: &str, version: &str) -> String {
    source(&format!("tests/rocprofiler/captures/{program}-{version}.txt.gz"))
}

#[track_caller]
fn assert_is(program: &str, recording: &Recording) {
    recording.assert_clean();
    match program {
        "chevrons" => {
            assert_is_chevrons(recording);
            sdk_work::assert_has_details_of_chevrons(recording);
            assert_eq!(levels(recording, "device memory in use"), [4, 6, 2, 0].map(|n| n * MIB));
        }
        "scratch" => sdk_work::assert_is_scratch(recording),
        "graph" => assert_eq!(
            rows(recording, "graph_nodes", &["node", "name", "count"]),
            ["0 first(int*) 4", "1 second(int*) 4", "2 third(int*) 4", "3 device to host 4"]
        ),
        "collectives" => {
            assert_eq!(rows(recording, "collectives", collectives::FIELDS), collectives::OF_RANK_1)
        }
        _ => recording.assert_counts("calls", sdk_calls::DECODER_CALLS),
    }
}

fn options_for(program: &str) -> &'static [&'static str] {
    if program == "decode" { &["--domains", "rocdecode,rocjpeg"] } else { &[] }
}

fn unpack(simulated: &Simulated, program: &str, version: &str) -> String {
    succeed(&mut simulated.rig.scratch.command(&["gzip", "-dc", &kept_capture(program, version)]))
}

fn replay_all(version: &str) {
    let simulated = Simulated::new();
    for program in programs(version >= "1.0") {
        let recording = simulated.play(options_for(program), &unpack(&simulated, program, version));
        assert_is(program, &recording);
        assert_eq!(sources(&recording), [format!("rocprofiler-sdk {version}")]);
        assert_eq!(recording.stdout, "", "all the work of {program} was reported before its exit");
    }
}

#[test]
fn version_0_4() {
    replay_all("0.4");
}

#[test]
fn version_1_0() {
    replay_all("1.0");
}

#[test]
fn arguments_come_as_the_sdk_words_them() {
    let simulated = Simulated::new();
    for version in ["0.4", "1.0"] {
        let recording = simulated.play(&["--args"], &unpack(&simulated, "chevrons", version));
        let (allocation, copy) =
            (&named(&recording, "hipMalloc")[1], &named(&recording, "hipMemcpy")[2]);
        assert_eq!([allocation.arg("size"), copy.arg("sizeBytes")], ["2097152"; 2]);
        assert_eq!(allocation.arg("address"), copy.arg("src"));
        let shapes = "select count(*) from slice where extract_arg(arg_set_id, 'debug.grid') = '8, 4, 2' and extract_arg(arg_set_id, 'debug.registers') > 0";
        assert_eq!(recording.perfetto(&[], [shapes]), ["3"]);
    }
}

/// The other tool is the one that makes the captures, so replaying its data shows that it is whole.
fn another_tool_gets_its_data_too(rig: &Rig) {
    let tool = rig.build_capture_tool(&[]);
    let (simulated, path) = (Simulated::new(), rig.scratch.path("capture.txt"));
    let variables = [&*format!("ROCP_TOOL_LIBRARIES={tool}:"), &format!("CAPTURE={path}")];
    for program in programs(rig.has_sdk_from((1, 0))) {
        let (options, command) = (options_for(program), rig.path(program));
        assert_is(program, &rig.record_with(&variables, &[options, &[&command]].concat()));
        let script = fs::read_to_string(&path).unwrap();
        assert!(!script.contains('/'), "the capture of {program} has a path");
        assert_is(program, &simulated.play(options, &script));
        if std::env::var_os("UPDATE_CAPTURES").is_some() {
            let packed = rig.scratch.command(&["gzip", "-9nc", &path]).output().unwrap().stdout;
            let version = rig.source().replace("rocprofiler-sdk ", "");
            fs::write(kept_capture(program, &version), packed).unwrap();
        }
    }
}
