//! Native stacks on the CPU.

use std::process::Stdio;

use spanwise_sampler::cpu::{Frame, Options, Sampler};

use crate::programs::{Programs, on_one_cpu};
use crate::recording::{FAST, Program, Recording, Session, now};

#[test]
fn time_is_split_as_the_program_splits_it() {
    let programs = Programs::new();
    for flags in ["-pie", "-no-pie", "-static", "-fuse-ld=gold"] {
        let mut command = programs.build(&format!("split.c {flags}"));
        let start = now();
        let recording = Recording::of(&mut command);
        recording.assert_split_75_to_25("main");
        assert!(recording.samples.is_sorted_by_key(|sample| sample.time));
        assert!(recording.samples.iter().all(|sample| (start..now()).contains(&sample.time)));
        assert_eq!(recording.processes.len(), 1);
        assert!(recording.samples.iter().all(|it| it.thread.pid == recording.processes[0]));
        assert_ne!(recording.processes[0], std::process::id());
    }
}

#[test]
fn a_stack_500_deep_reaches_main_or_is_marked_as_cut() {
    let programs = Programs::new();
    let recording = Recording::of(&mut programs.build("deep.c -DFRAME=8"));
    let whole = [&["bottom"][..], &["descend"; 500], &["main"]].concat();
    assert_eq!(recording.whole_through(&whole), recording.through(&["bottom"]));

    let recording = Recording::of(&mut programs.build("deep.c -DFRAME=1000"));
    let samples = recording.through(&["bottom", "descend", "descend"]);
    assert!(!samples.is_empty() && samples.iter().all(|sample| sample.stack.cut));
}

#[track_caller]
pub fn assert_whole_family(recording: &Recording) {
    let [thread, child, again] =
        [&["in_thread"][..], &["in_child", "main"], &["after_exec", "main"]]
            .map(|functions| recording.whole_through(functions)[0].thread);
    assert_ne!(thread.tid, thread.pid);
    assert_eq!(recording.thread_names[&thread], "worker");
    assert_eq!(recording.thread_names[&child], "program");
    assert_eq!(again, child);
    assert_eq!(recording.processes, [thread.pid, child.pid, child.pid]);
}

#[test]
fn threads_children_and_execs_are_followed() {
    assert_whole_family(&Recording::of(&mut Programs::new().build("family.c")));
}

#[test]
fn a_running_program_is_followed_from_the_attach() {
    let programs = Programs::new();
    let program = Program::start(&mut programs.build("family.c"));
    let pid = program.0.id();
    // Once it sleeps, its exec is over.
    while !std::fs::read_to_string(format!("/proc/{pid}/stat")).unwrap().contains(") S ") {
        std::thread::yield_now();
    }
    assert_whole_family(&Session::of(Sampler::attach(&[pid], FAST).unwrap(), program).finish());
    assert_eq!(Sampler::attach(&[pid], FAST).err().unwrap(), "there is no such process");
}

#[test]
fn a_library_is_told_from_the_one_that_had_its_addresses() {
    let programs = Programs::new();
    let mut command = programs.build("loads.c -ldl");
    for name in ["first", "second"] {
        programs.build_as(name, &format!("plugin.c -shared -fPIC -DNAME={name}"));
        command.arg(programs.path(name));
    }
    let recording = Recording::of(&mut command);
    let [first, second] =
        ["first", "second"].map(|it| recording.whole_through(&[it, "run", "main"]));
    assert!(first.last().unwrap().time < second[0].time);
}

#[test]
fn a_library_that_was_replaced_before_it_was_read_lends_no_names() {
    let programs = Programs::new();
    let mut command = programs.build("loads.c -ldl");
    programs.build_as("old.so", "plugin.c -shared -fPIC -DNAME=old");
    programs.build_as("new.so", "plugin.c -shared -fPIC -DNAME=new");
    let mut session =
        Session::start(command.arg(programs.path("old.so")), Options { hz: 50, ..FAST });
    session.program.0.wait().unwrap();
    std::fs::rename(programs.path("new.so"), programs.path("old.so")).unwrap();
    let recording = session.finish();
    assert!(recording.through(&["new"]).is_empty());
    assert!(recording.modules.values().any(|it| it.path == programs.path("old.so (deleted)")));
}

#[test]
fn stacks_lead_out_of_the_vdso() {
    let programs = Programs::new();
    let recording = Recording::of(&mut programs.build("clock.c"));
    let is_in_vdso = |frame| matches!(frame, Frame::Native { module, .. } if recording.modules[&module].path.ends_with("[vdso]"));
    let samples = recording.whole_through(&["main"]);
    let in_vdso = samples.iter().filter(|sample| is_in_vdso(sample.stack.frames[0]));
    assert!(in_vdso.count() > recording.samples.len() / 2);
}

#[test]
fn samples_that_do_not_fit_are_counted() {
    let programs = Programs::new();
    let mut session = Session::start(&mut programs.build("split.c"), FAST);
    session.program.0.wait().unwrap();
    let recording = session.finish();
    assert!(recording.samples.len() < 250);
    assert!(recording.samples.len() as u64 + recording.lost >= 450);
}

#[test]
fn sampling_recovers_when_even_forks_and_mappings_were_lost() {
    let programs = Programs::new();
    programs.build("waits.c");
    // Each renaming makes a record. The output ends once the ring is full and the program started.
    let mut shell = on_one_cpu(
        "for i in $(seq 100000); do printf x >/proc/$$/comm; done
         exec 3<&0; ./program <&3 >&- & exec >&-; wait",
    );
    let mut session =
        Session::start(shell.current_dir(programs.path("")).stdout(Stdio::piped()), FAST);
    std::io::read_to_string(session.program.0.stdout.take().unwrap()).unwrap();
    assert!(!session.wait_in("read_input").stack.unwrap().cut);
    assert!(session.finish().lost > 0);
}
