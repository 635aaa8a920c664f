//! Lays out text for a terminal, in 80 columns.

use super::units;
use spanwise_trace::text::printable;
use std::io::{self, Write};
use unicode_width::UnicodeWidthStr;

pub const WIDTH: usize = 80;

/// A heading, and how to fill its cells.
pub type Column<'a, R> = (&'a str, &'a dyn Fn(&R) -> String);

/// `name` is given a row and the room that there is for its name.
pub fn table<R>(
    out: &mut impl Write,
    title: &str,
    rows: &[R],
    top: usize,
    name: impl Fn(&R, usize) -> String,
    columns: &[Column<R>],
) -> io::Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    let shown = &rows[..rows.len().min(top)];
    let mut figures = vec![String::new(); 1 + shown.len()];
    for (heading, cell) in columns {
        let cells: Vec<_> =
            [heading.to_string()].into_iter().chain(shown.iter().map(cell)).collect();
        let width = cells.iter().map(|cell| cell.width()).max().unwrap_or(0);
        figures.iter_mut().zip(cells).for_each(|(line, cell)| {
            *line += &format!("  {}{cell}", " ".repeat(width - cell.width()))
        });
    }
    let room = WIDTH.saturating_sub(figures[0].width());
    writeln!(out, "\n{}{}", padded(title, room), figures[0])?;
    for (row, figures) in shown.iter().zip(&figures[1..]) {
        let room = room.saturating_sub(1);
        writeln!(out, " {}{figures}", padded(&name(row, room), room))?;
    }
    more(out, rows.len() - shown.len())
}

pub fn more(out: &mut impl Write, count: usize) -> io::Result<()> {
    if count == 0 { Ok(()) } else { writeln!(out, " and {} more", units::count(count as u64)) }
}

pub fn padded(text: &str, width: usize) -> String {
    format!("{text}{}", " ".repeat(width.saturating_sub(text.width())))
}

/// Wraps at spaces, and indents to the label.
pub fn paragraph(out: &mut impl Write, label: &str, text: &str) -> io::Result<()> {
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
