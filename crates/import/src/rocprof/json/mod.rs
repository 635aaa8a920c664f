//! rocprofv3's JSON. For each process it has tables of names, and then records that refer to them.

mod records;

use super::{Counted, Dispatch, Stamp, Symbol, Transfer};
use crate::input::json::Json;
use crate::input::number;
use crate::output::{MAIN, Output};
use crate::problem::Result;
use records::{Agent, Collection, Counter, KernelSymbol, Message, Metadata, Names, Record};
use rustc_hash::FxHashMap;
use spanwise_trace::NameId;
use std::path::Path;

/// The key under which everything lies.
pub const ROOT: &str = "rocprofiler-sdk-tool";
const GPU_AGENT: u32 = 2;
/// The lists of records, in the order in which they must be read. The tables come before both.
pub const LISTS: [&str; 2] = ["callback_records", "buffer_records"];

pub struct Process {
    pub out: Output,
    /// How many of `LISTS` have been read.
    lists_read: usize,
    has_tables: [bool; 2],
    /// A list came before what it needs, as when a formatter has sorted the keys.
    pub needs_another_pass: bool,
    /// The node of each agent's handle.
    nodes: FxHashMap<u64, u64>,
    symbols: FxHashMap<u64, Symbol>,
    counters: FxHashMap<u64, String>,
    names: Vec<Names>,
    messages: FxHashMap<u64, NameId>,
    counted: Counted,
}

/// Reads the value of `ROOT`. On a later pass, `processes` are those of the one before.
pub fn read(json: &mut Json, path: &Path, processes: &mut Vec<Process>) -> Result<()> {
    let mut index = 0;
    json.array(|json| {
        let is_first_pass = index == processes.len();
        if is_first_pass {
            processes.push(Process::new(path));
        }
        index += 1;
        processes[index - 1].pass(json, is_first_pass)
    })
}

impl Process {
    fn new(path: &Path) -> Self {
        let (nodes, symbols, counters, names, messages, counted) = Default::default();
        let out = Output::new(path, "rocprofv3 JSON");
        Self {
            out,
            lists_read: 0,
            has_tables: [false; 2],
            needs_another_pass: false,
            nodes,
            symbols,
            counters,
            names,
            messages,
            counted,
        }
    }

    fn pass(&mut self, json: &mut Json, is_first: bool) -> Result<()> {
        let mut present = [false; 2];
        self.needs_another_pass = false;
        json.object(|json, key| match LISTS.iter().position(|list| *list == key) {
            Some(list) => {
                present[list] = true;
                if list == self.lists_read && self.has_tables == [true; 2] {
                    self.lists_read += 1;
                    return json.object(|json, key| self.list(json, key));
                }
                self.needs_another_pass |= list >= self.lists_read;
                json.skip()
            }
            None if is_first => self.table(json, key),
            None => json.skip(),
        })?;
        // What the file lacks is not to be waited for.
        self.has_tables = [true; 2];
        self.lists_read = self.lists_read.max(usize::from(!present[0]));
        Ok(())
    }

    fn table(&mut self, json: &mut Json, key: &str) -> Result<()> {
        match key {
            "metadata" => {
                let Metadata { pid, node, command } = json.record()?;
                (self.out.host, self.out.command) = (node.hostname, command.join(" "));
                let process = self.out.places.about(MAIN);
                (process.pid, process.command) = (pid, command.join(" "));
                Ok(())
            }
            "agents" => json.array(|json| {
                let agent: Agent = json.record()?;
                self.nodes.insert(agent.id.handle, agent.node_id);
                if agent.kind == GPU_AGENT {
                    let index = agent.gpu_index.map_or(agent.node_id, |index| index as u64);
                    let names = [&*agent.product_name, &*agent.name];
                    super::describe_gpu(agent.node_id, agent.node_id, index, names, &mut self.out);
                }
                Ok(())
            }),
            "counters" => json.array(|json| {
                json.record().map(|counter: Counter| {
                    _ = self.counters.insert(counter.id.handle, counter.name)
                })
            }),
            "kernel_symbols" => {
                self.has_tables[0] = true;
                json.array(|json| json.record().map(|symbol| self.symbol(symbol)))
            }
            "strings" => {
                self.has_tables[1] = true;
                json.object(|json, key| match key {
                    "buffer_records" => json.record().map(|names| self.names = names),
                    "marker_api" => json.array(|json| {
                        let Message { key, value } = json.record()?;
                        self.messages.insert(key, self.out.name(&value));
                        Ok(())
                    }),
                    _ => json.skip(),
                })
            }
            _ => json.skip(),
        }
    }

