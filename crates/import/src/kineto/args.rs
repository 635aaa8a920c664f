//! An event's arguments, under the recorder's keys where it has the same ones.

use super::event::Record;
use crate::input::json;
use crate::output::Output;
use spanwise_trace::{Value, key};

/// Gives them to the next event.
pub fn carry(record: &Record, out: &mut Output) {
    for (name, value) in record.args() {
        let written = value.get();
        let name = match &**name {
            // The profiler's own bookkeeping, which would make every event's arguments distinct.
            "External id" | "external id" | "Ev Idx" | "Record function id" | "Python id"
            | "Python parent id" | "Python module id" | "finished" | "cbid" | "cid" | "queued" => {
                continue;
            }
            // The event or its track says the same.
            "correlation" | "memory bandwidth (GB/s)" => continue,
            "device" | "context" | "stream" | "bytes" | "kind"
                if record.arg("device").is_some() =>
            {
                continue;
            }
            "graph id" | "graph node id" if record.number("graph node id").unwrap_or(0) == 0 => {
                continue;
            }
            "graph id" => key::GRAPH,
            // The upper half is the graph's number again.
            "graph node id" => {
                let node = record.number(name).unwrap_or(0) as u32;
                out.arg(key::GRAPH_NODE, Value::Unsigned(node.into()));
                continue;
            }
            "registers per thread" => "registers",
            "shared memory" => "shared_bytes",
            other => other,
        };
        let typed = match written.as_bytes().first() {
            Some(b'n') => continue,
            Some(first @ (b't' | b'f')) => Some(Value::Bool(*first == b't')),
            Some(b'-' | b'0'..=b'9') => number(written),
            _ if matches!(name, "grid" | "block") => {
                serde_json::from_str(written).ok().map(Value::Extent)
            }
            _ => None,
        };
        match typed {
            Some(value) => out.arg(name, value),
            None => out.text_arg(name, &json::text(value)),
        }
    }
}

fn number(written: &str) -> Option<Value> {
    let unsigned = written.parse().map(Value::Unsigned);
    let whole = unsigned.or_else(|_| written.parse().map(Value::Signed));
    whole.or_else(|_| written.parse().map(|real: f64| Value::Float(real.to_bits()))).ok()
}
