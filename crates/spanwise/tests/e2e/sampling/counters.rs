//! The counters of processes and of the machine.

use super::*;

#[test]
fn a_process_and_the_machine_have_counters_with_or_without_samples() {
    let scratch = Scratch::new();
    let script = "import os, time
time.sleep(0.3)
memory = b'x' * 200_000_000
while time.process_time() < 0.5: pass
time.sleep(0.4)
print(os.getpid())";
    for option in ["--", "--no-sample"] {
        let recording =
            scratch.record(&[option, &installed("python-3.12/bin/python"), "-c", script]);
        recording.assert_clean();
        let pid = numbers(&recording.stdout)[0] as u32;
        let spans = recording.all_spans();
        let highest = |pid, name| {
            let chosen = spans.iter().filter(|span| span.pid == pid && span.name == name);
            chosen.map(|span| f64::from_bits(span.event.value)).fold(0.0, f64::max)
        };
        assert!((2e8..2.6e8).contains(&highest(pid, "resident memory")));
        assert!((2.0..=120.0).contains(&highest(pid, "CPU use")));
        assert!(highest(pid, "minor faults") > 0.0 && highest(pid, "context switches") > 0.0);
        assert!(highest(0, "CPU use") >= 2.0 && highest(0, "memory used") > 2e8);
        assert!(!recording.stderr.contains("hardware"), "{}", recording.stderr);
    }
}

#[test]
fn an_idle_job_stores_next_to_nothing() {
    let scratch = Scratch::new();
    let recording = scratch.record(&["sleep", "3"]);
    let spans = recording.all_spans();
    let values = spans.iter().filter(|span| span.event.kind == Kind::Counter).count();
    assert!((1..60).contains(&values), "{spans:?}");
    assert!(bytes_on_disk(&recording) < 5000, "{}", bytes_on_disk(&recording));
}
