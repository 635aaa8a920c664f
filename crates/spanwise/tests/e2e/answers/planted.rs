//! Faults planted in a C++ program, on AMD's real HIP runtime and simulated GPUs.

use super::*;

/// The recording, and the line that is marked with the fault's name.
fn planted(scratch: &Scratch, fault: &str) -> (Recording, usize) {
    let (include, library) =
        (format!("-I{}", installed("rig/usr/include")), installed("rig/hip/lib/libamdhip64.so"));
    let linking = format!("-Wl,--allow-shlib-undefined,-rpath,{}", installed("rig/hip/lib"));
    let path = program("planted.cpp");
    let binary = scratch.compile(
        &path,
        "planted",
        &["-g", "-w", "-D__HIP_PLATFORM_AMD__", &include, &library, &linking],
    );
    let line = std::fs::read_to_string(path)
        .unwrap()
        .lines()
        .position(|line| line.ends_with(&format!("// {fault}")));
    (
        scratch.record_under(
            &[&installed("rig/run")],
            &[&binary, &installed("rig/kernels.hsaco"), fault],
        ),
        line.map_or(0, |line| line + 1),
    )
}

/// A busy machine adds causes of its own, and holds up the threads that play the GPU.
fn first_cause(recording: &Recording) -> (String, u64) {
    let is_machines = |text: &str| {
        ["launch latency", "unexplained"].contains(&text) || text.ends_with("for a CPU")
    };
    causes(recording.report(), 0).into_iter().find(|(text, _)| !is_machines(text)).unwrap()
}

#[test]
fn a_slow_loader_is_the_first_cause_with_its_line() {
    let scratch = Scratch::new();
    let (recording, line) = planted(&scratch, "loader");
    let ((text, length), slept) =
        (first_cause(&recording), recording.column("ranges", "total_ns")["load"] / 1000);
    assert_eq!(text, format!("in load_batch (planted.cpp:{line})"));
    assert!(length.abs_diff(slept) < slept / 10, "{length} of {slept}");
    assert!(recording.spanwise(&["report"]).contains(" to last work:\n"));
}

#[test]
fn a_needless_wait_is_the_first_cause_with_its_line() {
    let scratch = Scratch::new();
    let (recording, line) = planted(&scratch, "wait");
    assert_eq!(
        first_cause(&recording).0,
        format!("drained by hipStreamSynchronize, from read_loss (planted.cpp:{line})")
    );
}

#[test]
fn copies_from_pageable_memory_are_a_finding_and_from_pinned_memory_are_not() {
    let scratch = Scratch::new();
    let has_finding = |fault| findings(&planted(&scratch, fault).0).contains(&"pageable_copies");
    assert_eq!([has_finding("pageable"), has_finding("pinned")], [true, false]);
}
