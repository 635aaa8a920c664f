//! Python frames, from real interpreters.

use std::path::{Path, PathBuf};
use std::process::Command;

use spanwise_sampler::cpu::{Frame, Options, Stack};

use crate::environment::installed;
use crate::programs::Programs;
use crate::recording::{FAST, Recording, Session, has_in_order};

/// Each frame's name, less any class, and the text of its line.
fn python_frames(recording: &Recording, stack: &Stack) -> Vec<(String, String)> {
    let describe = |frame: &Frame| {
        let Frame::Python { function, line } = *frame else { return None };
        let function = &recording.functions[&function];
        let source = std::fs::read_to_string(&function.file).unwrap();
        let name = function.name.rsplit('.').next().unwrap();
        Some((name.into(), source.lines().nth(line as usize - 1).unwrap().into()))
    };
    stack.frames.iter().filter_map(describe).collect()
}

fn assert_exact_when_blocked(python: &mut Command) {
    let programs = Programs::new();
    let mut session = Session::start(python.arg(programs.path("waits.py")), FAST);
    let stack = session.wait_in("compare").stack.unwrap();
    assert!(!stack.cut && !stack.approximate);
    let frames = python_frames(&session.recording, &stack);
    let names: Vec<_> = frames.iter().map(|(name, _)| name).collect();
    assert_eq!(names, ["compare", "__init__", "生成", "größe", "<module>"]);
    for (name, line) in &frames {
        assert!(line.ends_with(&format!("# in {name}")), "{name}: {line}");
    }
    let names = session.recording.names(&stack);
    assert!(has_in_order(&names, &["compare", "ffi_call", "生成", "Py_RunMain"]), "{names:?}");
    assert!(!names.contains(&"_PyEval_EvalFrameDefault".into()), "{names:?}");
}

fn assert_split_when_running(python: &Path) {
    let programs = Programs::new();
    let recording = Recording::of(Command::new(python).arg(programs.path("busy.py")));
    recording.assert_split_75_to_25("work");
    let samples = recording.through(&["burn", "work"]);
    assert!(samples.iter().all(|sample| sample.stack.approximate));
    let in_thread = recording.samples.iter().filter(|it| it.thread == samples[0].thread);
    assert!(samples.len() * 10 >= in_thread.count() * 9);
}

fn assert_sound_in_tight_calls(python: &Path) {
    let programs = Programs::new();
    let recording = Recording::of(Command::new(python).arg(programs.path("calls.py")));
    let samples = recording.through(&["churn", "<module>", "Py_RunMain"]);
    let span = samples[0].time..=samples[samples.len() - 1].time;
    let all = recording.samples.iter().filter(|sample| span.contains(&sample.time)).count();
    assert!(samples.len() * 10 >= all * 9, "{} of {all}", samples.len());
}

fn check(python: PathBuf) {
    assert_exact_when_blocked(&mut Command::new(&python));
    assert_split_when_running(&python);
    assert_sound_in_tight_calls(&python);
}

#[test]
fn debian() {
    check("/usr/bin/python3".into());
}

#[test]
fn version_3_10() {
    check(installed("python-3.10/bin/python"));
}

#[test]
fn version_3_11() {
    check(installed("python-3.11/bin/python"));
}

#[test]
fn version_3_12() {
    check(installed("python-3.12/bin/python"));
}

#[test]
fn version_3_13() {
    check(installed("python-3.13/bin/python"));
}

#[test]
fn version_3_14() {
    check(installed("python-3.14/bin/python"));
}

#[test]
fn an_interpreter_in_a_library_is_found() {
    let (programs, prefix) = (Programs::new(), installed("python-3.13"));
    std::fs::write(
        programs.path("embeds.c"),
        "int Py_BytesMain(); int main(int n, char** words) { return Py_BytesMain(n, words); }",
    )
    .unwrap();
    let folder = prefix.join("lib").display().to_string();
    let mut embeds =
        programs.build(&format!("embeds.c -L{folder} -lpython3.13 -Wl,-rpath,{folder}"));
    assert_exact_when_blocked(embeds.env("PYTHONHOME", prefix));
}

#[test]
fn an_interpreter_with_process_ids_of_its_own_is_read() {
    let mut unshare = Command::new("unshare");
    assert_exact_when_blocked(unshare.args(["-Urp", "--kill-child", "/usr/bin/python3"]));
}

#[test]
fn at_the_default_rate_too_the_time_is_split_rightly() {
    let programs = Programs::new();
    let mut python = Command::new("/usr/bin/python3");
    Session::start(python.arg(programs.path("busy.py")), Options::default())
        .finish()
        .assert_split_75_to_25("work");
}

#[test]
fn very_deep_recursion_keeps_its_innermost_frames() {
    let script = "import os, sys\nsys.setrecursionlimit(9999)\n\
                  def down(n): down(n - 1) if n else os.read(0, 1)\ndown(5000)";
    for version in ["3.11", "3.14"] {
        let mut python = Command::new(installed(&format!("python-{version}/bin/python")));
        let mut session = Session::start(python.args(["-c", script]), FAST);
        let stack = session.wait_in("down").stack.unwrap();
        assert!(stack.cut && has_in_order(&session.recording.names(&stack), &["down"; 1000]));
    }
}

#[test]
fn python_frames_can_be_left_out() {
    let programs = Programs::new();
    let mut python = Command::new("/usr/bin/python3");
    let mut session =
        Session::start(python.arg(programs.path("waits.py")), Options { python: false, ..FAST });
    session.wait_in("ffi_call");
    assert!(session.recording.functions.is_empty());
}
