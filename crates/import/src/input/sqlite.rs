//! Reads SQLite files whose tables and columns vary with the version that wrote them.
//!
//! Only tables are read, never views: a view is a program, and a file could make it run for ever.

use super::Stream;
use crate::limits::RECORD_BYTES;
use crate::problem::{Problem, Result};
use rusqlite::limits::Limit;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, ErrorCode, OpenFlags};
use rustc_hash::FxHashMap;
use std::borrow::Cow;
use std::cell::Cell;
use std::collections::BTreeSet;
use std::fmt::Write;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

pub struct Database {
    connection: Connection,
    pub tables: BTreeSet<String>,
    is_cut: Cell<bool>,
}

impl Database {
    pub fn open(mut stream: Stream) -> Result<Self> {
        let whole = Size::of(stream.head.get_ref()).ok_or(Problem::Cut)?;
        if stream.is_plain && stream.path.metadata()?.len() >= whole.bytes {
            return Self::at(&stream.path, false);
        }
        // SQLite needs to seek. The name goes as soon as it has the file open.
        let mut copy = tempfile::NamedTempFile::new().map_err(Problem::Scratch)?;
        let bytes = io::copy(&mut stream, &mut copy).map_err(Problem::Scratch)?;
        // SQLite would fill a part of a page with zeroes, and give rows that never were.
        copy.as_file().set_len(bytes - bytes % whole.page_bytes).map_err(Problem::Scratch)?;
        Self::at(copy.path(), stream.is_cut || bytes < whole.bytes)
    }

    fn at(path: &Path, is_cut: bool) -> Result<Self> {
        let path = path.canonicalize()?;
        let mut uri = String::from("file:");
        path.as_os_str().as_bytes().iter().for_each(|byte| _ = write!(uri, "%{byte:02x}"));
        // That way SQLite neither locks nor writes beside the file, but it would miss a log.
        let mut log = path.clone().into_os_string();
        log.push("-wal");
        if Path::new(&log).metadata().map_or(true, |log| log.len() == 0) {
            uri += "?immutable=1";
        }
        let open = || {
            let flags = OpenFlags::SQLITE_OPEN_READ_ONLY
                | OpenFlags::SQLITE_OPEN_URI
                | OpenFlags::SQLITE_OPEN_NO_MUTEX;
            let connection = Connection::open_with_flags(uri, flags)?;
            connection.set_limit(Limit::SQLITE_LIMIT_LENGTH, RECORD_BYTES as i32)?;
            // Without the first, SQLite refuses a file that is shorter than its header says.
            connection.execute_batch("PRAGMA writable_schema = ON; PRAGMA trusted_schema = OFF")?;
            Ok(connection)
        };
        let is_cut = Cell::new(is_cut);
        let mut database =
            Self { connection: open().map_err(explain)?, tables: BTreeSet::new(), is_cut };
        let mut tables = BTreeSet::new();
        database.query(
            "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0",
            |row| {
                tables.insert(row.text(0).into_owned());
                Ok(())
            },
        )?;
        database.tables = tables;
        Ok(database)
    }

    /// Whether anything so far could not be read.
    pub fn is_cut(&self) -> bool {
        self.is_cut.get()
    }

    /// A table that is not there has no rows. Of the `columns`, which are separated by spaces,
    /// those with a `?` are null if they are not there.
    pub fn for_each(
        &self,
        table: &str,
        columns: &str,
        consume: impl FnMut(Row) -> Result<()>,
    ) -> Result<()> {
        self.for_each_with(table, columns, "", "", consume)
    }

    /// The table is called `t`. `more` is SQL that follows the columns, and `rest` the table.
    pub fn for_each_with(
        &self,
        table: &str,
        columns: &str,
        more: &str,
        rest: &str,
        consume: impl FnMut(Row) -> Result<()>,
    ) -> Result<()> {
        if !self.tables.contains(table) {
            return Ok(());
        }
        let present = self.columns(table)?;
        let select = |column: &str| match column.trim_end_matches('?') {
            name if present.contains(&name.to_lowercase()) => Ok(format!("t.{}", quoted(name))),
            name if name != column => Ok("NULL".into()),
            _ if present.is_empty() => Err(Problem::Cut),
            name => Err(Problem::Invalid(format!(
                "its table {table} has no column {name}; export it again with a current version of the profiler"
            ))),
        };
        let columns: Vec<_> = columns.split_whitespace().map(select).collect::<Result<_>>()?;
        self.query(
            &format!("SELECT {} {more} FROM {} t {rest}", columns.join(","), quoted(table)),
            consume,
        )
    }

