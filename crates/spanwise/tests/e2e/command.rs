//! The command's streams, signals and status are its own, and all that it starts is followed.

use crate::harness::*;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;

fn folders(scratch: &Scratch) -> Vec<String> {
    let entries = fs::read_dir(scratch.path("")).unwrap().map(Result::unwrap);
    entries
        .filter(|entry| entry.path().is_dir())
        .map(|entry| entry.file_name().into_string().unwrap())
        .collect()
}

#[test]
fn a_command_that_cannot_run_exits_127_or_126_and_leaves_no_trace() {
    let scratch = Scratch::new();
    fs::write(scratch.path("data"), "").unwrap();
    for (command, code, words) in [
        ("no-such-command", 127, "command not found"),
        ("./data", 126, "Permission denied"),
        ("/", 126, "cannot run /"),
    ] {
        let recording = scratch.try_record(&[], &["--", command]);
        assert_eq!((recording.status.code(), recording.stderr.lines().count()), (Some(code), 1));
        assert!(recording.stderr.contains(words), "{}", recording.stderr);
    }
    assert_eq!(folders(&scratch), [""; 0]);
}

#[test]
fn streams_descriptors_and_signal_state_are_inherited_unchanged() {
    let scratch = Scratch::new();
    let probe = "cat; ls /proc/$$/fd";
    for preparation in ["--default-signal", "--ignore-signal=PIPE,HUP,CHLD", "--block-signal=USR1"]
    {
        let launcher =
            ["sh", "-c", "echo input | \"$@\" 7</dev/null 2>&1", "sh", "env", preparation];
        for probe in [&["sh", "-c", probe][..], &["env", "--list-signal-handling", "true"]] {
            let plain = succeed(&mut scratch.command(&[&launcher[..], probe].concat()));
            assert_eq!(
                scratch.record_under(&launcher, &[&["--quiet"], probe].concat()).stdout,
                plain
            );
        }
    }
}

#[test]
fn a_signal_arrives_once_whether_it_is_sent_to_the_recorder_or_to_the_group() {
    let scratch = Scratch::new();
    let mut running = scratch.start(&[], &[&scratch.build("counts_signals.c")]);
    assert_eq!(running.read_line(), "ready");
    // Real-time signals queue up, so a second copy could not hide in the first. The recorder takes
    // them in order, so the last one shows that it has dealt with the one before.
    running.signal_group(libc::SIGRTMIN());
    assert_eq!(running.read_line(), "got");
    std::thread::sleep(std::time::Duration::from_millis(500));
    for signal in [libc::SIGRTMIN(), libc::SIGTERM] {
        running.signal_recorder(signal);
        assert_eq!(running.read_line(), "got");
    }
    assert_eq!(running.finish().stdout, "2 1\n");
}

#[test]
fn terminating_the_recorder_terminates_the_command_and_keeps_the_trace() {
    let scratch = Scratch::new();
    let mut running = scratch.start(
        &[],
        &[
            "sh",
            "-c",
            &format!("{} >/dev/null; echo ready; exec sleep 60", scratch.build("nested.c")),
        ],
    );
    running.read_line();
    running.signal_recorder(libc::SIGTERM);
    let recording = running.finish();
    assert_eq!(recording.status.signal(), Some(libc::SIGTERM));
    recording.assert_counts("ranges", &[("A", 1), ("B", 1)]);
    recording.assert_warns("died of SIGTERM");
}

#[test]
fn the_tree_is_followed_through_exec_and_through_a_replaced_environment() {
    let scratch = Scratch::new();
    let (roctx, nvtx) = (scratch.build("nested.c"), scratch.build_with("nested.c", &["-DNVTX"]));
    let python = format!(
        "import os, subprocess; subprocess.run('{roctx}', env={{}}); os.waitpid(os.posix_spawn('{nvtx}', ['nested'], {{'LD_PRELOAD': 'libm.so.6'}}), 0)"
    );
    let script = format!(
        "env -i {nvtx} && python3 -c \"{python}\" && unshare -Urn {roctx} && SPANWISE_SOCKET= {roctx} && exec {roctx}"
    );
    let recording = scratch.record(&["--no-sample", "sh", "-c", &script]);
    recording.assert_clean();
    assert_eq!(
        (recording.stdout.lines().count(), recording.count("ranges", "A")),
        (6, 5),
        "all but the one that opted out"
    );

    let trace = recording.open();
    let processes: Vec<_> = trace.files[0].catalog.processes.values().collect();
    let (first, last) = (processes[0], processes[processes.len() - 1]);
    assert_eq!(
        (last.pid, last.execs, &last.command, first.end),
        (first.pid, 1, &roctx, Some(last.start))
    );
}

