//! rocpd, the SQLite format of rocprofv3 and rocprofiler-systems. Each process has a set of tables,
//! whose names end in its UUID; a merged file has several sets.

use super::{Dispatch, Stamp, Symbol, Transfer};
use crate::input::sqlite::{Database, Row, Strings, quoted};
use crate::output::{MAIN, Output};
use crate::problem::Result;
use crate::vocabulary::RANK_VARIABLES;
use rustc_hash::FxHashMap;
use serde_json::Value;
use spanwise_trace::ProcessId;
use std::collections::BTreeMap;
use std::path::Path;

/// The endings of the sets of tables. A file with none is not rocpd.
pub fn sets(database: &Database) -> Vec<&str> {
    database.tables.iter().filter_map(|table| table.strip_prefix("rocpd_info_process")).collect()
}

pub fn read(database: &Database, set: &str, path: &Path) -> Result<Output> {
    let tables = Tables { database, set };
    let strings = database.strings(&tables.name("string"), "string")?;
    let (processes, threads, agents) = Default::default();
    let mut reader =
        Reader { out: Output::new(path, "rocpd"), tables, strings, processes, threads, agents };
    reader.places()?;
    reader.regions()?;
    reader.samples()?;
    reader.dispatches()?;
    reader.memory()?;
    Ok(reader.out)
}

#[derive(Clone, Copy)]
struct Tables<'a> {
    database: &'a Database,
    set: &'a str,
}

/// What rocpd_event adds to a row. They follow its own columns.
const EVENT_COLUMNS: &str = ", e.stack_id, e.category_id, e.extdata";

impl Tables<'_> {
    fn name(self, table: &str) -> String {
        format!("rocpd_{table}{}", self.set)
    }

    /// For use in SQL, if the file has it.
    fn quoted(self, table: &str) -> Option<String> {
        self.database.tables.get(&self.name(table)).map(|name| quoted(name))
    }

    fn for_each(
        self,
        table: &str,
        columns: &str,
        consume: impl FnMut(Row) -> Result<()>,
    ) -> Result<()> {
        self.database.for_each(&self.name(table), columns, consume)
    }

    /// After the `columns` come `EVENT_COLUMNS`, and then the event's counters as a JSON object.
    fn for_each_event(
        self,
        table: &str,
        columns: &str,
        consume: impl FnMut(Row) -> Result<()>,
    ) -> Result<()> {
        let events = self
            .quoted("event")
            .unwrap_or("(SELECT 0 id, 0 stack_id, 0 category_id, 0 extdata)".into());
        let mut joins = format!("LEFT JOIN {events} e ON e.id = t.event_id");
        // These are summed before the first row comes, so damage to them would cost every row.
        let has_counters = matches!(table, "kernel_dispatch" | "sample") && !self.database.is_cut();
        let mut counters = "NULL";
        if let Some((values, names)) =
            self.quoted("pmc_event").zip(self.quoted("info_pmc")).filter(|_| has_counters)
        {
            counters = "c.counters";
            joins += &format!(
                " LEFT JOIN (SELECT event_id, json_group_object(name, total) counters FROM \
                 (SELECT v.event_id, n.name, total(v.value) total FROM {values} v \
                 JOIN {names} n ON n.id = v.pmc_id GROUP BY 1, 2) GROUP BY 1) c ON c.event_id = t.event_id"
            );
        }
        let more = format!("{EVENT_COLUMNS}, {counters}");
        self.database.for_each_with(&self.name(table), columns, &more, &joins, consume)
    }
}

/// In the tables of events, `pid`, `tid` and `agent_id` are ids of rows, and not the system's.
struct Reader<'a> {
    out: Output,
    tables: Tables<'a>,
    strings: Strings,
    processes: FxHashMap<u64, ProcessId>,
    threads: FxHashMap<u64, u64>,
    agents: FxHashMap<u64, u64>,
}

