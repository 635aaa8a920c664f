//! CSV, as a tool writes it and as a spreadsheet saves it again: with any delimiter, in any letter
//! case, with columns in any order, and with title and blank rows.

use super::Stream;
use super::number::{self, Flaw};
use super::text::Text;
use crate::limits::{LINES_ABOVE_HEADER, RECORD_BYTES};
use crate::problem::{Problem, Result};
use csv::{ReaderBuilder, StringRecord};
use std::cell::Cell;
use std::io::{self, ErrorKind, Read};

/// A header has at least one of these.
const LANDMARKS: [&str; 5] =
    ["Start_Timestamp", "End_Timestamp", "Kernel_Name", "Agent_Type", "TotalDurationNs"];
/// Spreadsheets keep 15 digits, so from here on they zero the last.
const SIXTEEN_DIGITS: u64 = 10u64.pow(15);
/// By chance, this many numbers all end in zero once in a million files.
const ENOUGH_ZEROES: u64 = 6;

#[derive(Clone)]
pub struct Header {
    delimiter: u8,
    /// Of the text above it.
    offset: usize,
    line: u64,
    names: Vec<String>,
}

#[derive(Clone, Copy)]
pub struct Column(&'static str, Option<usize>);

impl Header {
    pub fn find(head: &str) -> Option<Self> {
        let head = head.replace("\r\n", " \n");
        let mut offset = 0;
        for (line, text) in
            head.split_inclusive(['\n', '\r']).take(LINES_ABOVE_HEADER + 1).enumerate()
        {
            for delimiter in *b",;\t|" {
                let names = text.split(char::from(delimiter)).map(folded).collect();
                let header = Self { delimiter, offset, line: line as u64 + 1, names };
                if header.names.len() > 2 && LANDMARKS.iter().any(|name| header.has(name)) {
                    return Some(header);
                }
            }
            offset += text.len();
        }
        None
    }

    pub fn has(&self, name: &'static str) -> bool {
        self.optional(name).1.is_some()
    }

    pub fn optional(&self, name: &'static str) -> Column {
        let wanted = folded(name);
        Column(name, self.names.iter().position(|known| *known == wanted))
    }

    pub fn required(&self, name: &'static str) -> Result<Column> {
        let (column, wanted) = (self.optional(name), folded(name));
        let fault = match self.names.iter().filter(|known| **known == wanted).count() {
            0 => "has no column",
            1 => return Ok(column),
            _ => "has more than one column",
        };
        Err(Problem::Invalid(format!(
            "its header, on line {}, {fault} {name}; use the file as the profiler wrote it",
            self.line
        )))
    }
}

fn folded(name: &str) -> String {
    name.chars()
        .filter(char::is_ascii_alphanumeric)
        .map(|letter| letter.to_ascii_lowercase())
        .collect()
}

/// What was wrong with a table that could be read all the same.
pub struct Blemishes {
    pub is_cut: bool,
    pub has_rounded_times: bool,
}

pub fn for_each_row(
    stream: Stream,
    header: &Header,
    mut consume: impl FnMut(&Row) -> Result<()>,
) -> Result<Blemishes> {
    let mut feed = Feed {
        text: Text::new(stream),
        buffer: String::new(),
        position: 0,
        in_row: 0,
        ended: false,
    };
    io::copy(&mut feed.by_ref().take(header.offset as u64), &mut io::sink())?;
    let mut reader =
        ReaderBuilder::new().delimiter(header.delimiter).flexible(true).from_reader(feed);
    let mut row =
        Row { header, cells: StringRecord::new(), long_times: Cell::default(), ends_file: false };
    let mut is_cut = false;
    loop {
        let line = header.line + reader.position().line() - 1;
        match reader.read_record(&mut row.cells) {
            Ok(true) if row.cells.as_slice().len() <= RECORD_BYTES => {}
            Ok(false) => break,
            Err(error) if reader.get_ref().in_row <= 2 * RECORD_BYTES => {
                return Err(io::Error::from(error).into());
            }
            _ => return Err(Problem::too_long(&format!("the row on line {line}"))),
        }
        reader.get_mut().in_row = 0;
        // Only a row that lacks its line's end makes the parser look beyond the end of the file.
        row.ends_file = reader.get_ref().ended;
        if row.is_decoration() {
            continue;
        }
        match row.check_width().and_then(|()| consume(&row)) {
            Err(Problem::Invalid(_)) if row.ends_file => is_cut = true,
            Err(Problem::Invalid(cause)) => {
                // The parser has passed the end of the line, unless that is two characters.
                let passed = u64::from(!reader.get_ref().buffer.contains("\r\n"));
                let line = header.line + reader.position().line() - 1 - passed;
                return Err(Problem::Invalid(format!("line {line}: {cause}")));
            }
            consumed => consumed?,
        }
    }
    let (long, round) = row.long_times.get();
    Ok(Blemishes {
        is_cut: is_cut || reader.get_ref().text.stream.is_cut,
        has_rounded_times: long >= ENOUGH_ZEROES && round == long,
    })
}

pub struct Row<'a> {
    header: &'a Header,
    cells: StringRecord,
    /// How many timestamps so far had 16 digits or more, and how many of those ended in zero.
    long_times: Cell<(u64, u64)>,
    ends_file: bool,
}

