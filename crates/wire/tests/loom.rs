//! Explores the interleavings and memory orderings of the ring. Build with `--cfg loom`.
#![cfg(loom)]

use loom::sync::Arc;
use loom::sync::atomic::AtomicU64;
use loom::thread;
use spanwise_wire::ring::{Consumer, Pool, Producer, RingId};
use std::collections::BTreeMap;

struct Memory {
    owners: Vec<AtomicU64>,
    words: Vec<AtomicU64>,
}

impl Memory {
    /// Pages that hold `records` two-word records each.
    fn new(pages: usize, records: usize) -> Arc<Self> {
        let zeroes = |count| (0..count).map(|_| AtomicU64::new(0)).collect();
        Arc::new(Self { owners: zeroes(pages), words: zeroes(pages * (1 + 2 * records)) })
    }

    fn pool(&self) -> Pool<'_> {
        Pool::new(&self.owners, &self.words)
    }
}

type Received = BTreeMap<u32, Vec<u64>>;

/// Tries once to write each record, and returns the words of those that went in.
fn produce(
    memory: &Arc<Memory>,
    process: u32,
    records: u64,
    finish: bool,
) -> thread::JoinHandle<Vec<u64>> {
    let memory = memory.clone();
    thread::spawn(move || {
        let mut producer = Producer::new(RingId::new(process, 0));
        let mut written = Vec::new();
        for number in 1..=records {
            let record = [u64::from(process) * 100 + number, number];
            let fits = producer.append(&record)
                || producer.next_page(&memory.pool(), 0).is_some() && producer.append(&record);
            if fits {
                written.extend(record);
            }
        }
        if finish {
            producer.finish();
        }
        written
    })
}

fn drain(consumer: &mut Consumer, received: &mut Received) {
    consumer.drain(|ring, words| {
        assert_eq!(words.len() % 2, 0, "half a record");
        received.entry(ring.process()).or_default().extend(words);
    });
}

fn all_pages_are_free(memory: &Memory) -> bool {
    let mut producer = Producer::new(RingId::new(9, 0));
    memory.owners.iter().all(|_| producer.next_page(&memory.pool(), 0).is_some())
}

fn model(body: fn()) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(3);
    builder.check(body);
}

#[test]
fn records_arrive_whole_and_in_order_while_pages_are_recycled() {
    model(|| {
        let memory = Memory::new(2, 1);
        let producer = produce(&memory, 1, 3, true);
        let (mut consumer, mut received) = (Consumer::new(memory.pool()), Received::new());
        drain(&mut consumer, &mut received);
        drain(&mut consumer, &mut received);
        let written = producer.join().unwrap();
        drain(&mut consumer, &mut received);
        assert!(written.len() >= 4, "two pages take at least two records");
        assert_eq!(received[&1], written);
        assert!(all_pages_are_free(&memory));
    });
}

#[test]
fn two_threads_never_share_a_page() {
    model(|| {
        let memory = Memory::new(1, 2);
        let producers = [produce(&memory, 1, 1, true), produce(&memory, 2, 1, true)];
        let (mut consumer, mut received) = (Consumer::new(memory.pool()), Received::new());
        drain(&mut consumer, &mut received);
        let written = producers.map(|producer| producer.join().unwrap());
        drain(&mut consumer, &mut received);
        assert!(written.iter().any(|words| !words.is_empty()));
        assert_eq!([1, 2].map(|process| received.remove(&process).unwrap_or_default()), written);
    });
}

#[test]
fn a_dead_process_leaves_its_records_and_frees_its_pages() {
    model(|| {
        let memory = Memory::new(2, 2);
        let producer = produce(&memory, 1, 3, false);
        let (mut consumer, mut received) = (Consumer::new(memory.pool()), Received::new());
        drain(&mut consumer, &mut received);
        let written = producer.join().unwrap();
        drain(&mut consumer, &mut received);
        consumer.reclaim(|process| process == 1);
        assert_eq!(written.len(), 6);
        assert_eq!(received[&1], written);
        assert!(all_pages_are_free(&memory));
    });
}
