//! What OpenMP's constructs look like in a trace.

use super::toolchain::{OFFLOAD, clang, libraries};
use super::{arguments, assert_each_inside, is_during, is_inside, named, unpaired};
use crate::harness::{Scratch, Span, installed};
use spanwise_trace::Kind;

#[test]
fn constructs_are_spans_on_their_threads() {
    let scratch = Scratch::new();
    let recording = scratch.record(&["--", &clang(&scratch, "constructs.c", &[])]);
    recording.assert_clean();
    assert_eq!(recording.stdout, "43490\n");
    recording.assert_counts(
        "calls",
        &[
            ("omp_parallel", 1),
            // And no initial task.
            ("omp_implicit_task", 2),
            ("omp_loop", 4),
            ("omp_sections", 2),
            ("omp_single", 1),
            ("omp_single_other", 1),
            ("omp_masked", 1),
            ("omp_barrier", 2),
            ("omp_implicit_barrier", 10),
            ("omp_critical_wait", 20),
            ("omp_critical", 20),
            ("omp_ordered_wait", 4),
            ("omp_ordered", 4),
        ],
    );
    recording.assert_counts(
        "marks",
        &[("omp_dispatch", 8), ("omp_flush", 2), ("omp_thread_begin", 2), ("omp_thread_end", 2)],
    );
    let spans = recording.spans();
    assert_eq!(unpaired(&spans), [""; 0]);
    assert_eq!(arguments(&spans, "omp_implicit_task", "thread"), ["0", "1"]);
    assert_eq!(arguments(&spans, "omp_loop", "count"), ["20", "20", "4", "4"]);
    for chunk in ["first=0 count=5", "first=15 count=5"] {
        assert!(named(&spans, "omp_dispatch").iter().any(|span| span.args == chunk), "{chunk}");
    }
    assert_each_inside(&spans, "omp_critical", "omp_loop");
    assert_each_inside(&spans, "omp_loop", "omp_implicit_task");
    assert_each_inside(&spans, "omp_implicit_barrier", "omp_implicit_task");
    let [slices] = recording.perfetto(&[], ["select count(*) from slice where name glob 'omp_*'"]);
    assert_eq!(slices, "86");
}

#[test]
fn operations_can_be_left_out_and_given_backtraces() {
    let scratch = Scratch::new();
    let program = clang(&scratch, "constructs.c", &[]);
    let options = ["--domains=-openmp,omp_critical", "--backtrace=omp_parallel", "--", &program];
    let recording = scratch.record(&options);
    recording.assert_clean();
    recording.assert_counts("calls", &[("omp_critical", 20), ("omp_parallel", 1)]);
    recording.assert_counts("marks", &[]);
    let backtraces = recording.report()["backtraces"].to_string();
    assert!(backtraces.contains(&program), "{backtraces}");

    let recording = scratch.record(&["--domains=-openmp", "--", &program]);
    recording.assert_counts("calls", &[]);
    assert_eq!(recording.report()["sources"], serde_json::json!([]));
}

#[test]
fn serial_code_is_not_counted_as_time_in_the_last_barrier() {
    let scratch = Scratch::new();
    let recording = scratch.record(&["--", &clang(&scratch, "serial_between.c", &[])]);
    recording.assert_clean();
    let spans = recording.spans();
    let (regions, tasks) = (named(&spans, "omp_parallel"), named(&spans, "omp_implicit_task"));
    assert_eq!((regions.len(), tasks.len()), (50, 101));
    for task in tasks {
        assert!(regions.iter().any(|region| is_during(task, region)), "{task:?}");
    }
    assert_each_inside(&spans, "parallel", "omp_implicit_task");
    assert_each_inside(&spans, "omp_implicit_barrier", "omp_implicit_task");
}

