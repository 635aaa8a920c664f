//! OpenMP, Kokkos and pthreads. The programs are in `tests/threading`.

mod kokkos;
mod libgomp;
mod locks;
mod openmp;
mod openmp_tools;
mod toolchain;

use crate::harness::{Span, source};

fn program(name: &str) -> String {
    source(&format!("tests/threading/{name}"))
}

fn named<'a>(spans: &'a [Span], name: &str) -> Vec<&'a Span> {
    spans.iter().filter(|span| span.name == name).collect()
}

/// One argument of each event of that name, sorted.
fn arguments<'a>(spans: &'a [Span], name: &str, key: &str) -> Vec<&'a str> {
    let mut values: Vec<_> = named(spans, name).into_iter().map(|span| span.arg(key)).collect();
    values.sort_unstable();
    values
}

fn is_during(inner: &Span, outer: &Span) -> bool {
    outer.event.start <= inner.event.start && inner.event.end <= outer.event.end
}

/// On the same thread, too.
fn is_inside(inner: &Span, outer: &Span) -> bool {
    inner.track == outer.track && is_during(inner, outer)
}

#[track_caller]
fn assert_each_inside(spans: &[Span], inner: &str, outer: &str) {
    let (inners, outers) = (named(spans, inner), named(spans, outer));
    assert!(!inners.is_empty(), "no {inner}");
    for span in inners {
        assert!(outers.iter().any(|outer| is_inside(span, outer)), "not in {outer}: {span:?}");
    }
}

/// The names of the events that had no partner, which must all be instants.
fn unpaired(spans: &[Span]) -> Vec<&str> {
    let lone = spans.iter().filter(|span| span.args.contains("unpaired=true"));
    lone.inspect(|span| assert_eq!(span.event.duration(), 0)).map(|span| &*span.name).collect()
}

#[test]
fn every_operation_can_be_named() {
    let agent = |file| {
        let path = source(&format!("crates/agent/src/threading/{file}"));
        std::fs::read_to_string(path).unwrap()
    };
    let code = agent("openmp/operation.rs") + &agent("locks.rs");
    let mut names: Vec<_> = code
        .split('"')
        .filter(|word| word.starts_with("omp_") || word.starts_with("pthread_"))
        .filter(|word| !word.contains("_try"))
        .collect();
    let list = include_str!("../../../src/selection/threads.txt");
    let mut listed: Vec<_> = list.split_whitespace().filter(|word| !word.contains('[')).collect();
    names.sort_unstable();
    listed.sort_unstable();
    assert_eq!(names, listed);
}
