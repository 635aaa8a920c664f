//! GPU work: AMD's real HIP on the rig, and the simulated rocprofiler-sdk and CUPTI.

use super::server::*;
use crate::harness::*;
use crate::hip::rig::{Rig, assert_is_chevrons, launches, rows, sources};

fn hip_server(rig: &Rig, arguments: &[&str]) -> Server {
    let (run, program) = (rig.path("run"), rig.build("../attach/hip_server.c"));
    let libraries = format!("SDK_LIBS={}", rig.sdk.as_ref().map_or("", |sdk| &sdk.libraries));
    Server::start(&rig.scratch, &[&["env", &libraries, &run, &program], arguments].concat())
}

#[test]
fn hip_gives_named_kernels_also_of_a_graph_that_was_captured_before() {
    assert_hip_is_recorded_twice(Rig::new());
}

/// The runtime has registered, and found no tool.
#[cfg_attr(feature = "real-sdk", test)]
#[allow(dead_code)]
fn hips_hook_serves_where_the_real_sdk_cannot_attach() {
    assert_hip_is_recorded_twice(Rig::with_real_sdk());
}

fn assert_hip_is_recorded_twice(rig: Rig) {
    let mut server = hip_server(&rig, &[]);
    let pid = server.pid();
    for (count, options) in [(5, &LEAN[..]), (7, &[LEAN[0], "--args"])] {
        server.ask("3");
        let recording = capture(&rig.scratch, &mut server, pid, options, &count.to_string());
        recording.assert_clean();
        assert_eq!(sources(&recording), ["HIP 6.3 tracer hook"]);
        assert!(recording.stderr.contains("ROCP_TOOL_ATTACH=1"), "{}", recording.stderr);
        recording.assert_counts("kernels", &[("saxpy", 3 * count)]);
        recording.assert_counts("ranges", &[("batch", 1)]);
        assert_eq!(rows(&recording, "gpus", &["name", "index"]), ["AMD gfx90a 1"]);
        let of_graphs =
            launches(&recording).into_iter().filter(|(_, call)| call == "hipGraphLaunch");
        assert_eq!(of_graphs.count() as u64, 2 * count);
        assert_eq!(
            recording.span("hipMalloc").args.contains("1048576"),
            options.contains(&"--args")
        );
    }
    server.ask("3");
}

#[test]
fn a_tool_that_holds_hips_hook_keeps_it_and_is_named() {
    let rig = Rig::new();
    let mut server = hip_server(&rig, &["held"]);
    let pid = server.pid();
    let recording = capture(&rig.scratch, &mut server, pid, &LEAN, "3");
    recording.assert_warns("HIP is not recorded: the program itself holds its hook.");
    recording.assert_counts("ranges", &[("batch", 1)]);
    server.ask("3");
}

#[test]
fn the_sdks_attach_interface_is_used_and_names_outlast_a_detach() {
    let rig = Rig::new();
    let scratch = &rig.scratch;
    let program =
        scratch.compile(&source("tests/attach/sdk_server.c"), "sdk", &["-O0", "-rdynamic"]);
    let packed = source("tests/rocprofiler/captures/chevrons-1.0.txt.gz");
    succeed(&mut scratch.command(&["sh", "-c", &format!("gunzip <{packed} >script")]));
    let mut server = Server::start(scratch, &[&rig.path("run"), &program, "script"]);
    let pid = server.pid();
    capture(scratch, &mut server, pid, &LEAN, "load").assert_counts("kernels", &[]);
    for _ in 0..2 {
        server.ask("idle");
        let recording = capture(scratch, &mut server, pid, &LEAN, "run");
        recording.assert_clean();
        assert_eq!(sources(&recording), ["rocprofiler-sdk 1.0"]);
        assert_is_chevrons(&recording);
    }
}

fn cuda_server(scratch: &Scratch, variables: &[&str]) -> Server {
    let wheel = installed("cupti-13.0/nvidia/cu13");
    let includes =
        [format!("-I{wheel}/include"), format!("-I{}", installed("cuda/nvidia/cu13/include"))];
    let compile = |name: &str, output, flags: &[&str]| {
        let flags = [&["-w", &includes[0], &includes[1]], flags].concat();
        scratch.compile(&source(&format!("tests/attach/{name}.c")), output, &flags)
    };
    let cupti = compile("cupti", "libcupti.so.13", &["-shared", "-fPIC"]);
    let driver = compile("cuda_driver", "libcuda.so.1", &["-shared", "-fPIC"]);
    let program = compile("cuda_server", "server", &[&cupti, &driver]);
    let real = format!("CUPTI_REAL={wheel}/lib/libcupti.so.13");
    Server::start(
        scratch,
        &[&["env", "CUPTI_REPLAY=/dev/null", &real], variables, &[&program]].concat(),
    )
}

#[test]
fn cupti_starts_only_after_cuda_and_is_idle_after_each_detach() {
    let scratch = Scratch::new();
    let mut server = cuda_server(&scratch, &[]);
    let pid = server.pid();
    let attached = Attached::to(&scratch, pid, &LEAN);
    ["untouched", "init", "started"].into_iter().for_each(|line| server.ask(line));
    assert_eq!(sources(&attached.detach()), ["CUPTI 13.0"]);
    for (options, queries) in [(&LEAN[..], 0), (&[LEAN[0], "--all-calls"], 4), (&LEAN, 0)] {
        server.ask("idle");
        let recording = capture(&scratch, &mut server, pid, options, "4");
        recording.assert_clean();
        let counts =
            ["cudaDeviceSynchronize", "cudaGetLastError"].map(|it| recording.count("calls", it));
        assert_eq!(counts, [4, queries]);
    }
    let mut killed = Attached::to(&scratch, pid, &LEAN);
    killed.recorder.kill().unwrap();
    killed.wait();
    wait_until(|| !is_attended(pid));
    server.ask("idle");
}

#[test]
fn a_tool_that_holds_cupti_keeps_it() {
    let scratch = Scratch::new();
    let mut server = cuda_server(&scratch, &["CUPTI_TAKEN=1"]);
    server.ask("init");
    let pid = server.pid();
    capture(&scratch, &mut server, pid, &LEAN, "untouched").assert_warns("holds CUPTI");
}
