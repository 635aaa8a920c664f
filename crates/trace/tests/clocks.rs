//! Files from hosts whose clocks disagree, with meetings whose true times are known.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use spanwise_trace::*;

const SECOND: Nanos = 1_000_000_000;
const LATENCY: Nanos = 2_000;

/// What its clock shows at a true time, and by how much its real time is ahead.
type Host = (fn(Nanos) -> Nanos, Nanos);

const TRUE: Host = (|time| time + 1_000 * SECOND, 0);
const FAST: Host = (|time| time + 7 * SECOND + time / 20_000, 50_000_000);
const SLOW: Host = (|time| time + 9_000 * SECOND - time / 20_000, 3 * SECOND);
/// Its rate swings by 20 ppm every ten minutes.
const STEERED: Host =
    (|time| time + SECOND + (2e6 * (1.0 + (time as f64 / 1e11).sin())) as Nanos, 0);

/// Each host has one rank. The meetings are in true times.
fn open(hosts: &[Host], meetings: impl Fn(usize) -> Vec<Meeting>) -> Trace {
    let folder = tempfile::tempdir().unwrap();
    for (rank, &(clock, skew)) in hosts.iter().enumerate() {
        let own = |time| if time == 0 { 0 } else { clock(time) };
        let sample = meetings(rank).into_iter().map(|Meeting { id, arrived, left }| Meeting {
            id,
            arrived: own(arrived),
            left: own(left),
        });
        let recording = Recording {
            clock: rank.to_string(),
            start: clock(0),
            real_time: 1_700_000_000 * SECOND + skew,
            ..Recording::default()
        };
        let facts = [
            Fact::Recording(recording),
            Fact::Membership(ProcessId(1), Membership { rank: rank as u32, size: 9 }),
            Fact::Meetings(ProcessId(1), 1, sample.collect()),
        ];
        let mut writer = Writer::new(Vec::new()).unwrap();
        writer.define(&facts.map(Definition::Fact)).unwrap();
        std::fs::write(folder.path().join(format!("{rank}.trace")), writer.into_inner()).unwrap();
    }
    Trace::open(&[folder.path().into()], Window::ALL).unwrap()
}

/// One each second. `last` says who arrives last, 5 ms after the rest.
fn barriers(rank: usize, count: u64, last: fn(u64) -> usize) -> Vec<Meeting> {
    let barrier = |id: u64| Meeting {
        id,
        arrived: id * SECOND - if last(id) == rank { 0 } else { 5_000_000 },
        // Now and then a rank has lost its processor.
        left: id * SECOND + LATENCY + if id % 7 == rank as u64 { 3_000_000 } else { id * 37 % 500 },
    };
    (1..=count).map(barrier).collect()
}

/// The true error of the last host against the first, the stated one, and the stated bound.
fn errors(trace: &Trace, hosts: &[Host], seconds: u64) -> (Nanos, Nanos, Nanos) {
    let last = hosts.len() - 1;
    let aligned = |rank: usize, second| trace.files[rank].align(hosts[rank].0(second * SECOND));
    let error = |second| aligned(last, second).abs_diff(aligned(0, second));
    let Accuracy::Measured { error: stated, bound, .. } = trace.files[last].alignment.accuracy
    else {
        panic!("{:?}", trace.files[last].alignment)
    };
    ((1..=seconds).map(error).max().unwrap(), stated, bound)
}

#[test]
fn barriers_that_each_rank_ends_in_turn_give_a_tight_bound() {
    let hosts = [TRUE, FAST];
    let trace = open(&hosts, |rank| barriers(rank, 50, |id| id as usize % 2));
    let (error, _, bound) = errors(&trace, &hosts, 50);
    assert!(error <= bound && bound < 2 * LATENCY, "{error} {bound}");
    let alignment = &trace.files[1].alignment;
    let time = FAST.0(20 * SECOND);
    assert!(alignment.invert(alignment.apply(time)).abs_diff(time) <= 1);
}

#[test]
fn a_rank_that_is_always_late_does_not_shift_its_clock() {
    let hosts = [TRUE, SLOW];
    let (error, stated, bound) =
        errors(&open(&hosts, |rank| barriers(rank, 50, |_| 1)), &hosts, 50);
    assert!(error <= stated && stated < 10_000 && bound > 4_000_000, "{error} {stated} {bound}");
}

#[test]
fn a_clock_that_is_steered_is_followed_for_an_hour() {
    let hosts = [TRUE, STEERED];
    let trace = open(&hosts, |rank| barriers(rank, 3_600, |id| id as usize % 2));
    let (error, stated, _) = errors(&trace, &hosts, 3_600);
    assert!(error <= stated && stated < 50_000, "{error} {stated}");
}

/// To the next rank, and unless it is `one_way` back again.
fn messages(rank: usize, one_way: bool) -> Vec<Meeting> {
    let ends = (1..=20).flat_map(|step| {
        let (time, id) =
            (step * SECOND, move |from: usize, to: usize| step << 8 | (from << 4 | to) as u64);
        let peers = [rank + 1].into_iter().chain(rank.checked_sub(1));
        peers.flat_map(move |peer| {
            let sent = Meeting { id: id(rank, peer), arrived: time, left: 0 };
            let received = Meeting { id: id(peer, rank), arrived: 0, left: time + LATENCY };
            let ends = [(sent, rank < peer), (received, peer < rank)];
            ends.into_iter().filter(move |&(_, is_onward)| is_onward || !one_way)
        })
    });
    ends.map(|(meeting, _)| meeting).collect()
}

#[test]
fn hosts_that_never_meet_are_aligned_through_their_neighbours() {
    let hosts = [TRUE, SLOW, FAST];
    let (error, _, bound) = errors(&open(&hosts, |rank| messages(rank, false)), &hosts, 20);
    assert!(error <= bound && bound.abs_diff(2 * LATENCY) < 100, "{error} {bound}");
}

#[test]
fn messages_in_one_direction_leave_it_to_real_time() {
    let trace = open(&[TRUE, FAST], |rank| messages(rank, true));
    assert_eq!(trace.files[1].alignment.accuracy, Accuracy::RealTime);
    assert_eq!(trace.files[1].align(FAST.0(0)) - trace.start, FAST.1);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(300) })]

    #[test]
    fn no_meetings_make_time_run_backwards(
        times in prop::collection::vec(prop::array::uniform4(prop_oneof![0..3u64, 0..100 * SECOND, any::<u64>()]), 0..80),
        mut probes in prop::collection::vec(0..200 * SECOND, 50),
    ) {
        let meetings = |rank: usize| {
            let meeting = |(id, times): (u64, &[u64; 4])| Meeting { id, arrived: times[2 * rank], left: times[2 * rank + 1] };
            (0..).zip(&times).map(meeting).collect()
        };
        let host: Host = (|time| time.max(1), 0);
        let trace = open(&[host; 2], meetings);
        probes.sort();
        prop_assert!(probes.iter().map(|&time| trace.files[1].align(time)).is_sorted());
    }
}
