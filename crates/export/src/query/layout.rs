//! The ways to print a query's rows. None holds more than a few of them.

use crate::Error;
use crate::spreadsheet::{self, Text};
use rusqlite::types::Value;
use serde_json::Value as Json;
use spanwise_trace::text::printable;
use std::collections::BTreeSet;
use std::io::{BufWriter, Write};
use unicode_width::UnicodeWidthStr;

/// The rows that set the widths of a table's columns.
const MEASURED_ROWS: usize = 1000;
/// A longer value is whole, and pushes only its own line out.
const MAX_WIDTH: usize = 100;

#[derive(Clone, Copy)]
pub enum Layout {
    Table,
    Csv,
    /// A list of objects.
    Json,
}

trait Rows: Iterator<Item = Result<Vec<Value>, Error>> {}
impl<T: Iterator<Item = Result<Vec<Value>, Error>>> Rows for T {}

impl Layout {
    pub(super) fn write(
        self,
        columns: &[String],
        rows: impl Iterator<Item = Result<Vec<Value>, Error>>,
        out: &mut dyn Write,
    ) -> Result<(), Error> {
        let mut out = BufWriter::new(out);
        match self {
            Self::Table => table(columns, rows, &mut out),
            Self::Csv => csv(columns, rows, &mut out),
            Self::Json => json(columns, rows, &mut out),
        }?;
        Ok(out.flush()?)
    }
}

fn table(columns: &[String], mut rows: impl Rows, out: &mut impl Write) -> Result<(), Error> {
    let first = rows.by_ref().take(MEASURED_ROWS).collect::<Result<Vec<_>, _>>()?;
    let heading: Vec<_> = columns.iter().cloned().map(Value::Text).collect();
    let shown = |value: &Value| match value {
        Value::Real(number) if *number == 0.0 || (0.01..1e15).contains(&number.abs()) => {
            format!("{number:.3}")
        }
        Value::Real(number) => format!("{number:.2e}"),
        other => printable(&plain(other)).into_owned(),
    };
    let measure = |at: usize| {
        let widths = first.iter().chain([&heading]).map(|row| shown(&row[at]).width());
        let is_text = first.iter().any(|row| matches!(row[at], Value::Text(_)));
        (widths.max().unwrap_or(0).min(MAX_WIDTH), is_text)
    };
    let shapes: Vec<_> = (0..columns.len()).map(measure).collect();
    let rule = shapes.iter().map(|&(width, _)| Value::Text("-".repeat(width))).collect();
    for row in [heading, rule].into_iter().chain(first).map(Ok).chain(rows) {
        let mut line = String::new();
        for (cell, &(width, is_text)) in row?.iter().map(shown).zip(&shapes) {
            let room = " ".repeat(width.saturating_sub(cell.width()));
            line.extend(if is_text { [&*cell, &room, "  "] } else { [&*room, &cell, "  "] });
        }
        writeln!(out, "{}", line.trim_end())?;
    }
    Ok(())
}

fn csv(columns: &[String], rows: impl Rows, out: &mut impl Write) -> Result<(), Error> {
    write!(out, "{}", spreadsheet::heading(columns.iter().map(String::as_str)))?;
    for row in rows {
        let cell = |value: &Value| match value {
            Value::Text(_) | Value::Blob(_) => Text(&plain(value)).to_string(),
            other => plain(other),
        };
        writeln!(out, "{}", row?.iter().map(cell).collect::<Vec<_>>().join(","))?;
    }
    Ok(())
}

fn json(columns: &[String], rows: impl Rows, out: &mut impl Write) -> Result<(), Error> {
    // A join repeats names, and a reader would keep only the last of each.
    let (mut taken, mut keys) = (BTreeSet::new(), Vec::new());
    for name in columns {
        let mut choices = [name.clone()].into_iter().chain((1u32..).map(|n| format!("{name}:{n}")));
        keys.push(Json::from(choices.find(|key| taken.insert(key.clone()))));
    }
    write!(out, "[")?;
    for (before, row) in rows.enumerate() {
        let field = |(key, value)| match value {
            Value::Null => format!("{key}:null"),
            Value::Integer(number) => format!("{key}:{number}"),
            Value::Real(number) => format!("{key}:{}", Json::from(number)),
            other => format!("{key}:{}", Json::from(plain(&other))),
        };
        let fields: Vec<_> = keys.iter().zip(row?).map(field).collect();
        write!(out, "{}\n{{{}}}", if before == 0 { "" } else { "," }, fields.join(","))?;
    }
    Ok(writeln!(out, "\n]")?)
}

fn plain(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::Integer(number) => number.to_string(),
        Value::Real(number) => format!("{number:?}"),
        Value::Text(text) => text.clone(),
        Value::Blob(bytes) => bytes.iter().map(|byte| format!("{byte:02x}")).collect(),
    }
}
