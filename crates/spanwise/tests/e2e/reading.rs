//! `report` and `export`, on windows of traces and on bad ones.

use crate::harness::*;
use std::fs;

fn file_of(recording: &Recording) -> std::path::PathBuf {
    recording.trace.join("main.trace")
}

#[test]
fn a_window_clips_what_crosses_its_edges() {
    let scratch = Scratch::new();
    let recording = scratch.record(&["--no-sample", &scratch.build("nested.c")]);
    let from = recording.span("A").event.start - recording.open().start + 1_000_000;
    let window = ["--from", &format!("{from}ns"), "--to", &format!("{}ns", from + 2_000_000)];
    let report = recording.report_with(&window);
    assert_eq!(
        (&report["wall_ns"], &report["events"], &report["ranges"][0]["total_ns"]),
        (&2_000_000.into(), &1.into(), &2_000_000.into())
    );
    assert_eq!(
        recording.perfetto(
            &window,
            ["select name, dur, extract_arg(arg_set_id, 'debug.clipped') from slice"]
        ),
        ["A,2000000,1"]
    );
    assert!(
        recording
            .spanwise(&["report", "--from", "1h"])
            .contains("The window begins after the recording")
    );
}

#[test]
fn a_cut_or_damaged_trace_opens_as_far_as_it_can_and_says_so() {
    let scratch = Scratch::new();
    let whole = scratch.record(&[&scratch.build("flood.c"), "1", "1000000"]);
    let bytes = fs::read(file_of(&whole)).unwrap();
    let mut flipped = bytes.clone();
    flipped[bytes.len() / 2] ^= 1;
    for (bytes, kept) in
        [(&bytes[..bytes.len() / 2], 200_000..800_000), (&flipped[..], 900_000..1_000_001)]
    {
        fs::write(file_of(&whole), bytes).unwrap();
        let export = scratch.spanwise(&["export", "-o", "/dev/null"]).output().unwrap();
        assert!(
            export.status.success() && text(&export.stderr).contains("damaged or cut off"),
            "{}",
            text(&export.stderr)
        );
        let recording = Recording::new(whole.trace.clone(), export);
        assert!(
            kept.contains(&recording.count("ranges", "inner"))
                && recording.report()["complete"] == false
        );
        recording.assert_warns("damaged or cut off");
    }
}

#[test]
fn bad_input_gets_one_clear_line() {
    let scratch = Scratch::new();
    let fails = |arguments: &[&str], words: &str| {
        let output = scratch.spanwise(arguments).output().unwrap();
        let stderr = text(&output.stderr);
        assert!(
            output.status.code() == Some(1)
                && stderr.lines().count() == 1
                && stderr.contains(words),
            "{arguments:?}: {stderr}"
        );
    };
    fails(&["report"], "there is no trace in this folder");
    fails(&["report", "missing"], "cannot read missing");
    fails(&["report", "."], "is not a Spanwise trace");
    fails(&["report", &source("Cargo.toml")], "is not a Spanwise trace");

    let file = file_of(&scratch.record(&["true"]));
    fails(&["report", "--from", "2s", "--to", "1s"], "--to must be later");
    fails(&["export", "-o", "missing/out"], "cannot write missing/out");
    fails(&["export", "-o", "/dev/full"], "No space left");
    fails(&["export", "-o", file.to_str().unwrap()], "is not overwritten");
    let mut bytes = fs::read(&file).unwrap();
    bytes[8] = 2;
    fs::write(&file, bytes).unwrap();
    fails(&["report"], "has format version 2");
}

#[test]
fn with_no_trace_named_the_newest_is_read() {
    let scratch = Scratch::new();
    scratch.record(&["echo", "older"]);
    std::thread::sleep(std::time::Duration::from_millis(20));
    scratch.record(&["echo", "newer"]);
    assert!(succeed(&mut scratch.spanwise(&["report"])).starts_with("echo newer\n"));
}

/// Each folder there was stored by a release, and holds that release's report of it.
#[test]
fn stored_traces_still_open_whole() {
    let folders: Vec<_> =
        fs::read_dir(source("tests/traces")).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!folders.is_empty());
    for folder in folders {
        let promised: serde_json::Value =
            serde_json::from_slice(&fs::read(folder.join("report.json")).unwrap()).unwrap();
        let report = serde_json::from_str(&succeed(
            std::process::Command::new(SPANWISE).args(["report", "--json"]).arg(&folder),
        ))
        .unwrap();
        assert_keeps(&report, &promised);
    }
}

/// Objects may gain fields.
fn assert_keeps(now: &serde_json::Value, promised: &serde_json::Value) {
    match (now.as_array().zip(promised.as_array()), promised.as_object()) {
        (Some((now, promised)), _) if now.len() == promised.len() => {
            now.iter().zip(promised).for_each(|(now, promised)| assert_keeps(now, promised))
        }
        (_, Some(fields)) => {
            fields.iter().for_each(|(key, promised)| assert_keeps(&now[key], promised))
        }
        _ => assert_eq!(now, promised),
    }
}