#[test]
fn tasks_have_their_creation_dependences_and_scheduling() {
    let scratch = Scratch::new();
    let recording = scratch.record(&["--", &clang(&scratch, "tasks.c", &[])]);
    recording.assert_clean();
    assert_eq!(recording.stdout, "110 300\n");
    let counts =
        ["omp_task", "omp_taskwait", "omp_taskgroup", "omp_taskgroup_wait", "omp_taskloop"];
    assert_eq!(counts.map(|name| recording.count("calls", name)), [307, 301, 2, 2, 1]);
    let spans = recording.spans();
    assert_eq!(unpaired(&spans), [""; 0]);
    assert_eq!(arguments(&spans, "omp_task_create", "task"), arguments(&spans, "omp_task", "task"));
    let statuses = arguments(&spans, "omp_task_schedule", "status");
    assert_eq!(statuses.iter().filter(|status| status.ends_with("fulfill")).count(), 1);
    assert_each_inside(&spans, "omp_task", "omp_implicit_task");

    let [writes, reads] = named(&spans, "omp_depend")[..] else { panic!("not two clauses") };
    assert_eq!((reads.arg("kind"), reads.arg("variable")), ("in", writes.arg("variable")));
    let edge = recording.span("omp_task_dependence");
    assert_eq!((edge.arg("source"), edge.arg("sink")), (writes.arg("task"), reads.arg("task")));
    let tasks = named(&spans, "omp_task");
    let first_with = |key| tasks.iter().find(|task| task.arg("task") == edge.arg(key)).unwrap();
    assert!(first_with("source").event.end <= first_with("sink").event.start);
}

#[test]
fn each_part_of_an_untied_task_is_a_span() {
    let scratch = Scratch::new();
    let program = clang(&scratch, "untied.c", &[]);
    for threads in ["1", "4"] {
        let recording = scratch.record(&["--", &program, threads]);
        recording.assert_clean();
        let spans = recording.spans();
        assert_eq!(arguments(&spans, "omp_task_create", "untied"), ["true"; 200]);
        // Clang adds a part that only gives up the thread.
        let (tasks, marks) = (named(&spans, "omp_task"), named(&spans, "part"));
        assert_eq!((tasks.len(), marks.len()), (1000, 800));
        // The runtime may tell the wrong thread that a task has ended.
        let unended = unpaired(&spans);
        assert!(unended.iter().all(|&name| name == "omp_task" && threads != "1"), "{unended:?}");
        let outside = marks.iter().filter(|mark| !tasks.iter().any(|task| is_inside(mark, task)));
        assert!(outside.count() <= unended.len());
        assert_each_inside(&spans, "omp_task", "omp_implicit_task");
    }
}

#[test]
fn locks_give_waits_and_holds_in_any_order() {
    let scratch = Scratch::new();
    let program = clang(&scratch, "omp_locks.c", &[]);
    // Version 15 reports a test of a lock as the start of a wait.
    let lone: [&[&str]; 2] = [&["omp_lock"], &["omp_lock_wait", "omp_lock"]];
    for (version, lone) in [19, 15].into_iter().zip(lone) {
        let recording = scratch.record_under(&["env", &libraries(version)], &["--", &program]);
        recording.assert_clean();
        let spans = recording.spans();
        assert_eq!(unpaired(&spans), lone);
        let holds = named(&spans, "omp_lock");
        let [first, second, _nested, foreign] = holds[..] else { panic!("{holds:?}") };
        assert_eq!(recording.stdout, format!("{} {}\n", first.arg("lock"), second.arg("lock")));
        assert!(second.event.start <= first.event.end && first.event.end <= second.event.end);
        assert_eq!((foreign.event.kind, foreign.arg("lock")), (Kind::Mark, first.arg("lock")));
        let attempts = ["omp_lock_wait", "omp_lock_test"].map(|name| named(&spans, name).len());
        assert_eq!(attempts, if version == 19 { [5, 1] } else { [6, 0] });
        let marks =
            ["omp_lock_init", "omp_lock_destroy"].map(|name| recording.count("marks", name));
        assert_eq!(marks, [3, 1]);
        let [count] =
            recording.perfetto(&[], ["select count(*) from slice where name = 'omp_lock'"]);
        assert_eq!(count, "4");
    }
}

