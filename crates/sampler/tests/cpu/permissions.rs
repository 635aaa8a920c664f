//! Sampling as an ordinary user, under limits, and in namespaces.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use spanwise_sampler::cpu::{Options, Sampler};

use crate::environment::in_child;
use crate::off_cpu::assert_both_waits;
use crate::programs::Programs;
use crate::recording::{FAST, Recording, Session, now};
use crate::samples::assert_whole_family;

/// Runs the test again under `wrapper`. For root it also changes to `user`, so that each test has
/// an allowance of locked memory to itself.
fn unprivileged(user: u32, wrapper: &str, test: impl FnOnce()) {
    let start = |folder: &Path, tests: &Path| {
        fs::set_permissions(folder, Permissions::from_mode(0o755)).unwrap();
        // Copied by another process, or one that a parallel test forks would hold it open to write.
        assert!(
            Command::new("cp").arg(tests).arg(folder.join("tests")).status().unwrap().success()
        );
        let mut command = Command::new("env");
        if nix::unistd::geteuid().is_root() {
            command
                .args(format!("setpriv --reuid {user} --regid {user} --clear-groups").split(' '));
        }
        command.args(wrapper.split(' ')).arg(folder.join("tests")).current_dir(folder);
        command
    };
    in_child(start, test);
}

#[test]
fn an_ordinary_user_with_little_locked_memory_gets_whole_stacks() {
    unprivileged(61001, "prlimit --memlock=65536", || {
        let programs = Programs::new();
        assert_whole_family(&Recording::of(&mut programs.build("family.c")));
        assert_both_waits(&mut Session::start(&mut programs.build("waits.c"), FAST));
    });
}

#[test]
fn eight_recorders_share_the_locked_memory() {
    unprivileged(61002, "prlimit --memlock=0", || {
        let programs = Programs::new();
        let mut command = programs.build("split.c");
        let options = Options { recorders: 8, ..Options::default() };
        let _others: Vec<_> = (0..7).map(|_| Sampler::for_children(options).unwrap()).collect();
        let recording = Session::start(&mut command, options).finish();
        recording.whole_through(&["major", "main"]);
        assert!(recording.remarks[0].contains("ulimit -l"));
    });
}

#[test]
fn running_out_of_locked_memory_is_explained() {
    unprivileged(61003, "prlimit --memlock=0", || {
        let attempts: Vec<_> = (0..10).map(|_| Sampler::for_children(FAST)).collect();
        assert!(attempts[9].as_ref().err().unwrap().contains("raise `ulimit -l`"));
    });
}

#[test]
fn times_are_those_of_the_time_namespace() {
    unprivileged(61004, "unshare -UrT --boottime 100000 --fork", || {
        let programs = Programs::new();
        let start = now();
        let recording = Recording::of(&mut programs.build("deep.c -DFRAME=8"));
        let samples = recording.whole_through(&["bottom"]);
        assert!(samples.iter().all(|sample| (start..now()).contains(&sample.time)));
    });
}

#[test]
fn it_works_as_the_first_process_of_a_container() {
    unprivileged(61005, "unshare -Urp --mount-proc --fork", || {
        assert_eq!(std::process::id(), 1);
        let programs = Programs::new();
        assert_whole_family(&Recording::of(&mut programs.build("family.c")));
        assert_both_waits(&mut Session::start(&mut programs.build("waits.c"), FAST));
    });
}

#[test]
fn a_process_whose_memory_is_closed_is_remarked_on() {
    unprivileged(61006, "env", || {
        let set_undumpable = "import ctypes; ctypes.CDLL(None).prctl(4, 0); open(0).read()";
        let mut session =
            Session::start(Command::new("/usr/bin/python3").args(["-c", set_undumpable]), FAST);
        session.poll_until(|session| !session.recording.remarks.is_empty());
        assert!(matches!(&session.finish().remarks[..], [one] if one.contains("ptrace_scope")));
    });
}
