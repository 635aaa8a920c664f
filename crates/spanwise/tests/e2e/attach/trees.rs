//! What is recorded of a running process tree.

use super::server::*;
use crate::harness::*;
use spanwise_trace::Flags;
use std::collections::BTreeSet;
use std::fs;

fn pids_with(recording: &Recording, name: &str) -> BTreeSet<u32> {
    recording.spans().iter().filter(|span| span.name == name).map(|span| span.pid).collect()
}

#[test]
fn a_server_with_two_workers_is_attached_to_twice_and_carries_on_s32() {
    let scratch = Scratch::new();
    let mut server = Server::start(&scratch, &[&build(&scratch, "server.c", &["-g"]), "2"]);
    let (pid, workers) = (server.pid(), children(server.pid()));
    for requests in [30, 40] {
        server.ask("5");
        let recording = capture(&scratch, &mut server, pid, &[], &requests.to_string());
        recording.assert_clean();
        recording.assert_counts("ranges", &[("request", 2 * requests), ("reply", 2 * requests)]);
        assert_eq!(pids_with(&recording, "handled"), workers.iter().copied().collect());
        assert!(recording.column("samples", "total")["handle_request"] > 0);
        assert_eq!(recording.report()["processes"].as_array().unwrap().len(), 3);
        assert!(recording.stderr.contains("request"), "{}", recording.stderr);
        wait_until(|| !workers.iter().chain([&pid]).any(|&pid| is_attended(pid)));
    }
    server.ask("5");
}

#[test]
fn ranges_arrive_where_the_agents_thread_locals_have_no_fixed_place() {
    let scratch = Scratch::new();
    let no_room = "GLIBC_TUNABLES=glibc.rtld.optional_static_tls=0";
    let program = build(&scratch, "server.c", &[]);
    let mut server = Server::start(&scratch, &["env", no_room, &program, "1"]);
    let pid = server.pid();
    let recording = capture(&scratch, &mut server, pid, &LEAN, "30");
    recording.assert_clean();
    recording.assert_counts("ranges", &[("request", 30), ("reply", 30)]);
}

#[test]
fn a_duration_ends_the_capture_and_the_trace_is_named_after_the_program() {
    let scratch = Scratch::new();
    let mut server = Server::start(&scratch, &[&build(&scratch, "server.c", &[]), "1"]);
    succeed(&mut scratch.spanwise(&["attach", &server.pid().to_string(), "--duration", "300ms"]));
    let report = succeed(&mut scratch.spanwise(&["report", "--json"]));
    let report: serde_json::Value = serde_json::from_str(&report).unwrap();
    assert!(report["wall_ns"].as_u64().unwrap() >= 300_000_000 && report["complete"] == true);
    let names = fs::read_dir(scratch.path("")).unwrap().map(|it| it.unwrap().file_name());
    assert_eq!(names.filter(|name| name.to_string_lossy().starts_with("server-")).count(), 1);
    server.ask("1");
}

/// With each way in which markers are reached: `libroctx64`, a ROCTx with no callback, NVTX 3 and 2.
fn each_kind_of_server(test: impl Fn(&Scratch, Server)) {
    let scratch = Scratch::new();
    let other = scratch.compile(
        &source("tests/attach/plain_roctx.c"),
        "libplain.so",
        &["-shared", "-fPIC"],
    );
    let (plain, includes) = (scratch.path("plain"), format!("-I{}", installed("roctx/include")));
    scratch.compile(&source("tests/attach/server.c"), "plain", &[&includes, &other]);
    test(&scratch, Server::start(&scratch, &[&plain, "1"]));
    let old = installed("nvtx-2/nvidia/nvtx/lib");
    let (library, rpath) = (format!("{old}/libnvToolsExt.so.1"), format!("-Wl,-rpath,{old}"));
    for flags in [
        &[][..],
        &["-DNVTX"],
        &["-DNVTX", "-no-pie"],
        &["-DNVTX", "-DNVTX_NO_IMPL", &library, &rpath],
    ] {
        test(&scratch, Server::start(&scratch, &[&build(&scratch, "server.c", flags), "1"]));
    }
}

