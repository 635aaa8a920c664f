//! A job larger than any test machine can run, written as its recorders would have.

use super::launch::acts;
use crate::harness::{Recording, Scratch};
use spanwise_trace::*;

const LATE: u32 = 317;
const RANKS_A_HOST: u32 = 4;
const STEP: Nanos = 10_000_000;
const NAMES: [&str; 4] = ["step", "solve", "MPI_Allreduce", "message"];

/// Hosts booted hours apart, and drift by up to 50 ppm.
fn own_time(rank: u32, time: Nanos) -> Nanos {
    let host = u64::from(rank / RANKS_A_HOST);
    (1 + host * 37 % 100) * 1_000_000_000_000 + time - time / 20_000 + time * (host % 11) / 100_000
}

/// The definitions of a rank with one thread, whose real time is up to 50 ms off.
fn begin(rank: u32, size: u32, skew: Nanos) -> Writer<Vec<u8>> {
    let (host, process) = (format!("node{}", rank / RANKS_A_HOST), ProcessId(1));
    let (start, real_time) = (own_time(rank, 0), 1_700_000_000_000_000_000 + skew);
    let facts = [
        Fact::Recording(spanwise_trace::Recording {
            clock: host.clone(),
            host,
            start,
            real_time,
            ..Default::default()
        }),
        Fact::Process(process, Process { pid: 1, rank: Some(rank), ..Process::default() }),
        Fact::Membership(process, Membership { rank, size }),
        Fact::Track(
            TrackId(1),
            Track { process, kind: TrackKind::Thread { tid: 1 }, name: NameId(0) },
        ),
    ];
    let names =
        (1..).zip(NAMES).map(|(id, name)| Definition::Name(NameId(id), name.as_bytes().into()));
    let mut writer = Writer::new(Vec::new()).unwrap();
    writer
        .define(&facts.map(Definition::Fact).into_iter().chain(names).collect::<Vec<_>>())
        .unwrap();
    writer
}

fn store(scratch: &Scratch, rank: u32, time: Nanos, mut writer: Writer<Vec<u8>>) {
    let ending = Ending { time: own_time(rank, time), outcome: Outcome::Exited(0) };
    writer.define(&[Definition::Fact(Fact::Ending(ending))]).unwrap();
    std::fs::create_dir_all(scratch.path("job")).unwrap();
    std::fs::write(scratch.path(&format!("job/rank-{rank:03}.trace")), writer.into_inner())
        .unwrap();
}

fn stored(scratch: &Scratch) -> Recording {
    Recording::new(scratch.path("job").into(), scratch.command(&["true"]).output().unwrap())
}

/// Each rank's kernel takes 6 ms of a step, and the `late` one's 9 ms.
fn write_job(scratch: &Scratch, size: u32, steps: u64, late: Option<u32>) -> Recording {
    for rank in 0..size {
        let mut writer = begin(rank, size, u64::from(rank / RANKS_A_HOST % 6) * 10_000_000);
        let work = if late == Some(rank) { 9_000_000 } else { 6_000_000 };
        let longest = if late.is_some() { 9_000_000 } else { work };
        for first in (0..steps).step_by(40) {
            let (mut batch, mut meetings) = (Batch::default(), Vec::new());
            for step in first..first + 40 {
                let at = |offset| own_time(rank, 1_000 + step * STEP + offset);
                let left = longest + 5_000 + (u64::from(rank) * 131 + step * 17) % 3_000;
                let spans =
                    [(Kind::Range, 0, left + 1), (Kind::Kernel, 0, work), (Kind::Call, work, left)];
                for (name, (kind, start, end)) in (1..).map(NameId).zip(spans) {
                    let event =
                        Event { kind, name, start: at(start), end: at(end), ..Event::default() };
                    batch.push(TrackId(1), event);
                }
                meetings.push(Meeting {
                    id: Meeting::id(1, step),
                    arrived: at(work),
                    left: at(left),
                });
            }
            let meetings = Fact::Meetings(ProcessId(1), first as u32, meetings);
            writer.define(&[Definition::Fact(meetings)]).unwrap();
            writer.events(&batch).unwrap();
        }
        store(scratch, rank, steps * STEP, writer);
    }
    stored(scratch)
}

