//! The program is never the worse for an attach.

use super::server::*;
use crate::harness::*;
use std::fs;
use std::process::Stdio;
use std::time::Duration;

const BRIEFLY: [&str; 3] = [LEAN[0], LEAN[1], "--duration=1ms"];

/// `busy.c`, in these roles.
struct Busy {
    scratch: Scratch,
    server: Server,
}

impl Busy {
    fn start(roles: &[&str]) -> Self {
        Self::built_with(&[], roles)
    }

    fn built_with(flags: &[&str], roles: &[&str]) -> Self {
        let scratch = Scratch::new();
        let (program, counters) = (build(&scratch, "busy.c", flags), scratch.path("counters"));
        let server = Server::start(&scratch, &[&[&*program, &counters], roles].concat());
        Self { scratch, server }
    }

    /// The agent must get in.
    #[track_caller]
    fn attach(&self, times: u32) {
        for _ in 0..times {
            let recording = try_attach(&self.scratch, &[], self.server.pid(), &BRIEFLY);
            let is_clean = recording.status.success() && !recording.stderr.contains("missing");
            assert!(is_clean, "{}", recording.stderr);
        }
    }

    #[track_caller]
    fn assert_every_thread_goes_on(&mut self) {
        let rounds = || fs::read(self.scratch.path("counters")).unwrap();
        let before = rounds();
        wait_until(|| {
            assert_eq!(self.server.child.try_wait().unwrap(), None);
            rounds().chunks(8).zip(before.chunks(8)).all(|(now, before)| now != before)
        });
    }
}

#[test]
fn two_hundred_attaches_leave_a_busy_program_going_and_no_larger() {
    // None of its threads sleeps, so one must be caught between two calls.
    let mut busy = Busy::start(&["malloc", "dlopen", "handler", "compute", "malloc"]);
    let pid = busy.server.pid();
    let size = || {
        (
            proc_file(pid, "maps").lines().count(),
            fs::read_dir(format!("/proc/{pid}/fd")).unwrap().count(),
        )
    };
    busy.attach(20);
    let (mappings, descriptors) = size();
    busy.attach(180);
    busy.assert_every_thread_goes_on();
    wait_until(|| !is_attended(pid) && size().0 < mappings + 20 && size().1 <= descriptors + 1);
}

#[test]
fn a_lone_thread_is_caught_outside_malloc_the_loader_and_their_signal_handlers() {
    for role in ["malloc", "dlopen", "handler", "fork"] {
        let mut busy = Busy::start(&[role]);
        busy.attach(8);
        busy.assert_every_thread_goes_on();
    }
}

#[test]
fn a_child_that_is_forked_during_an_attach_can_load_libraries() {
    let slow_loader = program("../attach/slow_loader.c");
    // Only a first attach loads the agent.
    for _ in 0..3 {
        let mut busy = Busy::built_with(&[&slow_loader], &["fork"]);
        busy.attach(2);
        busy.assert_every_thread_goes_on();
    }
}

#[test]
fn no_blocked_call_fails_or_returns_early() {
    for role in ["epoll_wait", "sigtimedwait", "recv", "sleep"] {
        let mut busy = Busy::start(&[role]);
        busy.attach(5);
        busy.assert_every_thread_goes_on();
    }
}

#[test]
fn a_recorder_that_is_killed_at_any_moment_leaves_the_program_running_and_open_to_the_next() {
    let mut busy = Busy::start(&["sleep", "compute"]);
    let pid = busy.server.pid();
    for step in 0..40 {
        let (mut command, _) = attacher(&busy.scratch, &[], pid, &LEAN);
        let mut recorder = command.stderr(Stdio::null()).spawn().unwrap();
        std::thread::sleep(Duration::from_micros(step * step * 30));
        signal(recorder.id(), [libc::SIGKILL, libc::SIGKILL, libc::SIGTERM][step as usize % 3]);
        recorder.wait().unwrap();
    }
    busy.assert_every_thread_goes_on();
    let attached = Attached::to(&busy.scratch, pid, &LEAN);
    assert!(is_attended(pid));
    signal(attached.recorder.id(), libc::SIGKILL);
    attached.wait();
    wait_until(|| !is_attended(pid));
    busy.attach(1);
    busy.assert_every_thread_goes_on();
}

#[test]
fn a_stopped_program_stays_stopped_until_its_user_continues_it() {
    let mut busy = Busy::start(&["sleep"]);
    let pid = busy.server.pid();
    signal(pid, libc::SIGSTOP);
    wait_until(|| proc_file(pid, "stat").contains(") T "));
    let recording = try_attach(&busy.scratch, &[], pid, &["--duration=1ms"]);
    recording.assert_warns("it is stopped");
    assert!(proc_file(pid, "stat").contains(") T "));
    signal(pid, libc::SIGCONT);
    busy.assert_every_thread_goes_on();
}
