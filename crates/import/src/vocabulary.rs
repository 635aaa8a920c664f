//! The recorder's names for things. Imports use the same, so that runs compare across tools.

pub const HOST_TO_DEVICE: &str = "host to device";
pub const DEVICE_TO_HOST: &str = "device to host";
pub const DEVICE_TO_DEVICE: &str = "device to device";
pub const HOST_TO_HOST: &str = "host to host";
pub const PEER_TO_PEER: &str = "peer to peer";
pub const COPY: &str = "copy";
pub const FILL: &str = "fill";

pub const WAIT_FOR_EVENT: &str = "wait for event";
pub const WAIT_FOR_STREAM: &str = "wait for stream";
pub const WAIT_FOR_GPU: &str = "wait for GPU";
pub const STREAM_WAITS: &str = "stream waits for event";

pub const WAITS_TRACK: &str = "Synchronisation";
pub const MEMORY_TRACK: &str = "Memory";
pub const RANGES_TRACK: &str = "Ranges";
pub const MIGRATION_TRACK: &str = "Page migration";

pub const UNKNOWN_GPU: &str = "unknown GPU";
pub const UNKNOWN_HOST: &str = "unknown host";

/// The variables in which launchers give a process its rank, the most specific first.
pub const RANK_VARIABLES: [&str; 6] =
    ["RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "PALS_RANKID", "SLURM_PROCID"];
