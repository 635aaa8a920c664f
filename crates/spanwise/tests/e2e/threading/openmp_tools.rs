//! The one place for an OMPT tool, when somebody else wants it too.

use super::program;
use super::toolchain::{OFFLOAD, SHARED, clang, gcc, libraries};
use crate::harness::{Recording, Scratch, installed};
use crate::hip::rig::{Rig, Sdk};

const BOTH: &str = "43490\ntool 42: 1 regions, 0 targets\n";

#[track_caller]
fn assert_recorded(recording: &Recording, stdout: &str) {
    recording.assert_clean();
    assert_eq!(recording.stdout, stdout);
    assert_eq!(
        ["omp_parallel", "omp_critical"].map(|name| recording.count("calls", name)),
        [1, 20]
    );
}

#[test]
fn a_users_tool_runs_beside_the_agent_however_it_was_loaded() {
    let scratch = Scratch::new();
    let (tool, app) =
        (clang(&scratch, "ompt_tool.c", &SHARED), clang(&scratch, "constructs.c", &[]));
    let (listed, preloaded) = (format!("OMP_TOOL_LIBRARIES={tool}"), format!("LD_PRELOAD={tool}"));
    for variable in [&listed, &preloaded] {
        assert_recorded(&scratch.record_under(&["env", variable], &["--", &app]), BOTH);
        let alone = scratch.record_under(&["env", variable], &["--domains=-openmp", "--", &app]);
        assert_eq!((&*alone.stdout, alone.count("calls", "omp_parallel")), (BOTH, 0));
    }
    let ahead = format!("{preloaded}:$LD_PRELOAD {app}");
    assert_recorded(&scratch.record(&["--", "sh", "-c", &ahead]), BOTH);
    assert_recorded(
        &scratch.record_under(&["env", &listed, "DECLINE=1"], &["--", &app]),
        "43490\n",
    );

    let built_in = clang(&scratch, "constructs.c", &[&program("ompt_tool.c"), "-Wl,-z,now"]);
    assert_recorded(&scratch.record(&["--", &built_in]), BOTH);
}

#[test]
fn a_tool_keeps_the_older_form_of_target_events() {
    let scratch = Scratch::new();
    let tool = format!("OMP_TOOL_LIBRARIES={}", clang(&scratch, "ompt_tool.c", &SHARED));
    let app = clang(&scratch, "target.c", &[OFFLOAD]);
    let recording = scratch.record_under(&["env", &libraries(19), &tool], &["--", &app]);
    recording.assert_clean();
    assert_eq!(recording.stdout, "42\ntool 42: 0 regions, 4 targets\n");
    assert_eq!(recording.count("calls", "omp_target"), 1);
    assert_eq!(recording.span("omp_target_to_device").arg("bytes"), "4000");
}

#[test]
fn a_tool_that_cannot_be_loaded_is_named() {
    let scratch = Scratch::new();
    let app = clang(&scratch, "constructs.c", &[]);
    let recording =
        scratch.record_under(&["env", "OMP_TOOL_LIBRARIES=libabsent.so"], &["--", &app]);
    recording.assert_warns("OMP_TOOL_LIBRARIES names libabsent.so");
    assert_eq!(recording.count("calls", "omp_parallel"), 1);
}

#[test]
fn a_runtime_that_is_opened_privately_is_recorded() {
    let scratch = Scratch::new();
    let library = clang(&scratch, "constructs.c", &SHARED);
    assert_recorded(
        &scratch.record(&["--", &gcc(&scratch, "opens.c", &["-ldl"]), &library]),
        "43490\n",
    );
}

#[test]
fn thread_sanitizer_keeps_archer() {
    let scratch = Scratch::new();
    let app = gcc(&scratch, "no_regions.c", &["-fopenmp", "-fsanitize=thread"]);
    let libomp = format!("LD_PRELOAD={}", installed("llvm-19/usr/lib/llvm-19/lib/libomp.so.5"));
    let command = ["--", "sh", "-c", &format!("{libomp}:$LD_PRELOAD setarch -R {app}")];
    let recording =
        scratch.record_under(&["env", "ARCHER_OPTIONS=verbose=1", &libraries(19)], &command);
    recording.assert_warns("Name libarcher.so in OMP_TOOL_LIBRARIES");
    assert!(recording.stdout.contains("Archer detected OpenMP application with TSan"));

    let both = ["env", "ARCHER_OPTIONS=verbose=1", "OMP_TOOL_LIBRARIES=libarcher.so"];
    let recording = scratch.record_under(&both, &command);
    recording.assert_clean();
    assert!(recording.stdout.contains("Archer detected OpenMP application with TSan"));
    assert_eq!(recording.count("marks", "omp_thread_begin"), 1);
}

#[cfg_attr(feature = "real-sdk", test)]
#[allow(dead_code)]
fn the_real_sdk_and_its_clients_share_the_place() {
    let Sdk { libraries: folder, version } = Rig::with_real_sdk().sdk.unwrap();
    let scratch = Scratch::new();
    let (sdk, rig) = (format!("{folder}/librocprofiler-sdk.so"), installed("rig/run"));
    let app = clang(&scratch, "constructs.c", &[]);
    let client = gcc(&scratch, "sdk_client.c", &[SHARED[0], SHARED[1], &sdk]);
    let client = format!("ROCP_TOOL_LIBRARIES={client}:");
    for variable in ["OMP_TOOL_LIBRARIES", "LD_PRELOAD"] {
        let run = |settings: &str| {
            let command = format!("{settings} {variable}={sdk}${{{variable}:+:${variable}}} {app}");
            scratch.record(&["--", &rig, "sh", "-c", &command])
        };
        if version >= (1, 0) {
            assert_recorded(&run(""), "43490\n");
            assert_recorded(&run(&client), "43490\nclient: 1 regions\n");
        } else if variable == "LD_PRELOAD" {
            assert_recorded(&run(""), "43490\n");
        } else {
            run("").assert_warns("could not be loaded as an OMPT tool");
        }
    }
}