#[test]
fn among_512_ranks_on_128_hosts_the_late_one_is_found() {
    let scratch = Scratch::new();
    let recording = write_job(&scratch, 512, 2_000, Some(LATE));
    recording.assert_clean();
    let report = recording.report();
    assert_eq!(
        (&report["late_rank"]["rank"], &report["late_rank"]["host"]),
        (&LATE.into(), &"node79".into())
    );
    assert_eq!(report["ranks"].as_array().unwrap().len(), 512);
    let [kernel, range] = [0, 1].map(|row| &report["imbalance"][row]);
    assert_eq!((&kernel["name"], &kernel["max_rank"]), (&"solve".into(), &LATE.into()));
    let milliseconds = |row: &serde_json::Value| {
        ["min_ns", "mean_ns", "max_ns"]
            .map(|field| (row[field].as_u64().unwrap() + 50_000_000) / 100_000_000 * 100)
    };
    assert_eq!([kernel, range].map(milliseconds), [[12_000, 12_000, 18_000], [18_000; 3]]);

    let stated = report["clocks"]["error_ns"].as_u64().unwrap();
    assert!(report["clocks"]["count"] == 128 && stated < 50_000, "{}", report["clocks"]);
    let files = recording.open().files;
    for (rank, file) in (0..).zip(&files) {
        for time in [STEP, 1_000 * STEP, 2_000 * STEP] {
            let error =
                file.align(own_time(rank, time)).abs_diff(files[0].align(own_time(0, time)));
            assert!(error <= stated, "rank {rank} is off by {error}");
        }
    }
    let text = recording.spanwise(&["report"]);
    assert!(text.lines().count() < 60 && text.lines().all(|line| line.len() <= 80), "{text}");
}

#[test]
fn in_a_balanced_job_nobody_is_named() {
    let scratch = Scratch::new();
    let recording = write_job(&scratch, 8, 40, None);
    assert!(
        recording.report()["late_rank"].is_null() && recording.report()["ranks"][7]["rank"] == 7
    );
}

#[test]
fn an_alignment_from_a_moment_of_traffic_is_not_promised_for_the_whole_run() {
    let scratch = Scratch::new();
    let remarks = |recording: Recording| recording.report()["remarks"].to_string();
    assert!(!remarks(write_job(&scratch, 8, 40, None)).contains("spans only"));
    store(&scratch, 1, 6_000 * STEP, begin(1, 8, 0));
    assert!(remarks(stored(&scratch)).contains("That traffic spans only 390 ms"));
}

#[test]
fn a_message_that_seems_to_arrive_before_it_left_keeps_its_arrow() {
    let scratch = Scratch::new();
    for (rank, kind, skew) in [(0, Kind::Send, 900_000), (RANKS_A_HOST, Kind::Receive, 0)] {
        let (mut writer, mut batch, start) =
            (begin(rank, 8, skew), Batch::default(), own_time(rank, STEP));
        let event =
            Event { kind, start, end: start, name: NameId(4), correlation: 1, ..Event::default() };
        batch.push(TrackId(1), event);
        writer.events(&batch).unwrap();
        store(&scratch, rank, 2 * STEP, writer);
    }
    let recording = stored(&scratch);
    assert_eq!(acts(&recording)[1].other_end, Some(0));
    let arrow = "select i.ts - o.ts, extract_arg(i.arg_set_id, 'debug.corrected') from flow \
        join slice o on slice_out = o.id join slice i on slice_in = i.id";
    assert_eq!(recording.perfetto(&[], [arrow, "select count(*) from slice"]), ["0,1", "2"]);
}