#[test]
fn regions_nest_form_leagues_and_survive_a_fork() {
    let scratch = Scratch::new();
    let recording = scratch.record(&["--", &clang(&scratch, "nested.c", &[])]);
    recording.assert_clean();
    assert_eq!(recording.stdout, "8\n");
    let counts = ["omp_task", "omp_teams", "omp_distribute"];
    assert_eq!(counts.map(|name| recording.count("calls", name)), [2, 1, 2]);
    let spans = recording.spans();
    assert_eq!(unpaired(&spans), [""; 0]);
    let regions = named(&spans, "omp_parallel");
    for task in named(&spans, "omp_task") {
        assert_eq!(regions.iter().filter(|region| is_inside(region, task)).count(), 1);
    }
    let in_child =
        |name| named(&spans, name).iter().filter(|span| span.pid != regions[0].pid).count();
    assert_eq!(["omp_parallel", "omp_implicit_task"].map(in_child), [1, 2]);
}

#[test]
fn cancellations_and_errors_are_instants() {
    let scratch = Scratch::new();
    let program = clang(&scratch, "cancel.c", &[]);
    let recording = scratch.record_under(&["env", "OMP_CANCELLATION=true"], &["--", &program]);
    recording.assert_clean();
    let spans = recording.spans();
    assert_eq!(named(&spans, "omp_cancel")[0].args, "construct=loop state=activated");
    assert_eq!(recording.span("omp_error").args, "severity=warning message=careful");
    assert_eq!(unpaired(&spans), ["omp_loop"; 2]);
    assert_each_inside(&spans, "omp_implicit_barrier", "omp_implicit_task");
}

#[test]
fn target_regions_contain_their_transfers() {
    let scratch = Scratch::new();
    let program = clang(&scratch, "target.c", &[OFFLOAD]);
    let recording = scratch.record_under(&["env", &libraries(19)], &["--", &program]);
    recording.assert_clean();
    assert_eq!(recording.stdout, "42\n");
    let spans = recording.spans();
    for (inner, outer) in [
        ("omp_target_alloc", "omp_target_enter_data"),
        ("omp_target_to_device", "omp_target_enter_data"),
        ("omp_target_submit", "omp_target"),
        ("omp_target_from_device", "omp_target_update"),
        ("omp_target_free", "omp_target_exit_data"),
    ] {
        assert_eq!([inner, outer].map(|name| recording.count("calls", name)), [1, 1]);
        assert_each_inside(&spans, inner, outer);
    }
    assert_eq!(arguments(&spans, "omp_target_to_device", "bytes"), ["4000"]);
    assert_eq!(arguments(&spans, "omp_device_load", "device"), ["0"]);
    let devices = arguments(&spans, "omp_device_initialize", "device");
    assert!(devices.contains(&"0"));
    assert_eq!(arguments(&spans, "omp_device_finalize", "device"), devices);
}

#[test]
fn hip_calls_nest_in_openmp_tasks() {
    let scratch = Scratch::new();
    let folder = installed("rig/hip/lib");
    let linking = format!("-Wl,--allow-shlib-undefined,-rpath,{folder}");
    let program = clang(&scratch, "with_hip.c", &[&format!("{folder}/libamdhip64.so"), &linking]);
    let recording = scratch.record_under(&[&installed("rig/run")], &["--", &program]);
    recording.assert_clean();
    let spans = recording.spans();
    let (calls, tasks) = (named(&spans, "hipMalloc"), named(&spans, "omp_implicit_task"));
    let calls_in = |task: &&Span| calls.iter().filter(|call| is_inside(call, task)).count();
    assert_eq!((calls.len(), tasks.iter().map(calls_in).collect()), (3, vec![1, 1]));
}
