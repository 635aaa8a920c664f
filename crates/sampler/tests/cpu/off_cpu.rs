//! When threads wait, and where.

use std::process::Command;

use spanwise_sampler::cpu::{Options, Sampler};

use crate::programs::{Programs, on_one_cpu};
use crate::recording::{FAST, Program, Recording, Session, has_in_order, now};

/// Of `waits.c`.
#[track_caller]
pub fn assert_both_waits(session: &mut Session) {
    let (reader, joiner) = (session.wait_in("read_input"), session.wait_in("join"));
    assert_eq!((reader.thread.pid, joiner.thread.tid), (joiner.thread.pid, joiner.thread.pid));
    let (reader, joiner) = (reader.stack.unwrap(), joiner.stack.unwrap());
    let names = session.recording.names(&reader);
    let ours = ["read_input", "with_varying_frame", "reader"];
    assert!(!reader.cut && names.windows(3).any(|three| three == ours), "{names:?}");
    let names = session.recording.names(&joiner);
    assert!(!joiner.cut && has_in_order(&names, &["join", "main"]), "{names:?}");
}

#[test]
fn a_blocked_thread_has_its_whole_stack_with_or_without_frame_pointers() {
    let programs = Programs::new();
    for flags in ["-O2", "-fno-omit-frame-pointer", "-O0 -fno-omit-frame-pointer"] {
        assert_both_waits(&mut Session::start(
            &mut programs.build(&format!("waits.c {flags}")),
            FAST,
        ));
    }
}

#[test]
fn a_long_wait_comes_in_pieces_that_end_when_it_does() {
    let programs = Programs::new();
    let mut session = Session::start(&mut programs.build("waits.c"), FAST);
    let first = session.wait_in("read_input");
    let released = now();
    let recording = session.finish();
    let pieces: Vec<_> = recording.waits.iter().filter(|it| it.stack == first.stack).collect();
    let (last, earlier) = pieces.split_last().unwrap();
    assert!(!earlier.is_empty() && earlier.iter().all(|piece| piece.unfinished));
    assert!(pieces.windows(2).all(|pair| pair[0].end == pair[1].start));
    assert!(!last.unfinished && !last.preempted && (released..now()).contains(&last.end));
}

#[test]
fn threads_that_were_asleep_before_the_attach_are_found() {
    let programs = Programs::new();
    let mut first = Session::start(&mut programs.build("waits.c"), FAST);
    first.wait_in("read_input");
    let sampler = Sampler::attach(&[first.program.0.id()], FAST).unwrap();
    assert_both_waits(&mut Session::of(sampler, first.program));
}

#[test]
fn sharing_a_cpu_shows_as_preemption_and_no_sample_falls_in_a_wait() {
    let programs = Programs::new();
    programs.build("split.c");
    let mut pair = on_one_cpu("./program & ./program; wait");
    let recording = Recording::of(pair.current_dir(programs.path("")));
    let thread = recording.whole_through(&["major"])[0].thread;
    let waits: Vec<_> = recording.waits.iter().filter(|wait| wait.thread == thread).collect();
    assert!(waits.iter().filter(|wait| wait.preempted && wait.stack.is_none()).count() > 10);
    for sample in recording.samples.iter().filter(|sample| sample.thread == thread) {
        assert!(!waits.iter().any(|wait| (wait.start..wait.end).contains(&sample.time)));
    }
}

#[test]
fn waits_can_be_left_out() {
    let sampler = Sampler::for_children(Options { off_cpu: false, ..FAST }).unwrap();
    let recording =
        Session::of(sampler, Program::start(Command::new("sleep").arg("0.05"))).finish();
    assert_eq!((recording.processes.len(), recording.waits.len()), (1, 0));
}
