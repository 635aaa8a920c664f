//! A finished recording, seen three ways: by `report`, by the reader, and by Perfetto's importer.

use super::{SPANWISE, source, succeed, text};
use serde_json::Value as Json;
use spanwise_sampler::counters::Counter;
use spanwise_trace::{Entry, Error, Event, LinkKind, Trace, Track, TrackKind, Value, Window};
use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Output};

pub struct Recording {
    pub trace: PathBuf,
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
    report: OnceCell<Json>,
}

/// An event, with its ids looked up.
#[derive(Debug)]
pub struct Span {
    pub event: Event,
    pub name: String,
    pub pid: u32,
    pub track: Track,
    pub track_name: String,
    /// As `key=value`, with spaces between.
    pub args: String,
    /// The name and start of each origin.
    pub links: Vec<(LinkKind, String, u64)>,
}

impl Span {
    #[track_caller]
    pub fn arg(&self, key: &str) -> &str {
        let value = format!(" {}", self.args)
            .find(&format!(" {key}="))
            .map(|at| &self.args[at + key.len() + 1..]);
        value.unwrap_or_else(|| panic!("no {key} in {self:?}")).split(' ').next().unwrap()
    }
}

impl Recording {
    pub fn new(trace: PathBuf, output: Output) -> Self {
        Self {
            trace,
            status: output.status,
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
            report: OnceCell::new(),
        }
    }

    pub fn spanwise(&self, arguments: &[&str]) -> String {
        succeed(Command::new(SPANWISE).args(arguments).arg(&self.trace))
    }

    pub fn report_with(&self, options: &[&str]) -> Json {
        serde_json::from_str(&self.spanwise(&[&["report", "--json"], options].concat())).unwrap()
    }

    pub fn report(&self) -> &Json {
        self.report.get_or_init(|| self.report_with(&[]))
    }

    /// One field of each row of one of the report's lists, by name.
    pub fn column(&self, list: &str, field: &str) -> BTreeMap<&str, u64> {
        let rows = self.report()[list].as_array().unwrap();
        rows.iter()
            .map(|row| (row["name"].as_str().unwrap(), row[field].as_u64().unwrap()))
            .collect()
    }

    pub fn count(&self, list: &str, name: &str) -> u64 {
        self.column(list, "count").get(name).copied().unwrap_or(0)
    }

    #[track_caller]
    pub fn assert_counts(&self, list: &str, expected: &[(&str, u64)]) {
        assert_eq!(
            self.column(list, "count"),
            expected.iter().copied().collect(),
            "{}",
            self.stderr
        );
    }

    pub fn warnings(&self) -> String {
        self.report()["warnings"]
            .as_array()
            .unwrap()
            .iter()
            .map(|warning| format!("{}\n", warning.as_str().unwrap()))
            .collect()
    }

    #[track_caller]
    pub fn assert_warns(&self, words: &str) {
        assert!(self.warnings().contains(words), "no warning has {words:?}:\n{}", self.warnings());
    }

    #[track_caller]
    pub fn assert_clean(&self) {
        assert_eq!((self.warnings().as_str(), &self.report()["complete"]), ("", &Json::Bool(true)));
    }

    pub fn open(&self) -> Trace {
        Trace::open(std::slice::from_ref(&self.trace), Window::ALL).unwrap()
    }

    /// What the program did, without what was measured from outside it.
    pub fn spans(&self) -> Vec<Span> {
        let is_measured = |span: &Span| {
            matches!(span.track.kind, TrackKind::Cpu { .. })
                || matches!(span.track.kind, TrackKind::Counter { device: None, .. })
                    && Counter::ALL.iter().any(|counter| counter.name() == span.name)
        };
        self.all_spans().into_iter().filter(|span| !is_measured(span)).collect()
    }

    pub fn all_spans(&self) -> Vec<Span> {
        let (trace, mut spans) = (self.open(), Vec::new());
        let collect = |entry: Entry| {
            let catalog = &trace.files[entry.file].catalog;
            let name = |id| text(&catalog.name(id));
            let value = |value| match value {
                Value::Unsigned(number) => number.to_string(),
                Value::Signed(number) => number.to_string(),
                Value::Float(bits) => f64::from_bits(bits).to_string(),
                Value::Bool(truth) => truth.to_string(),
                Value::Address(address) => format!("{address:#x}"),
                Value::Text(id) => name(id),
                Value::Extent([x, y, z]) => format!("{x}x{y}x{z}"),
            };
            let track = catalog.tracks[&entry.track].clone();
            spans.push(Span {
                event: entry.event,
                name: name(entry.event.name),
                pid: catalog.processes.get(&track.process).map_or(0, |process| process.pid),
                track_name: name(track.name),
                track,
                args: entry
                    .args
                    .iter()
                    .map(|arg| format!("{}={}", name(arg.key), value(arg.value)))
                    .collect::<Vec<_>>()
                    .join(" "),
                links: entry
                    .links
                    .iter()
                    .map(|link| (link.kind, name(link.from.name), link.from.start))
                    .collect(),
            });
            Ok::<_, Error>(())
        };
        trace.for_each(collect).unwrap();
        spans
    }

    /// The only event of that name.
    #[track_caller]
    pub fn span(&self, name: &str) -> Span {
        let mut spans: Vec<_> = self.spans().into_iter().filter(|span| span.name == name).collect();
        assert_eq!(spans.len(), 1, "events named {name}");
        spans.remove(0)
    }

    /// Exports to Perfetto, has its importer confirm that it dropped nothing, and returns the rows
    /// that each query gives, as lines of CSV.
    #[track_caller]
    pub fn perfetto<const N: usize>(&self, options: &[&str], queries: [&str; N]) -> [String; N] {
        let exported = self.trace.with_extension("pftrace").display().to_string();
        self.spanwise(&[&["export", "--format", "perfetto", "-o", &exported], options].concat());
        let tables = succeed(
            Command::new("node")
                .args([&source("tests/tools/perfetto-sql.cjs"), &exported, "--strict"])
                .args(queries),
        );
        let rows = tables
            .trim_end()
            .split("\n\n")
            .skip(1)
            .map(|table| table.split_once('\n').unwrap_or_default().1.to_owned());
        rows.collect::<Vec<_>>().try_into().unwrap()
    }
}
