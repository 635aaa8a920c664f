//! The trace outlives the program, and the program outlives the recorder.

use crate::harness::*;
use spanwise_trace::Flags;
use std::os::unix::process::ExitStatusExt;

#[test]
fn terminated_workers_keep_every_finished_range_s1() {
    let scratch = Scratch::new();
    let recording = scratch.record(&[&scratch.build("terminated_workers.c")]);
    let spans = recording.spans();
    assert_eq!(recording.stdout.lines().count(), 4);
    for worker in recording.stdout.lines().map(numbers) {
        let finished = spans
            .iter()
            .filter(|span| u64::from(span.pid) == worker[0] && span.event.flags.is_empty())
            .count() as u64;
        assert_eq!(worker[1], 128 + libc::SIGTERM as u64);
        // The signal can fall between a pop and the worker's own count of it.
        assert!(
            worker[2] > 0 && (worker[2]..=worker[2] + 1).contains(&finished),
            "{finished} for {worker:?}"
        );
    }
}

#[test]
fn a_killed_child_keeps_its_ranges_and_its_open_one_s2() {
    let scratch = Scratch::new();
    let recording = scratch.record(&[&scratch.build("killed_child.c")]);
    recording.assert_counts("ranges", &[("done", 100_000), ("open", 1)]);
    assert_eq!(recording.span("open").event.flags, Flags::UNFINISHED);
    recording.assert_warns("Unfinished");
    let [unfinished] = recording.perfetto(
        &[],
        ["select name from slice where extract_arg(arg_set_id, 'debug.unfinished')"],
    );
    assert_eq!(unfinished, "open");
}

/// Waits until the running recorder has written this many finished ranges, and the open one.
fn wait_for_disk(scratch: &Scratch, running: &Running, count: u64) {
    wait_until(|| {
        let report = text(
            &scratch
                .spanwise(&["report", &running.trace.display().to_string()])
                .output()
                .unwrap()
                .stdout,
        );
        report.contains(" whole run ")
            && report
                .lines()
                .any(|line| line.split_whitespace().take(2).eq(["work", &count.to_string()]))
    });
}

#[test]
fn killing_the_whole_group_leaves_a_trace_that_says_so_s3() {
    let scratch = Scratch::new();
    let mut running = scratch.start(&[], &["--no-sample", &scratch.build("obedient.c")]);
    running.make_ranges(100);
    running.signal_group(libc::SIGTERM);
    running.make_ranges(23);
    wait_for_disk(&scratch, &running, 123);
    running.signal_group(libc::SIGKILL);
    let recording = running.finish();
    assert_eq!(recording.report()["complete"], false);
    recording.assert_warns("cut short");
    recording.assert_counts("ranges", &[("work", 123), ("whole run", 1)]);
    assert_eq!(recording.span("whole run").event.flags, Flags::UNFINISHED);
    assert_eq!(
        recording.perfetto(&[], ["select depth, count(*) from slice group by 1"]),
        ["0,1\n1,123"]
    );
}

#[test]
fn any_way_of_leaving_keeps_the_ranges_and_the_status_s4_s5() {
    let scratch = Scratch::new();
    let program = scratch.build("leaves.c");
    let ways = [
        ("exit", Some(3), None),
        ("_exit", Some(3), None),
        ("handled", Some(42), None),
        ("abort", None, Some(libc::SIGABRT)),
        ("null", None, Some(libc::SIGSEGV)),
    ];
    for (way, code, signal) in ways {
        let recording = scratch.try_record(&[], &[&program, way]);
        assert_eq!((recording.status.code(), recording.status.signal()), (code, signal), "{way}");
        recording.assert_counts("ranges", &[("work", 1000)]);
        assert_eq!(recording.report()["complete"], signal.is_none());
        recording.assert_warns(if signal.is_some() {
            "the command died of SIG"
        } else {
            "exited with status"
        });
    }
}

#[test]
fn python_workers_of_every_kind_keep_their_ranges_s5() {
    let scratch = Scratch::new();
    let recording = scratch.record(&["python3", &program("pool.py"), &roctx()]);
    recording.assert_counts("ranges", &[("fork", 1000), ("forkserver", 1000), ("spawn", 1000)]);
}

