//! GCC's runtime, which has no OMPT.

use super::toolchain::{gcc, libraries};
use super::unpaired;
use crate::harness::Scratch;

#[test]
fn libgomp_gets_a_note_whose_advice_works() {
    let scratch = Scratch::new();
    let program = gcc(&scratch, "constructs.c", &["-fopenmp"]);
    let recording = scratch.record(&["--", &program]);
    recording.assert_clean();
    recording.assert_counts("calls", &[]);
    let report = recording.spanwise(&["report"]);
    assert!(report.starts_with("note: OpenMP is not recorded"), "{report}");
    let advice = report.split_whitespace().find(|word| word.starts_with("LD_PRELOAD=")).unwrap();

    for version in [15, 19] {
        let recording =
            scratch.record_under(&["env", &libraries(version), advice], &["--", &program]);
        recording.assert_clean();
        assert_eq!(recording.stdout, "43490\n");
        assert!(!recording.stderr.contains("libgomp"));
        let counts = ["omp_parallel", "omp_implicit_task", "omp_critical"];
        assert_eq!(counts.map(|name| recording.count("calls", name)), [1, 2, 20]);
        assert_eq!(unpaired(&recording.spans()), ["omp_single"]);
    }
    assert!(!scratch.record(&["--domains=-openmp", "--", &program]).stderr.contains("OMPT"));
}

#[test]
fn a_program_that_only_links_libgomp_gets_no_note() {
    let scratch = Scratch::new();
    let recording = scratch.record(&["--", &gcc(&scratch, "no_regions.c", &["-fopenmp"])]);
    recording.assert_clean();
    assert!(!recording.spanwise(&["report"]).contains("libgomp"));
}
