//! SQL over a trace, through the views of its rocpd export.

mod layout;

pub use layout::Layout;

use crate::rocpd::Tables;
use crate::{Error, Progress};
use rusqlite::limits::Limit;
use rusqlite::{Connection, Statement};
use spanwise_trace::Trace;
use std::io::Write;

/// A statement that only reads, and the database for it.
pub struct Query<'a> {
    connection: Connection,
    sql: &'a str,
}

impl<'a> Query<'a> {
    /// Loads the trace's window. A mistake in the SQL is found before that, as it can take minutes.
    pub fn load(trace: &Trace, sql: &'a str, progress: &Progress) -> Result<Self, Error> {
        // With no name, it is a temporary file that even a killed process does not leave behind.
        let query = Self { connection: Connection::open("").map_err(no_room)?, sql };
        // SQLite counts ATTACH as reading, though it makes a file.
        query.connection.set_limit(Limit::SQLITE_LIMIT_ATTACHED, 0)?;
        let tables = Tables::create(&query.connection, trace).map_err(no_room)?;
        query.prepare()?;
        tables.fill(progress).map_err(|error| match error {
            Error::Write(cause) => no_room(cause),
            other => other,
        })?;
        query.connection.pragma_update(None, "query_only", true)?;
        Ok(query)
    }

    pub fn write(&self, layout: Layout, out: &mut dyn Write) -> Result<(), Error> {
        let mut statement = self.prepare()?;
        let columns: Vec<_> = statement.column_names().map(str::to_owned).collect();
        let rows =
            statement.query_map([], |row| (0..columns.len()).map(|at| row.get(at)).collect());
        layout.write(&columns, rows.map_err(mistake)?.map(|row| row.map_err(mistake)), out)
    }

    fn prepare(&self) -> Result<Statement<'_>, Error> {
        let statement = self.connection.prepare(self.sql).map_err(mistake)?;
        if statement.column_count() > 0 && statement.readonly() {
            Ok(statement)
        } else {
            Err(Error::Query("a query can only read, as SELECT does".into()))
        }
    }
}

fn mistake(error: rusqlite::Error) -> Error {
    let message = match error {
        rusqlite::Error::SqlInputError { msg, .. } => msg,
        rusqlite::Error::MultipleStatement => "give one statement at a time".into(),
        other => other.to_string(),
    };
    let advice = if message.starts_with("no such table") {
        "; to list the views, query \"SELECT name FROM sqlite_schema WHERE type = 'view'\""
    } else if message.starts_with("no such column") {
        "; to list a view's columns, query \"SELECT name FROM pragma_table_info('kernels')\""
    } else {
        ""
    };
    Error::Query(message + advice)
}

fn no_room(cause: impl std::fmt::Display) -> Error {
    Error::Query(format!(
        "cannot write a temporary database: {cause}; \
         set TMPDIR, or choose a window with --from and --to"
    ))
}