/// Runs the script with a disk of its own at `disk`, of this size.
fn with_small_disk(scratch: &Scratch, size: &str, script: &str) -> std::process::Output {
    let script = format!("mkdir disk && mount -t tmpfs -o size={size} none disk && {script}");
    scratch
        .command(&["unshare", "--user", "--map-root-user", "--mount", "sh", "-c", &script])
        .output()
        .unwrap()
}

#[test]
fn a_full_disk_stops_the_capture_and_not_the_program() {
    let scratch = Scratch::new();
    let record =
        format!("{SPANWISE} record -o disk/trace -- {} 1 5000000", scratch.build("flood.c"));
    let output = with_small_disk(&scratch, "256k", &format!("{record} && cp -r disk/trace kept"));
    let recording = Recording::new(scratch.path("kept").into(), output);
    assert!(
        recording.status.success() && numbers(&recording.stdout).len() == 1,
        "{}",
        recording.stderr
    );
    assert_eq!(recording.stderr.matches("No space left").count(), 1, "{}", recording.stderr);
    assert!((1..5_000_000).contains(&recording.count("ranges", "outer")));
    recording.assert_warns("cut short");
}

#[test]
fn a_write_that_fails_at_exit_is_one_message_s4() {
    let scratch = Scratch::new();
    let record = format!("{SPANWISE} record -o disk/trace -- {} exit", scratch.build("leaves.c"));
    let output = with_small_disk(
        &scratch,
        "4k",
        &format!("head -c 4096 /dev/zero >disk/filler && {record}"),
    );
    assert_eq!(output.status.code(), Some(3));
    assert_eq!(
        text(&output.stderr).matches("Cannot write disk/trace/main.trace: No space left").count(),
        1,
        "{}",
        text(&output.stderr)
    );
}

#[test]
fn a_limit_on_file_size_stops_the_capture_and_not_the_program() {
    let scratch = Scratch::new();
    let recording = scratch.record_under(
        &["prlimit", "--fsize=1000000"],
        &[&scratch.build("flood.c"), "1", "10000000"],
    );
    assert!(recording.stderr.contains("File too large"), "{}", recording.stderr);
    assert!(recording.count("ranges", "inner") > 0);
}

#[test]
fn the_program_carries_on_when_the_recorder_dies() {
    let scratch = Scratch::new();
    let mut running = scratch.start(&[], &["--buffer-size=64K", &scratch.build("obedient.c")]);
    running.make_ranges(10);
    wait_for_disk(&scratch, &running, 10);
    running.signal_recorder(libc::SIGKILL);
    running.make_ranges(5_000_000);
    let recording = running.finish();
    assert_eq!(
        (recording.stderr.as_str(), recording.report()["complete"].as_bool()),
        ("", Some(false))
    );
}

#[test]
fn a_stopped_recorder_costs_events_that_are_counted_and_then_recovers() {
    let scratch = Scratch::new();
    let mut running = scratch.start(&[], &["--buffer-size=64K", &scratch.build("obedient.c")]);
    running.make_ranges(1);
    running.signal_recorder(libc::SIGSTOP);
    running.make_ranges(99_999);
    running.signal_recorder(libc::SIGCONT);
    wait_until(|| {
        text(&scratch.spanwise(&["report"]).output().unwrap().stdout).contains("Events dropped")
    });
    running.make_ranges(500);
    let recording = running.finish();
    let lost = recording.report()["lost_events"].as_u64().unwrap();
    assert_eq!(recording.count("ranges", "work") + lost, 100_500);
    assert!(lost > 0 && recording.report()["complete"] == false);
    assert_eq!(recording.span("whole run").event.flags, Flags::empty());
}

#[test]
fn forked_children_have_their_own_events_and_none_of_their_parents_s9() {
    let scratch = Scratch::new();
    for api in [&[][..], &["-DNVTX"]] {
        let recording = scratch.record(&[&scratch.build_with("forks.c", api)]);
        recording.assert_clean();
        let (spans, children) = (recording.spans(), numbers(&recording.stdout));
        assert_eq!((children.len(), recording.count("ranges", "forking")), (8, 8));
        for (index, &child) in children.iter().enumerate() {
            let names: Vec<_> = spans
                .iter()
                .filter(|span| u64::from(span.pid) == child)
                .map(|span| span.name.as_str())
                .collect();
            assert_eq!(names, vec!["child"; 100 + index]);
        }
    }
}
