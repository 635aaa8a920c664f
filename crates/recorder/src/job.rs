//! What the launchers of parallel jobs say about a process, through its environment.

use std::collections::BTreeMap;

/// The innermost launcher first: torchrun often runs under Slurm.
const RANKS: [&str; 6] =
    ["RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "PALS_RANKID", "SLURM_PROCID"];

const JOBS: [&str; 8] = [
    "SLURM_JOB_ID",
    "SLURM_STEP_ID",
    "SLURM_RESTART_COUNT",
    "PALS_APID",
    "PMIX_NAMESPACE",
    "OMPI_MCA_ess_base_jobid",
    "PBS_JOBID",
    "TORCHELASTIC_RUN_ID",
];

/// With the two lists above, all of the environment that a trace may hold.
const ALSO_STORED: [&str; 8] = [
    "CUDA_VISIBLE_DEVICES",
    "HIP_VISIBLE_DEVICES",
    "ROCR_VISIBLE_DEVICES",
    "CUDA_LAUNCH_BLOCKING",
    "HIP_LAUNCH_BLOCKING",
    "OMP_NUM_THREADS",
    "LOCAL_RANK",
    "WORLD_SIZE",
];

pub fn rank(variable: impl Fn(&str) -> Option<String>) -> Option<u32> {
    RANKS.iter().find_map(|name| variable(name)?.parse().ok())
}

/// This process's rank, if a launcher started it.
pub fn own_rank() -> Option<u32> {
    rank(|name| std::env::var(name).ok())
}

/// The same for all ranks of one launch, where the launcher has an id for it.
pub fn own_job() -> Option<String> {
    let parts: Vec<_> = JOBS.iter().filter_map(|name| std::env::var(name).ok()).collect();
    (!parts.is_empty()).then(|| parts.join("."))
}

pub(crate) fn stored_environment() -> BTreeMap<String, String> {
    let names = RANKS.iter().chain(&JOBS).chain(&ALSO_STORED);
    names.filter_map(|&name| Some((name.to_owned(), std::env::var(name).ok()?))).collect()
}
