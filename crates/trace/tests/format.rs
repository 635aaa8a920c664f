//! What is written is read back, and no cut or flipped byte upsets the reader.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use spanwise_trace::*;
use std::os::unix::fs::FileExt;
use std::path::Path;

const START: Nanos = 1_000;

/// An event with its arguments spelled out, so that it can be compared across batches.
type Plain = (TrackId, Event, Vec<Arg>);

fn value() -> impl Strategy<Value = Value> {
    prop_oneof![
        any::<u64>().prop_map(Value::Unsigned),
        any::<i64>().prop_map(Value::Signed),
        any::<u64>().prop_map(Value::Float),
        any::<u64>().prop_map(Value::Address),
        any::<bool>().prop_map(Value::Bool),
        any::<u32>().prop_map(|id| Value::Text(NameId(id))),
        any::<[u32; 3]>().prop_map(Value::Extent),
    ]
}

fn event() -> impl Strategy<Value = Plain> {
    // Few distinct values, so that columns are often constant and times often tie.
    let number = || prop_oneof![Just(0), 0..4u64, 0..1u64 << 63];
    let args = prop::collection::vec(
        (0..4u32, value()).prop_map(|(key, value)| Arg { key: NameId(key), value }),
        0..3,
    );
    let kinds: Vec<_> = Kind::ALL.into_iter().filter(|&kind| kind != Kind::Counter).collect();
    let times = (START..START + 300, prop_oneof![0..20u64, 0..1u64 << 40]);
    (0..4u32, times, number(), number(), 0..3u32, prop::sample::select(kinds), 0..16u8, args)
        .prop_map(|(track, (start, duration), correlation, value, name, kind, flags, args)| {
            let (name, flags) = (NameId(name), Flags::from_bits_retain(flags));
            let event = Event {
                start,
                end: start + duration,
                correlation,
                value,
                name,
                kind,
                flags,
                args: ArgsId(0),
            };
            (TrackId(track), event, args)
        })
}

fn batches() -> impl Strategy<Value = Vec<Vec<Plain>>> {
    prop::collection::vec(prop::collection::vec(event(), 0..20), 0..6)
}

fn batch_of(events: &[Plain]) -> Batch {
    let mut batch = Batch::default();
    for (track, event, args) in events {
        let args = batch.args.intern(args);
        batch.push(*track, Event { args, ..*event });
    }
    batch.sort();
    batch
}

fn new_writer() -> Writer<Vec<u8>> {
    let mut writer = Writer::new(Vec::new()).unwrap();
    let recording = Recording { start: START, real_time: 1, ..Recording::default() };
    writer.define(&[Definition::Fact(Fact::Recording(recording))]).unwrap();
    writer
}

fn finish(mut writer: Writer<Vec<u8>>) -> Vec<u8> {
    let ending = Ending { time: 1 << 50, outcome: Outcome::Exited(0) };
    writer.define(&[Definition::Fact(Fact::Ending(ending))]).unwrap();
    writer.into_inner()
}

/// The file, and the offset at which each batch ends.
fn write(batches: &[Vec<Plain>], name: &[u8]) -> (Vec<u8>, Vec<u64>) {
    let mut writer = new_writer();
    writer.define(&[Definition::Name(NameId(1), name.into())]).unwrap();
    let mut ends = Vec::new();
    for events in batches {
        writer.checkpoint(&Checkpoint::default()).unwrap();
        writer.events(&batch_of(events)).unwrap();
        ends.push(writer.position());
    }
    (finish(writer), ends)
}

fn open(bytes: &[u8], window: Window) -> Result<Trace, Error> {
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().write_all_at(bytes, 0).unwrap();
    Trace::open(&[file.path().to_owned()], window)
}

fn merged(trace: &Trace) -> Vec<Plain> {
    let mut events = Vec::new();
    let collect = |entry: Entry| {
        events.push((entry.track, Event { args: ArgsId(0), ..entry.event }, entry.args.to_vec()));
        Ok::<_, Error>(())
    };
    trace.for_each(collect).unwrap();
    events
}

fn unordered(trace: &Trace) -> Vec<Plain> {
    let mut events = Vec::new();
    let collect = |batch: &Batch| {
        let plain = |(track, event): (_, &Event)| {
            (track, Event { args: ArgsId(0), ..*event }, batch.args.get(event.args).to_vec())
        };
        events.extend(batch.events().map(plain));
    };
    trace.files[0].for_each_batch(0, collect).unwrap();
    events
}

