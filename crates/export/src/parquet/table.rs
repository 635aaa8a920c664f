//! A Parquet file that is given rows, and keeps them as columns until it is told to write a group.

use parquet::basic::{Compression, Encoding, Type, ZstdLevel};
use parquet::data_type::{ByteArray, ByteArrayType, DoubleType, Int64Type};
use parquet::errors::ParquetError;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use rustc_hash::FxHashMap;
use std::fs::File;
use std::io;
use std::path::Path;

/// Columns whose values only grow, so that differences are smaller than a dictionary.
const RISING: [&str; 2] = ["id", "start_ns"];
/// What a distinct text costs beside its own bytes.
const TEXT_OVERHEAD: usize = 128;

/// `None` is NULL.
pub enum Cell<'a> {
    Integer(Option<u64>),
    Real(Option<f64>),
    Text(Option<&'a str>),
}

#[derive(Default)]
struct Column {
    /// For each row, 1 if it has a value.
    present: Vec<i16>,
    /// An integer, the bits of a real, or the number of a text.
    values: Vec<i64>,
    texts: FxHashMap<String, usize>,
}

pub struct Table {
    file: SerializedFileWriter<File>,
    columns: Vec<Column>,
    /// Bytes of memory.
    pub buffered: usize,
}

impl Table {
    /// The schema's columns are all optional, and `int64`, `double` or `binary`.
    pub fn create(path: &Path, schema: &str) -> io::Result<Self> {
        let schema = parse_message_type(schema).map_err(cause)?;
        let columns = schema.get_fields().iter().map(|_| Column::default()).collect();
        let mut properties =
            WriterProperties::builder().set_compression(Compression::ZSTD(ZstdLevel::default()));
        for column in RISING {
            properties = properties
                .set_column_dictionary_enabled(column.into(), false)
                .set_column_encoding(column.into(), Encoding::DELTA_BINARY_PACKED);
        }
        let (file, properties) = (File::create(path)?, properties.build().into());
        let file = SerializedFileWriter::new(file, schema.into(), properties).map_err(cause)?;
        Ok(Self { file, columns, buffered: 0 })
    }

    /// Takes a cell for each column, and returns the bytes of memory that they take.
    pub fn add<'a>(&mut self, cells: impl IntoIterator<Item = Cell<'a>>) -> usize {
        let mut bytes = 0;
        for (Column { present, values, texts }, cell) in self.columns.iter_mut().zip(cells) {
            let value = match cell {
                Cell::Integer(number) => number.map(|number| number as i64),
                Cell::Real(number) => number.map(|number| number.to_bits() as i64),
                Cell::Text(text) => text.map(|text| {
                    texts.get(text).copied().unwrap_or_else(|| {
                        bytes += text.len() + TEXT_OVERHEAD;
                        texts.insert(text.to_owned(), texts.len());
                        texts.len() - 1
                    }) as i64
                }),
            };
            present.push(value.is_some().into());
            values.extend(value);
            bytes += size_of::<i16>() + value.map_or(0, |_| size_of::<i64>());
        }
        self.buffered += bytes;
        bytes
    }

    pub fn flush(&mut self) -> io::Result<()> {
        if std::mem::take(&mut self.buffered) == 0 { Ok(()) } else { self.write().map_err(cause) }
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.flush()?;
        self.file.close().map(drop).map_err(cause)
    }

    fn write(&mut self) -> Result<(), ParquetError> {
        let described = self.file.schema_descr().columns();
        let types: Vec<_> = described.iter().map(|column| column.physical_type()).collect();
        let mut group = self.file.next_row_group()?;
        for (column, of_type) in self.columns.iter_mut().zip(types) {
            let Some(mut out) = group.next_column()? else { break };
            let Column { present, values, texts } = std::mem::take(column);
            let present = Some(&present[..]);
            match of_type {
                Type::INT64 => out.typed::<Int64Type>().write_batch(&values, present, None),
                Type::DOUBLE => {
                    let reals: Vec<_> = values.iter().map(|&b| f64::from_bits(b as u64)).collect();
                    out.typed::<DoubleType>().write_batch(&reals, present, None)
                }
                _ => {
                    let mut distinct = vec![ByteArray::new(); texts.len()];
                    texts
                        .into_iter()
                        .for_each(|(text, at)| distinct[at] = text.into_bytes().into());
                    let all: Vec<_> =
                        values.iter().map(|&at| distinct[at as usize].clone()).collect();
                    out.typed::<ByteArrayType>().write_batch(&all, present, None)
                }
            }?;
            out.close()?;
        }
        group.close().map(drop)
    }
}

/// A full disk is reported as that, without the library's wrapping.
fn cause(error: ParquetError) -> io::Error {
    match error {
        ParquetError::External(cause) => io::Error::other(cause),
        other => io::Error::other(other),
    }
}
