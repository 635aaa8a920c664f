//! rocprofv3's CSV files, and those of `rocpd convert`. A run has one for each sort of record.

mod dispatches;
mod sheet;

pub use sheet::{Sheet, run_name};

use super::{Counted, Stamp, Transfer};
use crate::input::Stream;
use crate::input::table::{self, Column, Header, Row};
use crate::output::{MAIN, Output};
use crate::problem::Result;
use rustc_hash::FxHashMap;
use spanwise_trace::ProcessId;
use std::path::Path;

pub struct Run {
    out: Output,
    folder: String,
    counted: Counted,
    /// Only some sheets name the process. The others have its threads, or its `Guid`.
    by_thread: FxHashMap<u64, ProcessId>,
    by_guid: FxHashMap<String, ProcessId>,
}

/// The columns that most sheets have.
struct Shared {
    times: [Column; 2],
    correlation: Column,
    pid: Column,
    tid: Column,
    guid: Column,
}

impl Run {
    pub fn new(path: &Path) -> Self {
        let whole = path.canonicalize().unwrap_or(path.into());
        let folder = whole.parent().unwrap_or(path).display().to_string();
        let (counted, by_thread, by_guid) = Default::default();
        Self { out: Output::new(path, "rocprofv3 CSV"), folder, counted, by_thread, by_guid }
    }

    pub fn read(&mut self, sheet: Sheet, header: &Header, stream: Stream) -> Result<()> {
        let path = stream.path.clone();
        let blemishes = match sheet {
            Sheet::Agents => self.agents(header, stream)?,
            Sheet::Calls => {
                let (domain, function) = (header.required("Domain")?, header.required("Function")?);
                let tid = header.required("Thread_Id")?;
                self.rows(header, stream, |run, row, stamp| {
                    let (name, tid) = (
                        run.out.name(row.text(function)),
                        row.number(tid)?.ok_or_else(|| {
                            row.wrong(tid, "which names no thread; mend or remove that row")
                        })?,
                    );
                    super::add_region(row.text(domain), name, tid, stamp, &mut run.out)
                })?
            }
            Sheet::Kernels | Sheet::Counters => self.dispatches(sheet, header, stream)?,
            Sheet::Copies => {
                let (from, to) =
                    (header.required("Source_Agent_Id")?, header.required("Destination_Agent_Id")?);
                let [direction, queue, bytes] =
                    ["Direction", "Stream_Id", "Bytes"].map(|name| header.optional(name));
                self.rows(header, stream, |run, row, stamp| {
                    let (from, to) = (agent(row, from)?, agent(row, to)?);
                    let (stream, bytes) =
                        (row.number(queue)?.unwrap_or(0), row.number(bytes)?.unwrap_or(0));
                    Transfer { operation: row.text(direction), from, to, stream, bytes }
                        .add(stamp, &mut run.out)
                })?
            }
            Sheet::Allocations => {
                let [operation, size, address] =
                    ["Operation", "Allocation_Size", "Address"].map(|name| header.optional(name));
                self.rows(header, stream, |run, row, stamp| {
                    let (bytes, address) =
                        (row.number(size)?.unwrap_or(0), row.number(address)?.unwrap_or(0));
                    super::add_allocation(row.text(operation), bytes, address, stamp, &mut run.out)
                })?
            }
        };
        if blemishes.is_cut {
            self.out.cut(&path);
        }
        if blemishes.has_rounded_times {
            self.out.warn(format!(
                "The timestamps of {} all end in zero, as when a spreadsheet has rounded them to 15 digits. For exact times, use the profiler's own file.",
                path.display()
            ));
        }
        Ok(())
    }

    pub fn finish(mut self) -> Output {
        // The files name no host, but by default rocprofv3 gives each host a folder.
        for (agent, device) in &mut self.out.places.devices {
            device.uuid = format!("agent {agent} in {}", self.folder);
        }
        // With no call to say better, the lowest thread's id is the likeliest pid.
        let main = self.out.places.about(MAIN);
        if main.pid == 0 {
            main.pid = self.by_thread.into_keys().min().unwrap_or(0) as u32;
        }
        self.out
    }

    fn agents(&mut self, header: &Header, stream: Stream) -> Result<table::Blemishes> {
        let [kind, node, logical, product, name] =
            ["Agent_Type", "Node_Id", "Logical_Node_Id", "Product_Name", "Name"]
                .map(|name| header.optional(name));
        let mut index = 0;
        table::for_each_row(stream, header, |row| {
            if row.text(kind).eq_ignore_ascii_case("GPU") {
                let node = row.number(node)?.unwrap_or(0);
                let names = [row.text(product), row.text(name)];
                for agent in [row.number(logical)?.unwrap_or(node), BY_TYPE + index] {
                    super::describe_gpu(agent, node, index, names, &mut self.out);
                }
                index += 1;
            }
            Ok(())
        })
    }

    fn rows(
        &mut self,
        header: &Header,
        stream: Stream,
        mut consume: impl FnMut(&mut Self, &Row, Stamp) -> Result<()>,
    ) -> Result<table::Blemishes> {
        let times = [header.required("Start_Timestamp")?, header.required("End_Timestamp")?];
        let [correlation, pid, tid, guid] =
            ["Correlation_Id", "Process_Id", "Thread_Id", "Guid"].map(|name| header.optional(name));
        let columns = Shared { times, correlation, pid, tid, guid };
        table::for_each_row(stream, header, |row| {
            let stamp = self.stamp(row, &columns)?;
            if stamp.times.is_none() {
                self.out.leave_out();
                return Ok(());
            }
            consume(self, row, stamp)
        })
    }

    fn stamp(&mut self, row: &Row, columns: &Shared) -> Result<Stamp> {
        let times = row.times(columns.times)?;
        let (pid, tid, guid) =
            (row.number(columns.pid)?, row.number(columns.tid)?, row.text(columns.guid));
        let process = match (self.by_guid.get(guid), pid) {
            (Some(&process), _) => process,
            (_, Some(pid)) => self.out.places.process(pid as u32),
            _ if !guid.is_empty() && !self.by_guid.is_empty() => {
                self.out.places.process(tid.unwrap_or(0) as u32)
            }
            _ => tid.and_then(|tid| self.by_thread.get(&tid).copied()).unwrap_or(MAIN),
        };
        if !guid.is_empty() && !self.by_guid.contains_key(guid) {
            self.by_guid.insert(guid.into(), process);
        }
        self.by_thread.extend(tid.map(|tid| (tid, process)));
        Ok(Stamp { process, correlation: row.number(columns.correlation)?.unwrap_or(0), times })
    }
}

/// Added to the numbers of `--agent-index type-relative`, which count only GPUs.
const BY_TYPE: u64 = 1 << 32;

/// From "Agent 4", "GPU 0" or "4".
fn agent(row: &Row, column: Column) -> Result<u64> {
    let Some((sort, number)) = row.text(column).rsplit_once(' ') else {
        return row
            .number(column)?
            .ok_or_else(|| row.wrong(column, "which names no agent; mend or remove that row"));
    };
    let number: u32 = number
        .parse()
        .map_err(|_| row.wrong(column, "which names no agent; mend or remove that row"))?;
    Ok(u64::from(number) + if sort.eq_ignore_ascii_case("GPU") { BY_TYPE } else { 0 })
}
