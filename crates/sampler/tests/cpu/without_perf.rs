//! What is left where perf_event is denied.

use std::io::Read;
use std::path::Path;
use std::process::{Command, Stdio};

use spanwise_sampler::cpu::{Sampler, Thread};
use spanwise_symbols::Registers;

use crate::environment::in_child;
use crate::off_cpu::assert_both_waits;
use crate::programs::Programs;
use crate::recording::{FAST, Program, Session, now};

fn polled(command: &mut Command) -> Session {
    let program = Program::start(command);
    Session::of(Sampler::without_perf(&[program.0.id()], FAST), program)
}

#[test]
fn under_seccomp_the_reason_is_given_and_waits_are_still_found() {
    let programs = Programs::new();
    let start = |_: &Path, tests: &Path| {
        let mut denied = programs.build_as("denied", "denied.c");
        denied.arg(tests);
        denied
    };
    in_child(start, || {
        assert!(Sampler::for_children(FAST).err().unwrap().contains("seccomp"));
        programs.build("waits.c");
        let mut shell = Command::new("sh");
        let mut session =
            polled(shell.args(["-c", "./program; true"]).current_dir(programs.path("")));
        assert_both_waits(&mut session);
        assert_eq!(session.finish().remarks, [""; 0]);
    });
}

#[test]
fn an_exec_is_noticed() {
    let programs = Programs::new();
    programs.build("waits.c");
    let mut shell = Command::new("sh");
    let mut session =
        polled(shell.args(["-c", "read x; exec ./program"]).current_dir(programs.path("")));
    session.poll_until(|session| !session.recording.waits.is_empty());
    std::io::Write::write_all(session.program.0.stdin.as_mut().unwrap(), b"\n").unwrap();
    assert_both_waits(&mut session);
    assert_eq!(session.recording.processes, [session.program.0.id(); 2]);
}

#[cfg(target_arch = "x86_64")]
#[test]
fn a_stack_that_the_program_copies_becomes_a_sample() {
    let programs = Programs::new();
    let mut session = polled(programs.build("copies_stack.c -w").stdout(Stdio::piped()));
    let mut copy = Vec::new();
    session.program.0.stdout.take().unwrap().read_to_end(&mut copy).unwrap();
    let [pc, sp, fp] = [0, 1, 2].map(|index| u64::from_le_bytes(copy.as_chunks().0[index]));
    let thread = Thread { pid: session.program.0.id(), tid: session.program.0.id() };
    session.sampler.add_sample(thread, now(), Registers { pc, sp, fp, lr: 0 }, &copy[24..]);
    assert_eq!(session.finish().whole_through(&["spin", "main"]).len(), 1);
}
