//! Real Kokkos: Debian's 3.4 as a shared library, and a later one inside a Python extension.

use super::toolchain::{SHARED, gcc};
use super::{assert_each_inside, is_during, named, program};
use crate::harness::{Recording, Scratch, installed};

const BOTH: &str = "3000\ntool: 1 reduction, 1 section, 1 fence\n";

fn build(scratch: &Scratch) -> String {
    let root = installed("kokkos-3/usr");
    let (headers, folder) =
        (format!("{root}/include/trilinos"), format!("{root}/lib/x86_64-linux-gnu"));
    let rpath = format!("-Wl,-rpath,{folder}");
    gcc(
        scratch,
        "kokkos.cpp",
        &["-O0", "-I", &headers, "-L", &folder, &rpath, "-ltrilinos_kokkoscore"],
    )
}

/// The rows of one of the report's lists, as `domain: name` and the count.
fn rows(recording: &Recording, list: &str) -> Vec<(String, u64)> {
    let row = |row: &serde_json::Value| {
        let text = |key: &str| row[key].as_str().unwrap_or_default().to_owned();
        (format!("{}: {}", text("domain"), text("name")), row["count"].as_u64().unwrap())
    };
    recording.report()[list].as_array().unwrap().iter().map(row).collect()
}

fn count(recording: &Recording, list: &str, start: &str) -> u64 {
    rows(recording, list).iter().filter(|(name, _)| name.starts_with(start)).map(|row| row.1).sum()
}

/// A script between the recorder and the program makes the `settings`.
fn lightning(scratch: &Scratch, settings: &str) -> Recording {
    let module = installed("lightning/pennylane_lightning");
    let script = program("lightning.py");
    let command =
        format!("{settings} OMP_PROC_BIND=false OMP_NUM_THREADS=2 python3 {script} {module}");
    let recording = scratch.record(&["--", "sh", "-c", &command]);
    recording.assert_clean();
    // One kernel sets the state up.
    assert_eq!(count(&recording, "ranges", "Kokkos for: Pennylane"), 4);
    recording
}

#[test]
fn kernels_regions_sections_fences_copies_and_allocations() {
    let scratch = Scratch::new();
    let app = build(&scratch);
    let recording = scratch.record(&["--", &app]);
    recording.assert_clean();
    assert_eq!(recording.stdout, "3000\n");
    let ranges = [
        "for: add",
        "reduce: sum",
        "scan: prefix",
        "region: solve",
        "section: phase",
        "fence: settle",
        "copy: second",
    ];
    assert_eq!(
        ranges.map(|row| count(&recording, "ranges", &format!("Kokkos {row}"))),
        [3, 1, 1, 1, 1, 1, 1]
    );
    let marks = ["allocate: first", "free: first", "event: done"];
    assert_eq!(marks.map(|row| count(&recording, "marks", &format!("Kokkos {row}"))), [1; 3]);

    let spans = recording.spans();
    assert_each_inside(&spans, "add", "solve");
    let (section, region) = (recording.span("phase"), recording.span("solve"));
    assert!(is_during(&recording.span("sum"), &section) && section.event.start <= region.event.end);
    let [allocation, copy, _free] = named(&spans, "second")[..] else { panic!("not three events") };
    assert_eq!((allocation.arg("space"), allocation.arg("bytes")), ("Host", "8000"));
    assert_eq!(copy.args, "source=first from=Host to=Host bytes=8000");
    let levels = named(&spans, "Kokkos Host memory in use");
    let levels: Vec<_> = levels.iter().map(|level| f64::from_bits(level.event.value)).collect();
    assert_eq!(levels[..2], [8000.0, 16000.0]);
    assert!(levels.windows(2).any(|pair| pair[0] - pair[1] == 8000.0), "{levels:?}");

    scratch.record(&["--domains=-kokkos", "--", &app]).assert_counts("ranges", &[]);
}

#[test]
fn a_users_tool_keeps_working() {
    let scratch = Scratch::new();
    let (app, tool) = (build(&scratch), gcc(&scratch, "kokkos_tool.c", &SHARED));
    let variable = format!("KOKKOS_PROFILE_LIBRARY={tool}");
    let recording = scratch.record_under(&["env", &variable], &["--", &app]);
    recording.assert_clean();
    assert_eq!(recording.stdout, BOTH);
    assert_eq!(["add", "phase"].map(|name| recording.count("ranges", name)), [3, 1]);

    let alone = scratch.record_under(&["env", &variable], &["--domains=-kokkos", "--", &app]);
    assert_eq!(alone.stdout, BOTH);

    let by_option = scratch.record(&["--", &app, &format!("--kokkos-tools-library={tool}")]);
    assert_eq!(by_option.stdout, BOTH);
    by_option.assert_warns(&format!("Kokkos is not recorded: the program chose the tool {tool}"));

    let absent =
        scratch.record_under(&["env", "KOKKOS_PROFILE_LIBRARY=libabsent.so"], &["--", &app]);
    absent.assert_warns("A Kokkos tool could not be loaded: libabsent.so");
    assert_eq!(absent.count("ranges", "add"), 3);
}

#[test]
fn a_later_kokkos_is_recorded_with_no_added_fences_or_warnings() {
    let scratch = Scratch::new();
    let recording = lightning(&scratch, "");
    assert!(!recording.stderr.contains("Warning"), "{}", recording.stderr);
    assert!(count(&recording, "ranges", "Kokkos fence") > 0);
    assert_eq!(count(&recording, "ranges", "Kokkos fence: Kokkos::Tools"), 0);
    assert!(recording.stderr.contains("GCC's libgomp"), "{}", recording.stderr);
}

#[test]
fn a_later_kokkos_keeps_a_tool_that_a_script_names_in_either_variable() {
    let scratch = Scratch::new();
    let tool = gcc(&scratch, "kokkos_tool.c", &SHARED);
    for variable in ["KOKKOS_TOOLS_LIBS", "KOKKOS_PROFILE_LIBRARY"] {
        let recording = lightning(&scratch, &format!("{variable}={tool}"));
        assert_eq!(recording.stdout, "tool: 0 reduction, 0 section, 1 fence\n");
        // A tool that says nothing gets a fence around each kernel.
        assert!(count(&recording, "ranges", "Kokkos fence: Kokkos::Tools") > 0);
    }
}

#[test]
fn the_older_variable_is_filled_in_only_for_those_who_set_it() {
    let scratch = Scratch::new();
    let print =
        ["--", "sh", "-c", "echo ${KOKKOS_PROFILE_LIBRARY-unset} ${KOKKOS_TOOLS_LIBS-unset}"];
    let by_default = scratch.record(&print).stdout;
    let agent = by_default.strip_prefix("unset /").unwrap().trim_end();
    let asked = scratch.record_under(&["env", "KOKKOS_PROFILE_LIBRARY="], &print);
    assert_eq!(asked.stdout, format!("/{agent} /{agent}\n"));
    assert_eq!(
        scratch.record(&[&["--domains=-kokkos"], &print[..]].concat()).stdout,
        "unset unset\n"
    );
}
