//! Ranks on hosts whose clocks disagree.

use super::launch::*;
use crate::harness::*;
use spanwise_trace::Nanos;

/// For each rank: the seconds by which its time namespace is ahead, its drift in parts per
/// million, and the milliseconds by which its real time is ahead.
const HOSTS: [(u64, i64, i64); 3] = [(5_000, 0, 0), (100, 50, 50), (90_000, -50, -50)];

/// What the rank's clock shows at a true time.
fn own_time(rank: usize, time: Nanos) -> Nanos {
    let (offset, drift, _) = HOSTS[rank];
    let time = i128::from(time + offset * 1_000_000_000);
    (time + time * i128::from(drift) / 1_000_000) as Nanos
}

fn true_time(rank: usize, own: Nanos) -> Nanos {
    let (offset, drift, _) = HOSTS[rank];
    (i128::from(own) * 1_000_000 / i128::from(1_000_000 + drift)) as Nanos - offset * 1_000_000_000
}

#[test]
fn skewed_and_drifting_hosts_align_within_50_us() {
    let job = Job::new(Mpi::Open);
    let clock =
        job.scratch.compile(&source("tests/mpi/skewed_clock.c"), "clock.so", &["-shared", "-fPIC"]);
    let (program, trace) = (job.build("bursts.c", &[]), job.scratch.path("job"));
    let launcher = job.launcher();
    let mut command = job.scratch.command(&[&launcher[0]]);
    command.args(&launcher[1..]);
    for (rank, (offset, drift, skew)) in HOSTS.into_iter().enumerate() {
        command.args(if rank == 0 { &["1"][..] } else { &[":", "-n", "1"] });
        command.args(["unshare", "--map-current-user", "--time", "--fork"]);
        command.args([format!("--boottime={offset}"), "env".into(), format!("LD_PRELOAD={clock}")]);
        command.args([format!("DRIFT_PPM={drift}"), format!("SKEW_NS={}", skew * 1_000_000)]);
        // The kernel stamps samples, with a clock that the preloaded library cannot bend.
        command.args([SPANWISE, "record", "--no-sample", "-o", &trace, &program]);
    }
    let recording = Recording::new(trace.into(), command.output().unwrap());
    assert!(recording.status.success(), "{}", recording.stderr);
    recording.assert_clean();

    // The trace's clock is rank 0's.
    let (trace, acts) = (recording.open(), acts(&recording));
    let barriers = named(&acts, 0, "MPI_Barrier");
    let moments = barriers.iter().map(|barrier| true_time(0, barrier.event.end));
    let errors = moments.flat_map(|time| {
        [1, 2].map(|rank| trace.files[rank].align(own_time(rank, time)).abs_diff(own_time(0, time)))
    });
    let (worst, stated) = (errors.max().unwrap(), &recording.report()["clocks"]);
    println!("off by {worst} ns at most; the report says {stated}");
    assert!(worst < 50_000);
    // A bound holds between the meetings that were kept, and the first barrier may lie before them.
    assert!(worst < stated["bound_ns"].as_u64().unwrap() + 10_000);
    assert_eq!((&stated["count"], &stated["by_real_time"]), (&3.into(), &0.into()));
    assert!(recording.spanwise(&["report"]).contains("clocks are aligned by MPI"));

    // A window is one stretch of time on every host.
    let time =
        |index: usize| format!("{}ns", barriers[index].event.start - 50_000_000 - trace.start);
    let window = recording.report_with(&["--from", &time(100), "--to", &time(200)]);
    let count = window["calls"][0]["count"].as_u64().unwrap();
    assert!((297..=303).contains(&count), "{count}");
}
