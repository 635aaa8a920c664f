//! The SQLite export of Nsight Systems. It has a table only if there were events for it.

mod gpu;
mod host;

use crate::input::sqlite::{Database, Row, Strings};
use crate::output::{Output, Times};
use crate::problem::Result;
use crate::vocabulary::RANK_VARIABLES;
use rustc_hash::FxHashMap;
use spanwise_trace::{Nanos, ProcessId};
use std::path::Path;

/// Times count from the start of the session and may be negative, so they are moved up by this.
const LIFT: Nanos = 1_000_000_000_000;

/// Tables that are not read, and what they hold.
const LEFT_OUT: [(&str, &str); 3] = [
    ("COMPOSITE_EVENTS", "CPU samples"),
    ("GPU_METRICS", "GPU metrics"),
    ("SCHED_EVENTS", "context switches"),
];

pub fn recognises(database: &Database) -> bool {
    database.tables.iter().any(|table| {
        matches!(&**table, "StringIds" | "NVTX_EVENTS") || table.starts_with("CUPTI_ACTIVITY_KIND_")
    })
}

pub fn read(database: &Database, path: &Path) -> Result<Output> {
    let strings = database.strings("StringIds", "value")?;
    let mut reader = Reader {
        database,
        strings,
        out: Output::new(path, "Nsight Systems"),
        gpus: FxHashMap::default(),
    };
    reader.session()?;
    reader.gpu_work()?;
    reader.calls()?;
    reader.markers()?;
    reader.describe_gpus(path)?;
    let left_out: Vec<_> = LEFT_OUT
        .iter()
        .filter(|(table, _)| database.tables.contains(*table))
        .map(|(_, what)| *what)
        .collect();
    if !left_out.is_empty() {
        reader.out.remark(format!("Not imported from Nsight Systems: {}.", left_out.join(", ")));
    }
    Ok(reader.out)
}

struct Reader<'a> {
    database: &'a Database,
    strings: Strings,
    out: Output,
    /// The machine's number for what a process calls a GPU, by pid and that.
    gpus: FxHashMap<(u32, u64), u64>,
}

impl Reader<'_> {
    fn session(&mut self) -> Result<()> {
        let (database, out) = (self.database, &mut self.out);
        database.for_each("TARGET_INFO_SESSION_START_TIME", "utcEpochNs?", |row| {
            out.epoch = row.number(0).checked_sub(LIFT);
            Ok(())
        })?;
        database.for_each_with(
            "TARGET_INFO_SYSTEM_ENV",
            "value",
            "",
            "WHERE name = 'Hostname'",
            |row| {
                out.host = row.text(0).into();
                Ok(())
            },
        )?;
        let (mut words, mut ranks) = (Vec::new(), Vec::new());
        database.for_each_with(
            "META_DATA_CAPTURE",
            "name value",
            "",
            "WHERE name LIKE 'PROCESS_0:%'",
            |row| {
                let (name, value) = (row.text(0), row.text(1));
                if name.ends_with(":COMMAND") || name.contains(":ARGUMENT_") {
                    words.push(value.into_owned());
                } else if let Some((variable, value)) = value.split_once('=') {
                    let place = RANK_VARIABLES.iter().position(|known| *known == variable);
                    ranks.extend(place.zip(value.trim_matches('"').parse::<u32>().ok()));
                }
                Ok(())
            },
        )?;
        (out.command, out.rank) = (words.join(" "), ranks.into_iter().min().map(|(_, rank)| rank));
        database.for_each("PROCESSES", "globalPid name?", |row| {
            let process = out.places.process(pid(row.number(0)));
            out.places.about(process).command = row.text(1).into();
            Ok(())
        })?;
        database.for_each("ThreadNames", "globalTid nameId", |row| {
            let process = out.places.process(pid(row.number(0)));
            let (track, name) = (
                out.places.thread(process, tid(row.number(0))),
                out.name(&self.strings.get(row.number(1))),
            );
            out.places.rename(track, name);
            Ok(())
        })?;
        database.for_each("TARGET_INFO_CUDA_DEVICE", "pid? cudaId? gpuId?", |row| {
            self.gpus.extend(
                row.integer(2).map(|gpu| ((row.number(0) as u32, row.number(1)), gpu as u64)),
            );
            Ok(())
        })
    }

    fn describe_gpus(&mut self, path: &Path) -> Result<()> {
        // Without a UUID, nothing says that two files mean the same GPU.
        for (number, device) in &mut self.out.places.devices {
            device.uuid = format!("device {number} in {}", path.display());
        }
        self.database.for_each("TARGET_INFO_GPU", "id name? uuid?", |row| {
            let device = self.out.places.about_device(row.number(0));
            if !row.text(1).is_empty() {
                device.name = row.text(1).into();
            }
            if !row.text(2).is_empty() {
                (device.uuid, device.partition) =
                    (row.text(2).trim_start_matches("GPU-").replace('-', ""), 0);
            }
            Ok(())
        })
    }

    fn process(&mut self, global: u64) -> ProcessId {
        self.out.places.process(pid(global))
    }
}

/// A global id packs the machine, the pid and the tid into one number.
fn pid(global: u64) -> u32 {
    tid(global >> 24)
}

fn tid(global: u64) -> u32 {
    global as u32 & 0xff_ffff
}

fn time(row: &Row, index: usize) -> Option<Nanos> {
    LIFT.checked_add_signed(row.integer(index)?)
}

/// Of a row that begins with `start end`.
fn times(row: &Row) -> Times {
    time(row, 0).zip(time(row, 1))
}
