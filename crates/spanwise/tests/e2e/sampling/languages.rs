//! Frames of interpreted and just-in-time code.

use super::*;
use spanwise_trace::Flags;
use std::collections::BTreeSet;

#[test]
fn python_runs_unchanged_and_each_worker_has_its_frames_s35() {
    let scratch = Scratch::new();
    let (python, script) = (installed("python-3.12/bin/python"), program("sampled_worker.py"));
    let path = format!("PYTHONPATH={}", program(""));
    let start = ["env", &path, "PYTHONDONTWRITEBYTECODE=1", &python];
    let cases: [(Way, &[&str], usize); 4] = [
        (Way::Perf, &[&script, "a b", "-x"], 1),
        (Way::Perf, &["-m", "sampled_worker", "-m"], 1),
        (Way::Perf, &[&script, "--launch"], 2),
        (Way::Timers, &[&script, "--launch"], 2),
    ];
    for (way, arguments, workers) in cases {
        let command = [&start, arguments].concat();
        let plain = scratch.command(&command).output().unwrap();
        let recording = scratch.try_record(way.launcher(&scratch).as_deref().as_slice(), &command);
        assert_eq!((recording.status.code(), &recording.stdout), (Some(3), &text(&plain.stdout)));

        let samples = samples_in(&recording, "train", 15 * workers);
        assert_eq!(samples.iter().map(|it| it.span.pid).collect::<BTreeSet<_>>().len(), workers);
        for sample in samples {
            assert_eq!(sample.span.event.flags, Flags::APPROXIMATE);
            assert!(sample.has("<module>") && sample.has("Py_BytesMain"), "{way:?} {sample:?}");
        }
        let waits = stacked(&recording, Kind::Blocked);
        let rest = waits.iter().find(|wait| wait.has("rest")).unwrap();
        assert!(
            rest.places.iter().any(|place| place.ends_with("/sampled_worker.py:16")),
            "{rest:?}"
        );
        assert_eq!(rest.span.event.flags, Flags::empty());
    }
}

#[test]
fn julias_compiled_functions_are_named_and_its_dump_is_removed() {
    let scratch = Scratch::new();
    let (julia, script) = (installed("julia/bin/julia"), program("compiled.jl"));
    let (home, temporary) = (scratch.path("home"), scratch.path("tmp"));
    [&home, &temporary].into_iter().for_each(|folder| std::fs::create_dir(folder).unwrap());
    for way in BOTH_WAYS {
        let (denied, temporary) = (way.launcher(&scratch), format!("TMPDIR={temporary}"));
        let launcher = [denied.as_deref().as_slice(), &["/usr/bin/env", &temporary]].concat();
        let command = ["env", &format!("HOME={home}"), &julia, "--startup-file=no", &script];
        let recording = scratch.record_under(&launcher, &command);
        assert_eq!(recording.stdout, "true\n");
        let has = |sample: &Stacked, name| sample.functions.iter().any(|it| it.contains(name));
        let samples = stacked(&recording, Kind::Sample);
        let named = samples.iter().filter(|it| has(it, "julia_inner") && has(it, "julia_outer"));
        assert!(named.count() > 20, "{way:?} {}", recording.stderr);
    }
    assert_eq!(succeed(&mut scratch.command(&["find", &home, &temporary, "-name", "*jit*"])), "");
}