impl Reader<'_> {
    fn places(&mut self) -> Result<()> {
        let (tables, out) = (self.tables, &mut self.out);
        tables.for_each("info_node", "hostname?", |row| {
            out.host = row.text(0).into();
            Ok(())
        })?;
        tables.for_each("info_process", "id pid ppid? command? environment?", |row| {
            let id = out.places.process(row.number(1) as u32);
            self.processes.insert(row.number(0), id);
            let environment: Value = serde_json::from_str(&row.text(4)).unwrap_or_default();
            let rank =
                RANK_VARIABLES.iter().find_map(|name| environment[name].as_str()?.parse().ok());
            let process = out.places.about(id);
            (process.parent_pid, process.command, process.rank) =
                (row.number(2) as u32, row.text(3).into(), rank);
            Ok(())
        })?;
        let main = out.places.about(MAIN).clone();
        out.command = main.command;
        out.rank = main.rank.filter(|_| self.processes.len() == 1);
        tables.for_each("info_thread", "id pid tid name?", |row| {
            self.threads.insert(row.number(0), row.number(2));
            let process = self.processes.get(&row.number(1)).copied().unwrap_or(MAIN);
            let (track, name) =
                (out.places.thread(process, row.number(2) as u32), out.name(&row.text(3)));
            out.places.rename(track, name);
            Ok(())
        })?;
        tables.for_each(
            "info_agent",
            "id type absolute_index? type_index? product_name? name?",
            |row| {
                let node = row.integer(2).map_or(row.number(0), |node| node as u64);
                self.agents.insert(row.number(0), node);
                if row.text(1) == "GPU" {
                    super::describe_gpu(
                        node,
                        node,
                        row.number(3),
                        [&row.text(4), &row.text(5)],
                        out,
                    );
                }
                Ok(())
            },
        )
    }

    fn regions(&mut self) -> Result<()> {
        self.tables.for_each_event("region", "pid start end tid name_id", |row| {
            self.region(self.stamp(&row, 5), row.number(3), row.number(4), &row, 5)
        })
    }

    /// A sample is a counter's value or an instant.
    fn samples(&mut self) -> Result<()> {
        let mut tracks = FxHashMap::default();
        self.tables.for_each("track", "id pid tid? name_id?", |row| {
            tracks.insert(row.number(0), [1, 2, 3].map(|index| row.number(index)));
            Ok(())
        })?;
        self.tables.for_each_event("sample", "track_id timestamp timestamp", |row| {
            let [pid, tid, name] = tracks.get(&row.number(0)).copied().unwrap_or_default();
            let stamp = Stamp { process: self.process(pid), ..self.stamp(&row, 3) };
            let counters = counters(&row.text(6));
            if counters.is_empty() {
                return self.region(stamp, tid, name, &row, 3);
            }
            // The track's name tells one GPU's values from another's.
            let is_alone = counters.len() == 1;
            counters.into_iter().try_for_each(|(counter, value)| {
                let label = self.strings.get(name);
                let name = self.out.name(&if is_alone {
                    label
                } else {
                    format!("{label} {counter}").into()
                });
                let track = self.out.places.counter(stamp.process, None, name, Default::default());
                self.out.count(track, stamp.times.map(|(time, _)| time), value)
            })
        })
    }

    /// A marker's own text is in its event. `event` is where the event's columns begin.
    fn region(
        &mut self,
        stamp: Stamp,
        thread: u64,
        name: u64,
        row: &Row,
        event: usize,
    ) -> Result<()> {
        let extra: Value = serde_json::from_str(&row.text(event + 2)).unwrap_or_default();
        let name = self.out.name(extra["message"].as_str().unwrap_or(&self.strings.get(name)));
        let tid = self.threads.get(&thread).copied().unwrap_or(thread);
        super::add_region(&self.strings.get(row.number(event + 1)), name, tid, stamp, &mut self.out)
    }

    fn dispatches(&mut self) -> Result<()> {
        let mut symbols = FxHashMap::default();
        let columns =
            "id display_name? kernel_name? arch_vgpr_count? accum_vgpr_count? sgpr_count?";
        self.tables.for_each("info_kernel_symbol", columns, |row| {
            let name = self.out.name(&row.text(if row.text(1).is_empty() { 2 } else { 1 }));
            symbols.insert(
                row.number(0),
                Symbol { name, registers: [3, 4, 5].map(|index| row.number(index)) },
            );
            Ok(())
        })?;
        let columns = "pid start end kernel_id agent_id queue_id? stream_id? group_segment_size? \
            private_segment_size? grid_size_x? grid_size_y? grid_size_z? workgroup_size_x? \
            workgroup_size_y? workgroup_size_z?";
        self.tables.for_each_event("kernel_dispatch", columns, |row| {
            let symbol = symbols.get(&row.number(3)).copied().unwrap_or_else(|| Symbol {
                name: self.out.name(&format!("(kernel {})", row.number(3))),
                ..Symbol::default()
            });
            let dispatch = Dispatch {
                symbol,
                agent: self.node(row.number(4)),
                queue: row.number(5),
                stream: row.integer(6).map(|stream| stream as u64),
                shared_bytes: row.number(7),
                scratch_bytes: row.number(8),
                items: row.extent(9),
                block: row.extent(12),
                counters: counters(&row.text(18)),
            };
            dispatch.add(self.stamp(&row, 15), &mut self.out)
        })
    }

    fn memory(&mut self) -> Result<()> {
        let columns = "pid start end name_id src_agent_id? dst_agent_id? stream_id? size?";
        self.tables.for_each_event("memory_copy", columns, |row| {
            let (from, to, stamp) =
                (self.node(row.number(4)), self.node(row.number(5)), self.stamp(&row, 8));
            let operation = &self.strings.get(row.number(3));
            Transfer { operation, from, to, stream: row.number(6), bytes: row.number(7) }
                .add(stamp, &mut self.out)
        })?;
        self.tables.for_each_event(
            "memory_allocate",
            "pid start end type level? size? address?",
            |row| {
                let (operation, stamp) = (row.text(3) + row.text(4), self.stamp(&row, 7));
                super::add_allocation(
                    &operation,
                    row.number(5),
                    row.number(6),
                    stamp,
                    &mut self.out,
                )
            },
        )
    }

    /// Of a row that begins with `pid start end`. Work shares its call's `stack_id`.
    fn stamp(&self, row: &Row, event: usize) -> Stamp {
        let time = |index| u64::try_from(row.integer(index)?).ok();
        Stamp {
            process: self.process(row.number(0)),
            correlation: row.number(event),
            times: time(1).zip(time(2)),
        }
    }

    fn process(&self, id: u64) -> ProcessId {
        self.processes.get(&id).copied().unwrap_or(MAIN)
    }

    fn node(&self, agent: u64) -> u64 {
        self.agents.get(&agent).copied().unwrap_or(agent)
    }
}

fn counters(json: &str) -> Vec<(String, f64)> {
    let parsed = (!json.is_empty()).then(|| serde_json::from_str::<BTreeMap<_, _>>(json).ok());
    parsed.flatten().into_iter().flatten().collect()
}