#[test]
fn ranges_that_cross_either_end_are_no_misuse_and_a_detach_unhooks_markers() {
    each_kind_of_server(|scratch, mut server| {
        for _ in 0..2 {
            let attached = Attached::to(scratch, server.pid(), &LEAN);
            ["3", "reopen", "2"].into_iter().for_each(|line| server.ask(line));
            let recording = attached.detach();
            recording.assert_clean();
            recording.assert_counts(
                "ranges",
                &[("request", 5), ("reply", 5), ("serving", 1), ("session", 1)],
            );
            assert_eq!(recording.span("serving").event.flags, Flags::CLIPPED);
            server.ask("alone");
        }
    });
}

#[test]
fn workers_that_start_meanwhile_are_recorded() {
    each_kind_of_server(|scratch, mut server| {
        let attached = Attached::to(scratch, server.pid(), &LEAN);
        ["fork", "exec"].into_iter().for_each(|line| server.ask(line));
        let workers = children(server.pid());
        let trace = attached.trace.display().to_string();
        wait_until(|| {
            server.ask("1");
            let pid = format!("--pid={}", workers[2]);
            text(&scratch.spanwise(&["report", &pid, &trace]).output().unwrap().stdout)
                .contains("request")
        });
        wait_until(|| workers.iter().all(|&pid| has_agents_thread(pid)));
        assert_eq!(pids_with(&attached.detach(), "request"), workers.iter().copied().collect());
        wait_until(|| !workers.iter().any(|&pid| is_attended(pid)));
    });
}

#[test]
fn python_gives_its_stacks_and_markers_through_pointers_that_it_has_kept() {
    let scratch = Scratch::new();
    let words = ["python3", &source("tests/attach/server.py"), &roctx()];
    let mut server = Server::start(&scratch, &words);
    let pid = server.pid();
    let recording = capture(&scratch, &mut server, pid, &[], "300");
    recording.assert_clean();
    recording.assert_counts("ranges", &[("request", 1)]);
    let samples = recording.column("samples", "total");
    assert!(samples.keys().any(|name| name.contains("handle_request")), "{samples:?}");
}

#[test]
fn a_process_with_no_gpu_and_no_markers_is_sampled_and_not_entered() {
    let scratch = Scratch::new();
    let script = "echo ok; while read n; do while [ $((n -= 1)) -gt 0 ]; do :; done; echo ok; done";
    let mut server = Server::start(&scratch, &["sh", "-c", script]);
    let (pid, maps) = (server.pid(), proc_file(server.pid(), "maps"));
    let recording = capture(&scratch, &mut server, pid, &[], "200000");
    recording.assert_clean();
    assert!(!recording.column("samples", "total").is_empty());
    assert_eq!(proc_file(pid, "maps"), maps);
}

#[test]
fn each_attach_has_its_own_settings() {
    let scratch = Scratch::new();
    let mut server = Server::start(&scratch, &[&build(&scratch, "server.c", &[]), "1"]);
    let pid = server.pid();
    let options = [LEAN[0], "--domains=-roctxRangeStartA", "--buffer-size=64K", "--system-clock"];
    capture(&scratch, &mut server, pid, &options, "3").assert_counts("ranges", &[("request", 3)]);
    capture(&scratch, &mut server, pid, &LEAN, "3")
        .assert_counts("ranges", &[("request", 3), ("reply", 3)]);
}

#[test]
fn a_chosen_range_or_an_order_opens_the_window() {
    let scratch = Scratch::new();
    let mut server = Server::start(&scratch, &[&build(&scratch, "server.c", &[]), "1"]);
    let pid = server.pid();
    for name in ["request", "reply"] {
        let options = [LEAN[0], "--range", name, "--occurrences=2-3"];
        let recording = capture(&scratch, &mut server, pid, &options, "5");
        assert_eq!(recording.count("ranges", name), 2);
        assert_eq!(recording.report()["windows"].as_array().unwrap().len(), 2);
    }
    let attached = Attached::to(&scratch, pid, &[LEAN[0], "--paused"]);
    server.ask("5");
    succeed(&mut scratch.spanwise(&["ctl", &attached.trace.display().to_string(), "start"]));
    server.ask("3");
    assert_eq!(attached.detach().count("ranges", "request"), 3);
}