fn as_set(events: &[Plain]) -> Vec<String> {
    let mut lines: Vec<_> = events.iter().map(|event| format!("{event:?}")).collect();
    lines.sort();
    lines
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(1000) })]

    #[test]
    fn a_trace_round_trips(batches in batches(), name in any::<Vec<u8>>()) {
        let trace = open(&write(&batches, &name).0, Window::ALL).unwrap();
        let read = merged(&trace);
        prop_assert!(read.is_sorted_by_key(|(_, event, _)| event.start));
        prop_assert_eq!(as_set(&read), as_set(&batches.concat()));
        prop_assert_eq!(as_set(&unordered(&trace)), as_set(&read));
        prop_assert_eq!(trace.files[0].catalog.name(NameId(1)), name);
        prop_assert_eq!(trace.files[0].damaged_bytes(), 0);
    }

    #[test]
    fn a_window_holds_just_what_overlaps_it(mut batches in batches(), from in 1..320u64, length in 1..200u64) {
        // Short spans in order of their end, as a recorder writes them, so that seeking can skip.
        let mut events = batches.concat();
        events.iter_mut().for_each(|(_, event, _)| event.end = event.start + event.duration() % 60);
        events.sort_by_key(|(_, event, _)| event.end);
        batches = events.chunks(5).map(<[Plain]>::to_vec).collect();

        let trace = open(&write(&batches, b"").0, Window { from, to: from + length }).unwrap();
        let (from, to) = (START + from, START + from + length);
        events.retain(|(_, event, _)| (from..to).contains(&event.start) || event.start < from && from < event.end);
        for (_, event, _) in events.iter_mut().filter(|(_, event, _)| event.start < from || event.end > to) {
            *event = Event { start: event.start.max(from), end: event.end.min(to), flags: event.flags | Flags::CLIPPED, ..*event };
        }
        prop_assert_eq!(as_set(&merged(&trace)), as_set(&events));
        prop_assert_eq!(as_set(&unordered(&trace)), as_set(&events));
    }

    #[test]
    fn a_cut_keeps_every_whole_block(batches in batches(), cut in any::<prop::sample::Index>()) {
        let (bytes, ends) = write(&batches, b"name");
        let cut = cut.index(bytes.len());
        let trace = open(&bytes[..cut], Window::ALL).unwrap();
        let whole = ends.iter().filter(|&&end| end <= cut as u64).count();
        prop_assert_eq!(as_set(&merged(&trace)), as_set(&batches[..whole].concat()));
        prop_assert_eq!(trace.files[0].catalog.ending, None);
    }

    #[test]
    fn a_flipped_byte_costs_only_its_block(batches in batches(), at in any::<prop::sample::Index>(), bits in 1..=255u8, from in 0..300u64) {
        let (mut bytes, ends) = write(&batches, b"name");
        let at = at.index(bytes.len());
        bytes[at] ^= bits;
        let trace = match open(&bytes, Window::ALL) {
            Err(Error::TooNew { .. }) if (8..12).contains(&at) => return Ok(()),
            other => other.unwrap(),
        };
        let read = as_set(&merged(&trace));
        let hit = ends.iter().position(|&end| (at as u64) < end);
        let others: Vec<_> = (0..batches.len()).filter(|&index| Some(index) != hit).flat_map(|index| batches[index].clone()).collect();
        let intact = read == as_set(&batches.concat());
        prop_assert!(intact || read == as_set(&others));
        prop_assert!(intact || trace.files[0].damaged_bytes() > 0);
        merged(&open(&bytes, Window { from, to: from + 50 }).unwrap());
    }
}

fn span(kind: Kind, start: Nanos, end: Nanos, correlation: u64) -> Event {
    Event { kind, start: START + start, end: START + end, correlation, ..Event::default() }
}

fn plain(events: &[(u32, Event)]) -> Batch {
    batch_of(
        &events
            .iter()
            .map(|&(track, event)| (TrackId(track), event, Vec::new()))
            .collect::<Vec<_>>(),
    )
}

fn checkpoint(time: Nanos, state: &[(u32, Event)]) -> Checkpoint {
    Checkpoint { time: START + time, state: plain(state), ..Checkpoint::default() }
}

fn links(trace: &Trace) -> Vec<(LinkKind, Nanos, Nanos)> {
    let mut links = Vec::new();
    let collect = |entry: Entry| {
        links.extend(
            entry
                .links
                .iter()
                .map(|link| (link.kind, link.from.start - START, entry.event.start - START)),
        );
        Ok::<_, Error>(())
    };
    trace.for_each(collect).unwrap();
    links
}

