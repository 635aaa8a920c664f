//! Which of a run's files a table is, and which run it belongs to.

use crate::input::table::Header;
use crate::problem::{Problem, Result};
use std::path::Path;

/// In the order in which a run's files must be read: the first ones say whose the others' rows are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sheet {
    Agents,
    Calls,
    Counters,
    Kernels,
    Copies,
    Allocations,
}

impl Sheet {
    pub fn lists_kernels(self) -> bool {
        matches!(self, Self::Kernels | Self::Counters)
    }

    pub fn of(header: &Header) -> Result<Self> {
        let telltales = [
            ("Agent_Type", Self::Agents),
            ("Counter_Name", Self::Counters),
            ("Kernel_Name", Self::Kernels),
            ("Dispatch_Id", Self::Kernels),
            ("Function", Self::Calls),
            ("Direction", Self::Copies),
            ("Operation", Self::Allocations),
        ];
        match telltales.into_iter().find(|(column, _)| header.has(column)) {
            Some((_, Self::Counters)) if !header.has("Start_Timestamp") => {
                Err(Problem::Unsupported(
                    "it has counters but no times, as early rocprofv3 wrote them; give the run's kernel trace",
                ))
            }
            Some((_, sheet)) => Ok(sheet),
            None if header.has("TotalDurationNs") => Err(Problem::Unsupported(
                "it holds statistics, not events; give the *_trace.csv files of that run",
            )),
            None => Err(Problem::Foreign("it is a table, but not with rocprofv3's columns")),
        }
    }
}

/// What the names of one run's files have in common; nothing, if they have been renamed.
pub fn run_name(path: &Path) -> String {
    const SHEETS: &str = "agent_info counter_collection kernel_trace memory_copy_trace regions_trace \
        memory_allocation_trace scratch_memory_trace hip_api_trace hsa_api_trace marker_api_trace \
        rccl_api_trace rocdecode_api_trace rocjpeg_api_trace";
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let end = SHEETS.split(' ').find_map(|sheet| name.rfind(sheet));
    name[..end.unwrap_or(0)].into()
}
