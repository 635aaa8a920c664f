use super::*;

#[test]
fn records_round_trip() {
    let (name, time) = (Slot::new(SLOTS - 1), Ticks(u64::MAX));
    let records = [
        Record::Push { name, stack: Stack(255), depth: DEPTH_MASK, time },
        Record::Pop { stack: Stack::ROCTX, depth: 0, time },
        Record::Name { slot: name, offset: 7, last: true, text: b"nine \xff\0 b" },
        Record::Name { slot: name, offset: 0, last: false, text: &[b'x'; TEXT_BYTES] },
        Record::Name { slot: name, offset: 0, last: true, text: b"" },
        Record::Argument { key: name, form: Form::Extent, value: u64::MAX, third: u32::MAX },
        Record::Faults { fault: Fault::UnknownRecord, count: 3 },
    ];
    let words: Vec<u64> = records.iter().flat_map(|r| r.encode(<[u64]>::to_vec)).collect();
    let mut rest = &words[..];
    assert_eq!(std::iter::from_fn(|| Record::decode(&mut rest)).collect::<Vec<_>>(), records);
    assert!(rest.is_empty());
}

#[test]
fn nonsense_is_left_in_place() {
    let unknown_kind = [header(200, 1)];
    let too_long = [header(PUSH, 3), 0];
    let no_length = [header(PUSH, 0), 0];
    let text_beyond_its_record = [header(NAME, 2), 1 << 32];
    let unknown_form = [header(ARGUMENT, 3) | 200 << 32, 0, 0];
    for words in [&unknown_kind[..], &too_long, &no_length, &text_beyond_its_record, &unknown_form]
    {
        let mut rest = words;
        assert_eq!(Record::decode(&mut rest), None);
        assert_eq!(rest, words);
    }
}