#[test]
fn a_window_needs_no_earlier_segment() {
    let mut writer = new_writer();
    let launch = (1, span(Kind::Call, 10, 20, 7));
    let counter = (3, Event { value: 42, ..span(Kind::Counter, 30, 30, 0) });
    let first = writer.position() as usize;
    writer.checkpoint(&checkpoint(0, &[])).unwrap();
    writer.events(&plain(&[launch, counter])).unwrap();
    let early_segment = first..writer.position() as usize;
    writer.define(&[Definition::Name(NameId(1), b"early"[..].into())]).unwrap();
    writer.checkpoint(&checkpoint(100, &[launch, counter])).unwrap();
    writer.events(&plain(&[(2, span(Kind::Kernel, 160, 170, 7))])).unwrap();
    writer.checkpoint(&checkpoint(200, &[])).unwrap();
    writer.events(&plain(&[(1, span(Kind::Range, 5, 290, 0))])).unwrap();
    let mut bytes = finish(writer);
    bytes[early_segment].fill(0);

    let trace = open(&bytes, Window { from: 150, to: 180 }).unwrap();
    let events: Vec<_> = merged(&trace)
        .iter()
        .map(|(_, e, _)| (e.kind, e.start - START, e.end - START, e.value))
        .collect();
    assert_eq!(
        events,
        [(Kind::Range, 150, 180, 0), (Kind::Counter, 150, 150, 42), (Kind::Kernel, 160, 170, 0)]
    );
    assert_eq!(links(&trace), [(LinkKind::Launch, 10, 160)]);
    assert_eq!(*trace.files[0].catalog.name(NameId(1)), *b"early");
    assert_eq!(trace.files[0].damaged_bytes(), 0, "the wiped segment was never visited");
    assert!(open(&bytes, Window::ALL).unwrap().files[0].damaged_bytes() > 0);
}

#[test]
fn a_cut_trace_has_its_open_ranges_once() {
    let open_at =
        |start| (1, Event { flags: Flags::UNFINISHED, ..span(Kind::Range, start, 100, 0) });
    let mut writer = new_writer();
    writer.checkpoint(&checkpoint(100, &[open_at(1), open_at(2)])).unwrap();
    writer.events(&plain(&[(1, span(Kind::Range, 2, 150, 0))])).unwrap();
    let trace = open(&writer.into_inner(), Window::ALL).unwrap();
    let events: Vec<_> =
        merged(&trace).iter().map(|(_, e, _)| (e.start - START, e.end - START, e.flags)).collect();
    assert_eq!(events, [(1, 150, Flags::UNFINISHED), (2, 150, Flags::empty())]);
}

#[test]
fn a_wait_links_the_work_before_the_signal_to_the_work_after_the_wait() {
    let link = |kind, correlation| Event { value: 1, ..span(kind, 10, 10, correlation) };
    let kernel = |start, correlation| span(Kind::Kernel, start, start + 5, correlation);
    let mut writer = new_writer();
    let signaller =
        [(1, kernel(20, 1)), (1, kernel(30, 2)), (1, link(Kind::Signal, 4)), (1, kernel(40, 5))];
    let waiter =
        [(0, kernel(25, 3)), (0, link(Kind::Wait, 6)), (0, kernel(50, 7)), (0, kernel(60, 8))];
    writer.events(&plain(&[signaller, waiter].concat())).unwrap();
    assert_eq!(links(&open(&finish(writer), Window::ALL).unwrap()), [(LinkKind::Wait, 30, 50)]);
}

#[test]
fn large_batches_are_split_and_merge_again() {
    let events: Vec<_> = (0..200_000)
        .map(|index| (index as u32 % 3, span(Kind::Range, index * 200_000, 50_000_000_000, 0)))
        .collect();
    let mut writer = new_writer();
    writer.events(&plain(&events)).unwrap();
    let read = merged(&open(&finish(writer), Window::ALL).unwrap());
    assert!(read.iter().map(|&(track, event, _)| (track.0, event)).eq(events));
}

#[test]
fn files_on_different_clocks_are_aligned_by_real_time() {
    let folder = tempfile::tempdir().unwrap();
    for (clock, start, real_time) in [("a", 100, 5_000_000), ("b", 900_000, 4_000_000)] {
        let mut writer = Writer::new(Vec::new()).unwrap();
        let recording = Recording { clock: clock.into(), start, real_time, ..Recording::default() };
        writer.define(&[Definition::Fact(Fact::Recording(recording))]).unwrap();
        writer
            .events(&plain(&[(1, Event { start: start + 7, end: start + 8, ..Event::default() })]))
            .unwrap();
        std::fs::write(folder.path().join(format!("{clock}.trace")), finish(writer)).unwrap();
    }
    let trace = Trace::open(&[folder.path().to_owned()], Window::ALL).unwrap();
    let starts: Vec<_> =
        merged(&trace).iter().map(|(_, event, _)| event.start - trace.start).collect();
    assert_eq!(starts, [7, 1_000_007]);
}

#[test]
fn a_newer_version_is_refused_by_name() {
    let mut bytes = finish(new_writer());
    bytes[8] = 9;
    let message = open(&bytes, Window::ALL).err().unwrap().to_string();
    assert!(
        message.contains("format version 9") && message.contains("up to version 1"),
        "{message}"
    );
}

#[test]
fn other_files_are_not_traces() {
    assert!(matches!(open(b"{\"traceEvents\": []}", Window::ALL), Err(Error::NotATrace(_))));
    assert!(matches!(
        Trace::open(&[Path::new("/no/such/trace").into()], Window::ALL),
        Err(Error::Io { .. })
    ));
}
