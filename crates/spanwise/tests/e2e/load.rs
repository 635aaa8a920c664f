//! Many events, many threads, and small buffers.

use crate::harness::*;
use spanwise_trace::{Entry, Error, Flags, Kind};
use std::collections::HashMap;

/// Checks that the events and the lost ones add up, and returns how many were lost.
fn flood(options: &[&str], pairs: u64) -> u64 {
    let scratch = Scratch::new();
    let recording = scratch.record(
        &[options, &["--buffer-size=512K", &scratch.build("flood.c"), "16", &pairs.to_string()]]
            .concat(),
    );
    let report = recording.report();
    let (kept, lost) =
        (report["events"].as_u64().unwrap(), report["lost_events"].as_u64().unwrap());
    assert_eq!(kept + lost, 16 * 2 * pairs + numbers(&recording.stdout)[0]);

    // No range may cross another, and where nothing was lost each inner has its own outer.
    let (trace, mut outer_ends) = (recording.open(), HashMap::new());
    let check = |Entry { track, event, .. }: Entry| {
        if event.kind == Kind::Range {
            let outer_end = outer_ends.entry(track).or_insert(None);
            if *trace.files[0].catalog.name(event.name) == *b"outer" {
                assert!(
                    outer_end.replace(event.end).is_none_or(|end| lost > 0 && end <= event.start)
                );
            } else if lost == 0 {
                assert!(
                    outer_end.take().is_some_and(|end| event.end <= end)
                        && !event.flags.contains(Flags::UNFINISHED)
                );
            } else {
                assert!(outer_end.is_none_or(|end| event.end <= end || end <= event.start));
            }
        }
        Ok::<_, Error>(())
    };
    trace.for_each(check).unwrap();
    // Saved summaries give what the events give.
    assert_eq!(recording.report_with(&["--to", "1h"])["ranges"], report["ranges"]);
    lost
}

#[test]
fn fifty_million_ranges_through_a_small_buffer_add_up_s8() {
    // Some may be lost if this machine starves the recorder for 100 ms.
    assert!(flood(&[], 1_562_500) < 5_000_000);
}

#[test]
fn lossy_counts_exactly_what_it_drops_s8() {
    assert!(flood(&["--lossy"], 400_000) > 0);
}

#[test]
fn twenty_thousand_short_threads_s16() {
    let scratch = Scratch::new();
    let recording =
        scratch.record_under(&["prlimit", "--nofile=64"], &[&scratch.build("short_threads.c")]);
    recording.assert_counts("ranges", &[("short", 20_000)]);
    let sizes = numbers(&recording.stdout);
    let growth: Vec<_> =
        (0..4).map(|index| sizes[4 + index].saturating_sub(sizes[index])).collect();
    assert!(
        growth[0] < 2_000 && growth[1] == 0 && growth[2] < 20_000 && growth[3] == 0,
        "{sizes:?}"
    );
}

#[test]
fn more_threads_than_pages_lose_nothing() {
    let scratch = Scratch::new();
    let recording = scratch.record(&["--buffer-size=256K", &scratch.build("crowd.c")]);
    recording.assert_counts("ranges", &[("inside", 200)]);
    assert_eq!(recording.column("ranges", "unfinished")["inside"], 0);
}

/// Set `SOAK_SECONDS=600` for the scenario's full length.
#[test]
fn memory_stays_flat_s22() {
    let (scratch, seconds) = (Scratch::new(), std::env::var("SOAK_SECONDS").unwrap_or("20".into()));
    let recording = scratch
        .record_under(&["prlimit", "--data=1000000000"], &[&scratch.build("steady.c"), &seconds]);
    let &[early_program, early_recorder, program, recorder, rounds] =
        &numbers(&recording.stdout)[..]
    else {
        panic!("{}", recording.stdout)
    };
    println!("{}", recording.stdout);
    assert!(
        program < early_program + 1_000 && recorder < early_recorder + 10_000,
        "{}",
        recording.stdout
    );
    assert_eq!(
        recording.report()["events"].as_u64().unwrap()
            + recording.report()["lost_events"].as_u64().unwrap(),
        13 * rounds
    );
}

#[test]
fn a_hundred_million_ranges_give_a_summary_and_a_window_in_bounded_memory_s19() {
    let scratch = Scratch::new();
    let recording = scratch.record(&[&scratch.build("long_run.c")]);
    let trace = recording.trace.to_str().unwrap();
    let bounded = |arguments: &[&str]| {
        let command = [&["prlimit", "--data=256000000", SPANWISE], arguments, &[trace]].concat();
        succeed(&mut scratch.command(&command))
    };
    let report: serde_json::Value =
        serde_json::from_str(&bounded(&["report", "--json", "--to", "1h"])).unwrap();
    let [events, lost, wall] =
        ["events", "lost_events", "wall_ns"].map(|field| report[field].as_u64().unwrap());
    assert_eq!(events + lost, 100_000_250);
    let (from, to) = (format!("{}ns", wall - 2_000_000_000), format!("{}ns", wall - 1_000_000_000));
    let window = ["--from", &from, "--to", &to];
    bounded(&[&["export", "-o", "window"], &window[..]].concat());
    let slow = "select distinct name, (select sum(dur) > 5e8 and sum(dur) <= 1e9 from slice where category = 'range') from slice where category = 'range'";
    assert_eq!(recording.perfetto(&window, [slow]), ["slow,1"]);
}
