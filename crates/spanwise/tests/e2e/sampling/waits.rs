//! Time off the CPU.

use super::*;

const MILLISECOND: u64 = 1_000_000;

fn record_waits(scratch: &Scratch, way: Way, option: &str) -> Recording {
    let script = format!("sleep 1.3 | {}", build(scratch, "waits", &[]));
    way.record(scratch, &[option, "sh", "-c", &script])
}

#[test]
fn blocked_time_has_the_stack_that_waited() {
    let scratch = Scratch::new();
    for way in BOTH_WAYS {
        let recording = record_waits(&scratch, way, "--");
        let waits = stacked(&recording, Kind::Blocked);
        for (inner, outer) in [("read_input", "reader"), ("join", "main")] {
            let pieces: Vec<_> = waits.iter().filter(|it| it.has(inner) && it.has(outer)).collect();
            let total: u64 = pieces.iter().map(|piece| piece.span.event.duration()).sum();
            assert!(total > 500 * MILLISECOND, "{way:?} {inner}: {waits:?}");
            assert!(pieces.iter().all(|piece| piece.span.name == "blocked"));
            assert!(pieces.windows(2).all(|two| two[0].span.event.end <= two[1].span.event.start));
        }
        assert!(!recording.column("samples", "total").contains_key("read_input"));
    }
}

#[test]
fn wall_clock_sampling_counts_waits_as_samples() {
    let scratch = Scratch::new();
    let recording = record_waits(&scratch, Way::Perf, "--wall-clock");
    let waits = stacked(&recording, Kind::Blocked);
    let waited: u64 =
        waits.iter().filter(|it| it.has("join")).map(|it| it.span.event.duration()).sum();
    let samples = samples_in(&recording, "join", 100).len() as u64;
    assert!(samples.abs_diff(waited / (5 * MILLISECOND)) <= 3, "{samples} for {waited} ns");
}

#[test]
fn a_storm_of_short_waits_is_folded() {
    let scratch = Scratch::new();
    let script = "import time\nfor _ in range(5000): time.sleep(0.00002)";
    let recording = scratch.record(&[&installed("python-3.12/bin/python"), "-c", script]);
    let waits = stacked(&recording, Kind::Blocked);
    let folded =
        waits.iter().filter(|it| it.span.name == "blocked" && it.span.args == "folded=true");
    assert!((1..1000).contains(&folded.count()), "{}", waits.len());
    assert!(waits.iter().map(|it| it.span.event.duration()).sum::<u64>() > 100 * MILLISECOND);
}