#[test]
fn a_process_that_outlives_the_command_is_named_and_unharmed() {
    let scratch = Scratch::new();
    let script = format!(
        "mkfifo go ready; sh -c 'echo >ready; read line <go; {} >out 2>&1; echo $? >status' >/dev/null 2>&1 & read line <ready",
        scratch.build("nested.c")
    );
    scratch.record(&["sh", "-c", &script]).assert_warns("outlived the command");
    fs::write(scratch.path("go"), "\n").unwrap();
    wait_until(|| fs::read_to_string(scratch.path("status")).is_ok_and(|status| status == "0\n"));
    assert_eq!(numbers(&fs::read_to_string(scratch.path("out")).unwrap()).len(), 2);
}

#[test]
fn a_static_program_runs_with_a_line_on_what_cannot_be_seen() {
    let scratch = Scratch::new();
    fs::write(
        scratch.path("hello.c"),
        "int puts(const char*); int main(void) { puts(\"hello\"); }",
    )
    .unwrap();
    let hello = scratch.compile(&scratch.path("hello.c"), "hello", &["-static"]);
    for command in [&[hello.as_str()][..], &["sh", "-c", "./hello; sleep 0.5"]] {
        let recording = scratch.record(command);
        assert_eq!(recording.stdout, "hello\n");
        recording.assert_warns("hello is statically linked");
    }
}

#[test]
fn a_setuid_program_runs_with_a_line_on_what_cannot_be_seen() {
    let scratch = Scratch::new();
    // To root, only another user's program is special.
    let program =
        if nix::unistd::geteuid().is_root() { scratch.path("mount") } else { "/bin/mount".into() };
    if nix::unistd::geteuid().is_root() {
        fs::copy("/bin/mount", &program).unwrap();
        std::os::unix::fs::chown(&program, Some(65534), None).unwrap();
        fs::set_permissions(&program, fs::Permissions::from_mode(0o4755)).unwrap();
    }
    let recording = scratch.record(&[&program, "--version"]);
    assert!(
        recording.stdout.starts_with("mount from") && !recording.stderr.contains("ld.so"),
        "{}",
        recording.stderr
    );
    recording.assert_warns("mount is setuid");
}

#[test]
fn the_agent_is_unpacked_even_with_no_home_a_noexec_tmp_and_a_tiny_shm() {
    let scratch = Scratch::new();
    let program = scratch.build("nested.c");
    // The test's own folder stays reachable as the current one.
    let mounts = "for folder in /tmp /var/tmp /dev/shm; do mount -t tmpfs -o noexec,size=4k none $folder; done";
    let name = program.rsplit('/').next().unwrap();
    let script = format!(
        "exec 8<{SPANWISE}; {mounts}; HOME=/proc XDG_CACHE_HOME=/proc TMPDIR=/proc /proc/self/fd/8 record -o trace ./{name}"
    );
    let output = scratch.command(&["unshare", "-Urm", "sh", "-c", &script]).output().unwrap();
    Recording::new(scratch.path("trace").into(), output)
        .assert_counts("ranges", &[("A", 1), ("B", 1)]);
}

#[test]
fn it_works_as_a_containers_first_process() {
    let scratch = Scratch::new();
    let script = format!("({} &) | cat; kill -SEGV $$", scratch.build("nested.c"));
    let recording =
        scratch.try_record(&["unshare", "-Urpf", "--mount-proc"], &["sh", "-c", &script]);
    assert_eq!(recording.status.code(), Some(128 + libc::SIGSEGV));
    recording.assert_counts("ranges", &[("A", 1), ("B", 1)]);
}

#[test]
fn the_agent_needs_nothing_but_libc() {
    let scratch = Scratch::new();
    let needed =
        scratch.record(&["sh", "-c", "readelf -d $CUDA_INJECTION64_PATH | grep NEEDED"]).stdout;
    assert!(
        needed.contains("libc.so.6")
            && needed.lines().all(|line| ["libc.", "ld-linux", "libdl.", "libpthread."]
                .iter()
                .any(|part| line.contains(part))),
        "{needed}"
    );
}