    /// In lower case; none if there is no such table.
    pub fn columns(&self, table: &str) -> Result<BTreeSet<String>> {
        let mut columns = BTreeSet::new();
        if self.tables.contains(table) {
            self.query(&format!("PRAGMA table_info({})", quoted(table)), |row| {
                columns.insert(row.text(1).to_lowercase());
                Ok(())
            })?;
        }
        Ok(columns)
    }

    /// Texts by their ids. Overlong ones are left out, since a program's output may be among them.
    pub fn strings(&self, table: &str, column: &str) -> Result<Strings> {
        let mut strings = FxHashMap::default();
        let fits = format!("WHERE octet_length(t.{column}) < {RECORD_BYTES}");
        self.for_each_with(table, &format!("id {column}"), "", &fits, |row| {
            strings.insert(row.number(0), row.text(1).into());
            Ok(())
        })?;
        Ok(Strings(strings))
    }

    /// Gives the rows up to the first damage.
    fn query(&self, sql: &str, mut consume: impl FnMut(Row) -> Result<()>) -> Result<()> {
        let mut run = || {
            let mut statement = self.connection.prepare(sql).map_err(explain)?;
            let mut rows = statement.query([]).map_err(explain)?;
            while let Some(row) = rows.next().map_err(explain)? {
                consume(Row(row))?;
            }
            Ok(())
        };
        match run() {
            Err(Problem::Cut) => self.is_cut.set(true),
            other => other?,
        }
        Ok(())
    }
}

pub struct Strings(FxHashMap<u64, Box<str>>);

impl Strings {
    pub fn get(&self, id: u64) -> Cow<'_, str> {
        self.0
            .get(&id)
            .map_or_else(|| format!("(lost name {id})").into(), |text| Cow::from(&**text))
    }
}

pub struct Row<'a>(&'a rusqlite::Row<'a>);

impl Row<'_> {
    pub fn integer(&self, index: usize) -> Option<i64> {
        match self.0.get_ref(index).ok()? {
            ValueRef::Integer(number) => Some(number),
            ValueRef::Text(text) => str::from_utf8(text).ok()?.parse().ok(),
            // Only up to there does a float hold every whole number.
            ValueRef::Real(real) => (real.abs() <= 2f64.powi(53)).then_some(real as i64),
            _ => None,
        }
    }

    /// Zero for null.
    pub fn number(&self, index: usize) -> u64 {
        self.integer(index).unwrap_or(0) as u64
    }

    pub fn real(&self, index: usize) -> Option<f64> {
        self.0.get(index).ok()
    }

    /// From three columns in a row.
    pub fn extent(&self, first: usize) -> [u32; 3] {
        [0, 1, 2].map(|axis| self.number(first + axis) as u32)
    }

    /// Empty for null.
    pub fn text(&self, index: usize) -> Cow<'_, str> {
        let bytes = self.0.get_ref(index).ok().and_then(|value| value.as_bytes().ok());
        spanwise_trace::text::to_utf8(bytes.unwrap_or_default())
    }
}

pub fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// What a file's header says that it has.
struct Size {
    page_bytes: u64,
    bytes: u64,
}

impl Size {
    fn of(header: &[u8]) -> Option<Self> {
        let page_bytes = match u16::from_be_bytes(*header.get(16..)?.first_chunk()?) {
            0 => return None,
            1 => 1 << 16,
            bytes => u64::from(bytes),
        };
        let pages = u32::from_be_bytes(*header.get(28..)?.first_chunk()?);
        Some(Self { page_bytes, bytes: page_bytes * u64::from(pages) })
    }
}

fn explain(error: rusqlite::Error) -> Problem {
    match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => Problem::Cut,
        Some(ErrorCode::TooBig) => Problem::Invalid(format!(
            "one of its fields is longer than the limit of {} MiB; delete that row",
            RECORD_BYTES >> 20
        )),
        _ => Problem::Invalid(format!("SQLite says: {error}; export it again")),
    }
}
