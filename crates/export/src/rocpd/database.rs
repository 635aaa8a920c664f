//! Makes rocpd's tables and views, and adds rows to them.

use rusqlite::types::ValueRef;
use rusqlite::{Connection, Result, Statement};
use rustc_hash::{FxBuildHasher, FxHashMap};
use spanwise_trace::Trace;
use std::collections::hash_map::Entry;
use std::hash::BuildHasher;

/// Of a row.
pub type Id = u64;

/// What can be stored in a column.
pub trait Field {
    fn value(&self) -> ValueRef<'_>;
}

macro_rules! fields {
    ($($type:ty => |$field:ident| $value:expr,)*) => {$(
        impl Field for $type {
            fn value(&self) -> ValueRef<'_> {
                let $field = self;
                $value
            }
        }
    )*};
}

fields! {
    u64 => |number| ValueRef::Integer(*number as i64),
    u32 => |number| ValueRef::Integer((*number).into()),
    f64 => |number| ValueRef::Real(*number),
    &str => |text| ValueRef::Text(text.as_bytes()),
    String => |text| ValueRef::Text(text.as_bytes()),
}

impl<T: Field> Field for Option<T> {
    fn value(&self) -> ValueRef<'_> {
        self.as_ref().map_or(ValueRef::Null, T::value)
    }
}

/// Columns and their values, for [`Database::insert`].
macro_rules! row {
    ($($column:ident: $value:expr),* $(,)?) => {
        &[$((stringify!($column), &$value as &dyn $crate::rocpd::database::Field)),*]
    };
}
pub(super) use row;

pub struct Database<'a> {
    connection: &'a Connection,
    /// What the tables' real names end in.
    uuid: String,
    inserts: FxHashMap<&'static str, Statement<'a>>,
    strings: FxHashMap<String, Id>,
}

impl<'a> Database<'a> {
    /// Makes the schema, and begins the one transaction.
    pub fn create(connection: &'a Connection, trace: &Trace) -> Result<Self> {
        let guid = guid(trace);
        let uuid = format!("_{}", guid.replace('-', "_"));
        // A file that is not finished is thrown away, so there is nothing for a journal to save.
        connection.execute_batch("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN")?;
        let tables = include_str!("tables.sql");
        connection.execute_batch(&tables.replace("{uuid}", &uuid).replace("{guid}", &guid))?;
        let names = tables.split("CREATE TABLE ").skip(1).filter_map(|rest| rest.split('{').next());
        for name in names {
            connection.execute(&format!("CREATE VIEW {name} AS SELECT * FROM {name}{uuid}"), [])?;
        }
        connection.execute_batch(include_str!("views.sql"))?;
        Ok(Self { connection, uuid, inserts: FxHashMap::default(), strings: FxHashMap::default() })
    }

    /// Every row of a table must name the same columns.
    pub fn insert(&mut self, table: &'static str, row: &[(&str, &dyn Field)]) -> Result<Id> {
        let statement = match self.inserts.entry(table) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let columns: Vec<_> = row.iter().map(|(name, _)| format!("\"{name}\"")).collect();
                let (columns, marks) = (columns.join(","), vec!["?"; row.len()].join(","));
                let sql = format!("INSERT INTO {table}{} ({columns}) VALUES ({marks})", self.uuid);
                new.insert(self.connection.prepare(&sql)?)
            }
        };
        let values = row.iter().map(|(_, field)| field.value());
        statement.execute(rusqlite::params_from_iter(values))?;
        Ok(self.connection.last_insert_rowid() as Id)
    }

    pub fn string(&mut self, text: &str) -> Result<Id> {
        if let Some(&known) = self.strings.get(text) {
            return Ok(known);
        }
        let id = self.insert("rocpd_string", row! { string: text })?;
        self.strings.insert(text.to_owned(), id);
        Ok(id)
    }

    pub fn commit(self) -> Result<()> {
        self.connection.execute_batch("COMMIT")
    }
}

/// The same for the same export, and different for others, which AMD's tools may open beside it.
fn guid(trace: &Trace) -> String {
    let recordings = trace.files.iter().map(|file| &file.catalog.recording);
    let identity: Vec<_> = recordings.map(|r| (&r.host, r.rank, r.start, r.real_time)).collect();
    let half =
        |which: u8| FxBuildHasher.hash_one((which, &identity, trace.window.from, trace.window.to));
    let hex = format!("{:016x}{:016x}", half(1), half(2));
    [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
}
