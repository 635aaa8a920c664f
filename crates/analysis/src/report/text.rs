//! The report for a terminal, in 80 columns.

use super::{Report, Row, units};
use crate::names::{cut, shorten};
use spanwise_trace::text::printable;
use std::io::{self, Write};
use unicode_width::UnicodeWidthStr;

const WIDTH: usize = 80;
const BAR: u64 = 20;

pub struct TextOptions<'a> {
    /// The most rows in a table.
    pub top: usize,
    /// Commands to suggest, each with what it gives.
    pub next: &'a [(&'a str, String)],
}

/// A heading, and how to fill its cells.
type Column<'a> = (&'a str, &'a dyn Fn(&Row) -> String);

impl Report {
    pub fn write_text(&self, out: &mut impl Write, options: &TextOptions) -> io::Result<()> {
        self.warnings.iter().try_for_each(|warning| paragraph(out, "warning: ", warning))?;
        self.remarks.iter().try_for_each(|remark| paragraph(out, "note: ", remark))?;
        if !self.warnings.is_empty() || !self.remarks.is_empty() {
            writeln!(out)?;
        }
        self.write_overview(out)?;
        self.write_gpus(out, options.top.max(8))?;

        let count: Column = ("count", &|row| units::count(row.count));
        let total: Column = ("total", &|row| units::duration(row.total_ns));
        let mean: Column = ("mean", &|row| units::duration(row.total_ns / row.count.max(1)));
        let longest: Column = ("longest", &|row| units::duration(row.max_ns));
        let kernel_time =
            self.kernels.iter().fold(0, |sum: u64, row| sum.saturating_add(row.total_ns));
        let share: Column = ("share", &|row| units::percent(row.total_ns, kernel_time));
        let size: Column = ("size", &|row| units::bytes(row.bytes.unwrap_or(0)));
        let bandwidth: Column =
            ("bandwidth", &|row| units::bandwidth(row.bytes.unwrap_or(0), row.total_ns));
        let mut table = |title, rows, fit, columns: &[Column]| {
            table(out, title, rows, options.top, fit, columns)
        };
        table("Kernels", &self.kernels, shorten, &[count, total, mean, share])?;
        table("Copies and fills", &self.copies, cut, &[count, total, size, bandwidth])?;
        table("Ranges", &self.ranges, cut, &[count, total, mean, longest])?;
        table("Functions", &self.functions, shorten, &[count, total, mean, longest])?;
        table("Calls", &self.calls, cut, &[count, total, mean, longest])?;
        table("Marks", &self.marks, cut, &[count])?;
        if self.events == 0 {
            writeln!(out, "\nNo GPU work or markers were seen.")?;
        }

        for (index, (purpose, command)) in options.next.iter().enumerate() {
            writeln!(
                out,
                "{}{purpose}:\n  {}",
                if index == 0 { "\n" } else { "" },
                printable(command)
            )?;
        }
        Ok(())
    }

    fn write_overview(&self, out: &mut impl Write) -> io::Result<()> {
        writeln!(out, "{}", cut(&printable(&self.command), WIDTH))?;
        let counted = |count: u64, one: &str, many: &str| {
            format!("{} {}", units::count(count), if count == 1 { one } else { many })
        };
        let from = if self.from_ns > 0 {
            format!(" from {}", units::duration(self.from_ns))
        } else {
            String::new()
        };
        let mut facts = vec![
            format!("{} wall time{from}", units::duration(self.wall_ns)),
            counted(self.processes.len() as u64, "process", "processes"),
            counted(self.events, "event", "events"),
        ];
        facts.extend(self.sources.iter().map(|source| format!("through {source}")));
        paragraph(out, "", &facts.join(", "))
    }

    fn write_gpus(&self, out: &mut impl Write, most: usize) -> io::Result<()> {
        let many_hosts = self.gpus.iter().any(|gpu| gpu.host != self.gpus[0].host);
        for (position, gpu) in self.gpus.iter().take(most).enumerate() {
            let host = if many_hosts { format!("{} ", gpu.host) } else { String::new() };
            let name = cut(&printable(&format!("{host}GPU {}  {}", gpu.index, gpu.name)), 36);
            let filled = (gpu.busy_ns as f64 / self.wall_ns.max(1) as f64 * BAR as f64)
                .round()
                .min(BAR as f64) as usize;
            let bar = "#".repeat(filled) + &".".repeat(BAR as usize - filled);
            let busy = format!("busy {}", units::percent(gpu.busy_ns, self.wall_ns));
            let gap = if position == 0 { "\n" } else { "" };
            writeln!(
                out,
                "{gap}{} {bar} {busy:<11}{:>11}",
                padded(&name, 36),
                units::duration(gpu.busy_ns)
            )?;
        }
        more(out, self.gpus.len().saturating_sub(most))
    }
}

fn table(
    out: &mut impl Write,
    title: &str,
    rows: &[Row],
    top: usize,
    fit: fn(&str, usize) -> String,
    columns: &[Column],
) -> io::Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    let shown = &rows[..rows.len().min(top)];
    let mut figures = vec![String::new(); 1 + shown.len()];
    for (heading, cell) in columns {
        let cells: Vec<_> =
            [heading.to_string()].into_iter().chain(shown.iter().map(cell)).collect();
        let width = cells.iter().map(String::len).max().unwrap_or(0);
        figures
            .iter_mut()
            .zip(cells)
            .for_each(|(line, cell)| *line += &format!("  {cell:>width$}"));
    }
    let room = WIDTH.saturating_sub(figures[0].len());
    writeln!(out, "\n{}{}", padded(title, room), figures[0])?;
    for (row, figures) in shown.iter().zip(&figures[1..]) {
        let name = row
            .domain
            .as_ref()
            .map_or(row.name.clone(), |domain| format!("{domain}: {}", row.name));
        let name = if name.is_empty() { "(no name)".into() } else { printable(&name) };
        writeln!(
            out,
            " {}{figures}",
            padded(&fit(&name, room.saturating_sub(1)), room.saturating_sub(1))
        )?;
    }
    more(out, rows.len() - shown.len())
}

fn more(out: &mut impl Write, count: usize) -> io::Result<()> {
    if count == 0 { Ok(()) } else { writeln!(out, " and {} more", units::count(count as u64)) }
}

fn padded(text: &str, width: usize) -> String {
    format!("{text}{}", " ".repeat(width.saturating_sub(text.width())))
}

/// Wraps at spaces, and indents to the label.
fn paragraph(out: &mut impl Write, label: &str, text: &str) -> io::Result<()> {
    let mut line = label.to_owned();
    for word in printable(text).split(' ') {
        if line.len() > label.len() && line.width() + word.width() > WIDTH {
            writeln!(out, "{}", line.trim_end())?;
            line = " ".repeat(label.len());
        }
        line = format!("{line}{word} ");
    }
    writeln!(out, "{}", line.trim_end())
}