impl Row<'_> {
    pub fn text(&self, column: Column) -> &str {
        column.1.and_then(|index| self.cells.get(index)).unwrap_or_default().trim()
    }

    /// None for an empty cell, or a column that the table lacks.
    pub fn number(&self, column: Column) -> Result<Option<u64>> {
        // `="123"` and `'123` are how people keep a spreadsheet from rounding.
        let cell = self.text(column).trim_matches(['=', '"', '\'']);
        let parsed = (!cell.is_empty()).then(|| number::whole(cell, self.decimal_mark()));
        parsed.transpose().map_err(|flaw| match flaw {
            Flaw::NotANumber => self.wrong(column, "which is not a whole number; mend or remove that row"),
            Flaw::Rounded => self.wrong(
                column,
                "which a spreadsheet has rounded; use the profiler's own file, or open it with that \
                 column as text",
            ),
        })
    }

    pub fn real(&self, column: Column) -> Result<f64> {
        number::real(self.text(column), self.decimal_mark())
            .ok_or_else(|| self.wrong(column, "which is not a number; mend or remove that row"))
    }

    /// None if a cell is empty.
    pub fn times(&self, [start, end]: [Column; 2]) -> Result<Option<(u64, u64)>> {
        let times = self.number(start)?.zip(self.number(end)?);
        if self.ends_file && times.is_none_or(|(start, end)| end < start) {
            return Err(self.wrong(end, "which lacks digits"));
        }
        for time in
            times.into_iter().flat_map(<[u64; 2]>::from).filter(|&time| time >= SIXTEEN_DIGITS)
        {
            let (long, round) = self.long_times.get();
            self.long_times.set((long + 1, round + u64::from(time % 10 == 0)));
        }
        Ok(times)
    }

    pub fn wrong(&self, column: Column, why: &str) -> Problem {
        let cell: String = self.text(column).chars().take(40).collect();
        Problem::Invalid(format!("{} is \"{cell}\", {why}", column.0))
    }

    /// Spreadsheets use semicolons where the comma is taken by numbers.
    fn decimal_mark(&self) -> char {
        if self.header.delimiter == b';' { ',' } else { '.' }
    }

    /// A blank row, a comment, a row of totals, or the header again, as where files were joined.
    fn is_decoration(&self) -> bool {
        let mut cells = self.cells.iter().map(str::trim);
        let is_header = || {
            self.cells.iter().all(|cell| !cell.starts_with(|first: char| first.is_ascii_digit()))
                && self.cells.iter().map(folded).eq(self.header.names.iter().map(String::as_str))
        };
        cells.next().is_none_or(|first| {
            first.starts_with('#')
                || first.eq_ignore_ascii_case("total")
                || first.is_empty() && cells.all(str::is_empty)
        }) || is_header()
    }

    /// With a cell too many or too few, the others may be under the wrong heading.
    fn check_width(&self) -> Result<()> {
        let named =
            self.header.names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        let has_more =
            self.cells.iter().skip(self.header.names.len()).any(|cell| !cell.trim().is_empty());
        if has_more || self.cells.len() < named {
            return Err(Problem::Invalid(format!(
                "the row has {} cells and the header {named}; mend its quotes, or remove it",
                self.cells.len()
            )));
        }
        Ok(())
    }
}

/// Gives the parser its text, and stops it from gathering a row without end.
struct Feed {
    text: Text,
    buffer: String,
    position: usize,
    /// The bytes given since the last row ended.
    in_row: usize,
    ended: bool,
}

impl Read for Feed {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.in_row > 2 * RECORD_BYTES {
            return Err(ErrorKind::InvalidData.into());
        }
        while self.position == self.buffer.len() && !self.ended {
            self.buffer.clear();
            self.position = 0;
            self.ended = !self.text.append_to(&mut self.buffer)?;
        }
        let count = (&self.buffer.as_bytes()[self.position..]).read(out)?;
        self.position += count;
        self.in_row += count;
        Ok(count)
    }
}
