//! Recording in a container, and from outside one.

use super::*;
use std::os::unix::fs::PermissionsExt;

/// Runs the rest as the first process of new namespaces, with little shared or locked memory.
const CONTAINER: [&str; 7] = [
    "/usr/bin/unshare",
    "-Urpf",
    "--mount-proc",
    "sh",
    "-c",
    "mount -t tmpfs -o size=64m shm /dev/shm && ulimit -l 64 && exec \"$@\"",
    "sh",
];

#[test]
fn a_containers_first_process_samples_and_says_in_one_line_if_perf_is_denied_s18() {
    let scratch = Scratch::new();
    let script = format!("echo $PPID; {}", build(&scratch, "deep", &["-DFRAME=1"]));
    for way in BOTH_WAYS {
        let denied = way.launcher(&scratch);
        let launcher = [denied.as_deref().as_slice(), &CONTAINER].concat();
        let recording = scratch.record_under(&launcher, &["-q", "sh", "-c", &script]);
        assert_eq!(recording.stdout, "1\n");
        let samples = samples_in(&recording, "bottom", 20);
        assert!(samples.iter().all(|it| it.span.pid < 100 && it.has("main") != it.is_cut()));
        if way == Way::Timers {
            assert!(samples.iter().all(|sample| sample.has("main")));
            let [line] = recording.stderr.lines().collect::<Vec<_>>()[..] else {
                panic!("{}", recording.stderr)
            };
            assert!(line.contains("lack static programs") && line.contains("seccomp"), "{line}");
        }
    }
}

#[test]
fn the_line_that_is_printed_for_a_container_records_inside_it() {
    let scratch = Scratch::new();
    // Its container is an empty environment, and its mounts are replacements in the arguments.
    let docker = r#"#!/bin/bash
while [ "$1" != image ]; do
  [ "$1" = --volume ] && declare "${2##*[/-]}=${2%:*}"
  shift
done
set -- "${@/#\/spanwise-out/$out}"
set -- "${@/#\/spanwise/$spanwise}"
shift
[ -n "$spanwise" ] || export SPANWISE_SOCKET=
exec "$@"
"#;
    let path = scratch.path("docker");
    std::fs::write(&path, docker).unwrap();
    std::fs::set_permissions(&path, PermissionsExt::from_mode(0o755)).unwrap();
    let nested = scratch.build("nested.c");
    let outside = scratch.record(&["--no-sample", "--", &path, "run", "--rm", "image", &nested]);
    outside.assert_warns("cannot follow the command into its container");
    outside.assert_counts("ranges", &[]);

    let line = outside.stderr.lines().next().unwrap().split_once("run: ").unwrap().1;
    assert!(line.contains(" --no-sample -- "), "{line}");
    let output = scratch.command(&["sh", "-c", line]).output().unwrap();
    let inside = Recording::new(scratch.path("run.spanwise").into(), output);
    inside.assert_counts("ranges", &[("A", 1), ("B", 1)]);
}

#[test]
fn the_environment_gains_only_what_loads_the_agent_and_names_jit_code() {
    let scratch = Scratch::new();
    for way in BOTH_WAYS {
        let denied = way.launcher(&scratch);
        let launcher = [denied.as_deref().as_slice(), &["/usr/bin/env", "-i"]].concat();
        let recording = scratch.record_under(&launcher, &["/usr/bin/env"]);
        let names: Vec<_> =
            recording.stdout.lines().filter_map(|it| it.split('=').next()).collect();
        assert!(names.contains(&"ENABLE_JITPROFILING"));
        let is_a_runtimes = |name: &&&str| {
            ["HSA_", "HIP_", "AMD_", "GPU_", "ROC", "CUDA_", "NCCL_"]
                .iter()
                .any(|it| name.starts_with(it))
        };
        assert_eq!(
            names.iter().filter(is_a_runtimes).collect::<Vec<_>>(),
            [&"CUDA_INJECTION64_PATH"]
        );
    }
}
