//! What a PyTorch trace says of its run. It may come before or after the events, or be missing.

use crate::input::json::{self, Json};
use crate::input::number;
use crate::output::Output;
use crate::problem::Result;
use serde_json::Value;
use spanwise_trace::{Nanos, ProcessId};
use std::collections::{BTreeMap, BTreeSet};

/// A time after this counts from 1970: no machine has been up for thirty years.
const YEAR_2000: Nanos = 946_684_800_000_000_000;

#[derive(Default)]
pub struct Header {
    base_time: Option<u64>,
    rank: Option<u32>,
    host: String,
    gpus: BTreeMap<u64, String>,
}

impl Header {
    pub fn member(&mut self, json: &mut Json, key: &str) -> Result<()> {
        match (key, json.peek()?) {
            ("baseTimeNanoseconds", _) => {
                self.base_time = number::scaled(&json::text(json.record()?), 0)
            }
            ("host_name", _) => self.host = json::text(json.record()?).into(),
            // Its list of process groups can be very long.
            ("distributedInfo", b'{') => json.object(|json, key| match key {
                "rank" => json.record().map(|rank| self.rank = json::text(rank).parse().ok()),
                _ => json.skip(),
            })?,
            ("deviceProperties", b'[') => json.array(|json| {
                let gpu: Value = json.record()?;
                let name = gpu["name"].as_str().filter(|name| !name.is_empty());
                self.gpus.extend(gpu["id"].as_u64().zip(name.map(String::from)));
                Ok(())
            })?,
            _ => json.skip()?,
        }
        Ok(())
    }

    pub fn describe(self, launcher: ProcessId, out: &mut Output) {
        // The file has no UUIDs, and each rank may call its own GPU "device 0".
        let owner = match self.rank {
            Some(rank) => format!("rank {rank}"),
            None => format!("process {}", out.places.about(launcher).pid),
        };
        // On ROCm the events number GPUs after the CPUs, and the list does not.
        let models: BTreeSet<_> = self.gpus.values().collect();
        let only_model = models.first().copied().filter(|_| models.len() == 1);
        for (number, device) in &mut out.places.devices {
            device.uuid = format!("device {number} of {owner}");
            if let Some(name) = self.gpus.get(number).or(only_model) {
                device.name.clone_from(name);
            }
        }
        out.epoch = if out.span().is_some_and(|(start, _)| start > YEAR_2000) {
            Some(0)
        } else {
            self.base_time
        };
        (out.rank, out.host) = (self.rank, self.host);
    }
}
