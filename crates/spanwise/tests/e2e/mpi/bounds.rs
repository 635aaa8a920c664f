//! `--ranks` and `--max-size`.

use super::launch::{Place::*, *};
use crate::harness::*;
use std::collections::BTreeSet;

fn sizes(recording: &Recording) -> Vec<u64> {
    recording.open().files.iter().map(|file| file.path.metadata().unwrap().len()).collect()
}

#[test]
fn only_the_chosen_ranks_are_recorded_and_the_rest_run_as_ever() {
    let job = Job::new(Mpi::Open);
    let program = job.build("messages.c", &[]);
    for (place, files) in [(Inside, 2), (Outside, 1)] {
        let recording = job.record(place, 3, &["--ranks", "1-2"], &[&program]);
        recording.assert_clean();
        let acts = acts(&recording);
        let calls = acts.iter().filter(|act| act.name.starts_with("MPI_"));
        assert_eq!(calls.map(|act| act.rank).collect::<BTreeSet<_>>(), [1, 2].into());
        assert_eq!(arrows(&acts), [9, 11, 13, 15, 17, 18, 19, 27, 28]);
        assert_eq!(sizes(&recording).len(), files);
        assert_eq!(recording.stderr.matches(" wall time").count(), 1, "{}", recording.stderr);
        assert!(recording.spanwise(&["report"]).contains("This covers 2 of the job's 3 ranks"));
    }
}

#[test]
fn a_rank_that_is_left_out_keeps_its_status_and_makes_no_trace() {
    let scratch = Scratch::new();
    let run = |variables: &[&str], command: &[&str]| {
        let launcher = [&["env"], variables].concat();
        let recording = scratch.try_record(&launcher, &[&["--ranks=1", "--"], command].concat());
        (recording.status.code().unwrap(), recording.trace.exists())
    };
    let step = ["SLURM_PROCID=0", "SLURM_STEP_ID=0", "SLURM_STEP_NUM_TASKS=2"];
    assert_eq!(run(&step, &["sh", "-c", "exit 3$LD_PRELOAD"]), (3, false));
    assert_eq!(run(&step, &["no-such-program"]), (127, false));
    // A batch script has a number too, but is no rank.
    assert_eq!(run(&step[..1], &["true"]), (0, true));
    assert_eq!(run(&["PMI_RANK=0", "PMI_SIZE=1"], &["true"]), (125, false));
}

#[test]
fn the_ranks_together_stay_within_the_size() {
    let job = Job::new(Mpi::Open);
    let flood = job.scratch.build("flood.c");
    let recording = job.record(Inside, 2, &["--max-size", "400K"], &[&flood, "1", "2000000"]);
    let sizes = sizes(&recording);
    assert!(
        sizes.len() == 2 && sizes.iter().all(|size| (100 << 10..=200 << 10).contains(size)),
        "{sizes:?}"
    );
    assert!((10_000..2_000_000).contains(&recording.count("ranges", "inner")));
    recording.assert_warns("reached its share of --max-size");
    assert!(recording.stderr.contains("--max-size") && recording.report()["complete"] == false);
    assert!(!recording.warnings().contains("damaged"));

    job.record(Inside, 2, &["--max-size", "1T"], &[&flood, "1", "10"]).assert_clean();
}