    fn symbol(&mut self, symbol: KernelSymbol) {
        let formatted = Some(&symbol.formatted_kernel_name).filter(|name| !name.is_empty());
        let name = self.out.name(formatted.unwrap_or(&symbol.kernel_name));
        let registers = [symbol.arch_vgpr_count, symbol.accum_vgpr_count, symbol.sgpr_count];
        self.symbols.insert(symbol.kernel_id, Symbol { name, registers });
    }

    fn list(&mut self, json: &mut Json, key: &str) -> Result<()> {
        match key {
            "counter_collection" => json.array(|json| self.collection(json.record()?)),
            "kernel_dispatch" => json.array(|json| {
                let record: Record = json.record()?;
                if self.counted.contains(MAIN, record.dispatch_info.dispatch_id) {
                    return Ok(());
                }
                self.dispatch(&record).add(stamp(&record), &mut self.out)
            }),
            "memory_copy" | "memory_allocation" | "scratch_memory" => {
                json.array(|json| self.other(key, &json.record()?))
            }
            _ if key.ends_with("_api") => json.array(|json| self.other(key, &json.record()?)),
            _ if json.peek()? == b'[' => {
                let mut count = 0u64;
                json.array(|json| json.skip().map(|()| count += 1))?;
                if count > 0 {
                    self.out.remark(format!("Records of {key} are not imported."));
                }
                Ok(())
            }
            _ => json.skip(),
        }
    }

    fn collection(&mut self, collection: Collection) -> Result<()> {
        let record = Record { stream_id: collection.stream_id, ..collection.dispatch_data };
        // Early versions leave the times to the kernel trace.
        if record.start_timestamp.is_none() {
            return Ok(());
        }
        let mut dispatch = self.dispatch(&record);
        for count in collection.records {
            let name = self.counters.get(&count.counter_id.handle);
            dispatch.count(name.map_or("counter", String::as_str), count.value);
        }
        self.counted.insert(MAIN, record.dispatch_info.dispatch_id);
        dispatch.add(stamp(&record), &mut self.out)
    }

    fn dispatch(&mut self, record: &Record) -> Dispatch {
        let info = &record.dispatch_info;
        let symbol = self.symbols.get(&info.kernel_id).copied().unwrap_or_else(|| Symbol {
            name: self.out.name(&format!("(kernel {})", info.kernel_id)),
            ..Symbol::default()
        });
        let [items, block] =
            [info.grid_size, info.workgroup_size].map(|size| [size.x, size.y, size.z]);
        Dispatch {
            symbol,
            agent: self.node(info.agent_id.handle),
            queue: info.queue_id.handle,
            stream: record.stream_id.map(|stream| stream.handle),
            items,
            block,
            shared_bytes: info.group_segment_size,
            scratch_bytes: info.private_segment_size,
            counters: Vec::new(),
        }
    }

    fn other(&mut self, list: &str, record: &Record) -> Result<()> {
        let names = self.names.get(record.kind);
        let operation = names.and_then(|names| names.operations.get(record.operation as usize));
        let (operation, stamp) = (operation.map_or(list, String::as_str), stamp(record));
        match list {
            "memory_copy" => {
                let (from, to) =
                    (self.node(record.src_agent_id.handle), self.node(record.dst_agent_id.handle));
                let stream = record.stream_id.unwrap_or_default().handle;
                Transfer { operation, from, to, stream, bytes: record.bytes }
                    .add(stamp, &mut self.out)
            }
            "memory_allocation" | "scratch_memory" => {
                let address =
                    record.address.as_str().and_then(|text| number::whole(text, '.').ok());
                super::add_allocation(
                    operation,
                    record.bytes,
                    address.unwrap_or(0),
                    stamp,
                    &mut self.out,
                )
            }
            _ => {
                let message =
                    self.messages.get(&stamp.correlation).filter(|_| list == "marker_api");
                let name = message.copied().unwrap_or_else(|| self.out.name(operation));
                super::add_region(
                    names.map_or(list, |names| &names.kind),
                    name,
                    record.thread_id,
                    stamp,
                    &mut self.out,
                )
            }
        }
    }

    fn node(&self, handle: u64) -> u64 {
        self.nodes.get(&handle).copied().unwrap_or(handle)
    }
}

fn stamp(record: &Record) -> Stamp {
    let times = record.start_timestamp.zip(record.end_timestamp);
    Stamp { process: MAIN, correlation: record.correlation_id.internal, times }
}