#[test]
fn an_earlier_run_is_never_overwritten() {
    let scratch = Scratch::new();
    (0..2).for_each(|_| _ = succeed(&mut scratch.spanwise(&["record", "true"])));
    assert_eq!(
        folders(&scratch)
            .iter()
            .filter(|name| name.starts_with("true-") && name.ends_with(".spanwise"))
            .count(),
        2
    );

    let record = |variables: &[&str]| {
        scratch
            .command(
                &[&["env"], variables, &[SPANWISE, "record", "-o", "named", "touch", "ran"]]
                    .concat(),
            )
            .output()
            .unwrap()
    };
    assert!(record(&[]).status.success());
    fs::remove_file(scratch.path("ran")).unwrap();
    for again in [record(&[]), record(&["RANK=1"])] {
        assert!(
            again.status.code() == Some(125)
                && text(&again.stderr).contains("named holds an earlier run")
        );
    }
    assert!(!fs::exists(scratch.path("ran")).unwrap());
}

#[test]
fn ranks_of_one_job_join_one_trace_and_another_job_does_not() {
    let scratch = Scratch::new();
    let program = scratch.build("nested.c");
    let rank = |job: u32, rank: u32| {
        let mut command = scratch.spanwise(&["record", "-o", "job", &program]);
        command
            .env("SLURM_JOB_ID", job.to_string())
            .env("SLURM_PROCID", rank.to_string())
            .env("SECRET", "hunter2")
            .output()
            .unwrap()
    };
    let mut outputs = std::thread::scope(|scope| {
        [0, 1, 2, 3]
            .map(|number| scope.spawn(move || rank(7, number)))
            .map(|thread| thread.join().unwrap())
            .to_vec()
    });
    assert_eq!(
        outputs
            .iter()
            .map(|output| (output.status.success(), output.stderr.is_empty()))
            .collect::<Vec<_>>(),
        [(true, false), (true, true), (true, true), (true, true)]
    );
    assert_eq!([rank(8, 4), rank(7, 0)].map(|output| output.status.code()), [Some(125); 2]);

    let recording = Recording::new(scratch.path("job").into(), outputs.remove(0));
    recording.assert_counts("ranges", &[("A", 4), ("B", 4)]);
    assert_eq!(
        recording.perfetto(
            &[],
            ["select count(distinct substr(name, 1, 6)) from process where name glob 'rank *'"]
        ),
        ["4"]
    );
    let environment = &recording.open().files[0].catalog.recording.environment;
    assert!(environment.contains_key("SLURM_JOB_ID") && !environment.contains_key("SECRET"));
}

#[test]
fn variables_set_what_flags_set_and_bad_values_stop_before_the_command() {
    let scratch = Scratch::new();
    let record = |variable, value| {
        scratch.spanwise(&["record", "echo", "ran"]).env(variable, value).output().unwrap()
    };
    assert_eq!(
        [
            record("SPANWISE_QUIET", "ON").stderr.is_empty(),
            record("SPANWISE_QUIET", "").stderr.is_empty()
        ],
        [true, false]
    );
    let refused = record("SPANWISE_BUFFER_SIZE", "lots");
    assert!(
        refused.status.code() == Some(2)
            && refused.stdout.is_empty()
            && text(&refused.stderr).contains("32K to 512M")
    );
    assert_eq!(
        succeed(&mut scratch.spanwise(&["list", "settings"])),
        fs::read_to_string(source("docs/settings.md")).unwrap()
    );
}

/// Each line there is a command, and the names that one of its flags has had in a release.
#[test]
fn released_flags_and_variables_are_still_there() {
    let scratch = Scratch::new();
    let released = fs::read_to_string(source("tests/released-flags.txt")).unwrap();
    let flags = Vec::from_iter(released.lines().map(|line| line.split_once(' ').unwrap()));
    assert!(!flags.is_empty());
    for flags in flags.chunk_by(|one, next| one.0 == next.0) {
        let help = succeed(&mut scratch.spanwise(&[flags[0].0, "-h"]));
        let options = help.lines().filter(|line| line.trim_start().starts_with('-')).map(|line| {
            let (names, meaning) = line.trim_start().split_once("  ").unwrap_or((line, ""));
            let variable = meaning.split("[env: ").nth(1).and_then(|rest| rest.split(']').next());
            Vec::from_iter(names.split([' ', ',']).chain(variable))
        });
        let options = Vec::from_iter(options);
        for (command, names) in flags {
            let has_all = |option: &Vec<&str>| names.split(' ').all(|name| option.contains(&name));
            assert!(options.iter().any(has_all), "spanwise {command} has lost one of {names}");
        }
    }
}
