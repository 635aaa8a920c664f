//! The tables of GPU work, waits and memory. Their numbers are CUPTI's.

use super::{Reader, pid, time, times};
use crate::input::sqlite::Row;
use crate::problem::Result;
use crate::vocabulary::*;
use spanwise_trace::{Event, Kind, TrackId, Value, key};

/// The first columns of every query here.
const WORK: &str = "start end globalPid? deviceId? streamId? correlationId? graphNodeId?";
const WAITS: &str = "CUPTI_ACTIVITY_KIND_SYNCHRONIZATION";
const SIGNALS: &str = "CUPTI_ACTIVITY_KIND_CUDA_EVENT";
const PAGEABLE: Option<i64> = Some(0);

impl Reader<'_> {
    pub(super) fn gpu_work(&mut self) -> Result<()> {
        let database = self.database;
        let columns = format!(
            "{WORK} demangledName? shortName? gridX? gridY? gridZ? blockX? blockY? blockZ? \
             registersPerThread? staticSharedMemory? dynamicSharedMemory?"
        );
        database.for_each("CUPTI_ACTIVITY_KIND_KERNEL", &columns, |row| {
            self.out.arg("grid", Value::Extent(row.extent(9)));
            self.out.arg("block", Value::Extent(row.extent(12)));
            self.out.arg("registers", Value::Unsigned(row.number(15)));
            self.out.arg(
                "shared_bytes",
                Value::Unsigned(row.number(16).saturating_add(row.number(17))),
            );
            let name = self.strings.get(row.integer(7).map_or(row.number(8), |id| id as u64));
            let event = self.out.event(Kind::Kernel, &name);
            self.work(&row, event)
        })?;
        // Unless it is told to trace their nodes, Nsight Systems has one row for a whole graph.
        database.for_each(
            "CUPTI_ACTIVITY_KIND_GRAPH_TRACE",
            &format!("{WORK} graphId?"),
            |row| {
                let event = self.out.event(Kind::Kernel, &format!("graph {}", row.number(7)));
                self.work(&row, event)
            },
        )?;
        let columns = format!("{WORK} bytes copyKind srcKind? dstKind?");
        database.for_each("CUPTI_ACTIVITY_KIND_MEMCPY", &columns, |row| self.copy(&row))?;
        database.for_each("CUPTI_ACTIVITY_KIND_MEMSET", &format!("{WORK} bytes"), |row| {
            let event = Event { value: row.number(7), ..self.out.event(Kind::Fill, FILL) };
            self.work(&row, event)
        })?;
        database.for_each(WAITS, &format!("{WORK} syncType?"), |row| self.wait(&row))?;
        self.links()?;
        let columns = "start globalPid? bytes address? memKind? memoryOperationType";
        database.for_each("CUDA_GPU_MEMORY_USAGE_EVENTS", columns, |row| {
            let verb = if row.number(5) == 0 { "allocate" } else { "free" };
            let memory = match row.number(4) {
                1 => "pinned",
                4 | 6 => "managed",
                _ => "device",
            };
            let (process, name) = (self.process(row.number(1)), format!("{verb} {memory} memory"));
            self.out.allocation(process, time(&row, 0), &name, row.number(2), row.number(3))
        })
    }

    fn copy(&mut self, row: &Row) -> Result<()> {
        let name = match row.number(8) {
            1 | 3 | 11 => HOST_TO_DEVICE,
            2 | 4 | 12 => DEVICE_TO_HOST,
            5..=8 | 13 => DEVICE_TO_DEVICE,
            9 => HOST_TO_HOST,
            10 => PEER_TO_PEER,
            _ => COPY,
        };
        let event = Event { value: row.number(7), ..self.out.event(Kind::Copy, name) };
        // These are pages of unified memory, which the driver moved of its own accord.
        if matches!(row.number(8), 11..=13) {
            let process = self.process(row.number(2));
            let track = self.out.named_track(process, MIGRATION_TRACK);
            return self.out.add(track, times(row), Event { kind: Kind::Migration, ..event });
        }
        if row.integer(9) == PAGEABLE || row.integer(10) == PAGEABLE {
            self.out.arg("pageable", Value::Bool(true));
        }
        self.work(row, event)
    }

    fn work(&mut self, row: &Row, event: Event) -> Result<()> {
        if let node @ 1.. = row.number(6) {
            self.out.arg(key::GRAPH, Value::Unsigned(node >> 32));
            self.out.arg(key::GRAPH_NODE, Value::Unsigned(node & u64::from(u32::MAX)));
        }
        let track = self.stream(row.number(2), row.number(3), row.number(4));
        self.out.add(track, times(row), Event { correlation: row.number(5), ..event })
    }

    fn wait(&mut self, row: &Row) -> Result<()> {
        let name = match row.number(7) {
            1 => WAIT_FOR_EVENT,
            2 => STREAM_WAITS,
            3 => WAIT_FOR_STREAM,
            _ => WAIT_FOR_GPU,
        };
        if matches!(name, STREAM_WAITS | WAIT_FOR_STREAM) {
            self.out.arg("stream", Value::Unsigned(row.number(4)));
        }
        let process = self.process(row.number(2));
        let (track, event) =
            (self.out.named_track(process, WAITS_TRACK), self.out.event(Kind::Sync, name));
        self.out.add(track, times(row), Event { correlation: row.number(5), ..event })
    }

    /// Only since CUDA 12.8 does a wait say which recording of an event it means.
    fn links(&mut self) -> Result<()> {
        let database = self.database;
        if !database.columns(WAITS)?.contains("eventsyncid")
            || !database.columns(SIGNALS)?.contains("eventsyncid")
        {
            return Ok(());
        }
        let join = format!(
            "JOIN {SIGNALS} s USING (globalPid, eventId, eventSyncId) WHERE t.syncType = 2"
        );
        database.for_each_with(
            WAITS,
            WORK,
            ", s.deviceId, s.streamId, s.correlationId",
            &join,
            |row| {
                let [wait, signal] = [3, 7].map(|first| {
                    (
                        self.stream(row.number(2), row.number(first), row.number(first + 1)),
                        row.number(first + 2),
                    )
                });
                self.out.link(time(&row, 0), signal, wait)
            },
        )
    }

    fn stream(&mut self, global: u64, device: u64, stream: u64) -> TrackId {
        let (process, gpu) = (self.process(global), self.gpus.get(&(pid(global), device)).copied());
        self.out.places.stream(process, gpu.unwrap_or(device), stream)
    }
}
