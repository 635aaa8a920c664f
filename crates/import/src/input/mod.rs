//! Opens a file, unpacks it, and tells from its first bytes what it is.

pub mod json;
mod mend;
pub mod number;
pub mod sqlite;
pub mod table;
mod text;

use crate::Progress;
use crate::problem::{Problem, Result};
use flate2::read::MultiGzDecoder;
use std::fs::File;
use std::io::{self, Cursor, ErrorKind, Read};
use std::path::{Path, PathBuf};

const HEAD_BYTES: u64 = 32 << 10;
const GZIP: &[u8] = b"\x1f\x8b";
const SQLITE: &[u8] = b"SQLite format 3\0";

const UNPACK: &str = "it is an archive, or compressed with something other than gzip; unpack it";
const WORKBOOK: &str = "it is a zip archive or a workbook; unpack it, or save the sheet as CSV";
const NSYS_REPORT: &str =
    "it is an Nsight Systems report; convert it with `nsys export --type sqlite`";

/// What users have at hand in place of a trace: an offset, the bytes there, and what to do.
const NEAR_MISSES: [(usize, &[u8], &str); 8] = [
    (0, b"NVIDIA Tegra Profiler Report", NSYS_REPORT),
    (0, b"PK\x03\x04", WORKBOOK),
    (0, b"\xd0\xcf\x11\xe0", WORKBOOK),
    (0, b"\x28\xb5\x2f\xfd", UNPACK),
    (0, b"\xfd7zXZ", UNPACK),
    (0, b"BZh", UNPACK),
    (257, b"ustar", UNPACK),
    (0, b"version https://git-lfs", "it is only a Git LFS pointer; run `git lfs pull`"),
];

pub enum Content {
    Native,
    Sqlite,
    Json,
    Table(table::Header),
}

/// The unpacked bytes of a file. It is read only forwards, so that it may be a pipe.
pub struct Stream {
    pub path: PathBuf,
    /// Whether the bytes are those of a regular file, just as they lie.
    is_plain: bool,
    head: Cursor<Vec<u8>>,
    rest: Box<dyn Read + Send>,
    /// The compressed data ended early or was damaged. To a reader, the file ends there.
    is_cut: bool,
}

impl Stream {
    pub fn open(path: &Path, progress: &Progress) -> Result<Self> {
        let file = File::open(path)?;
        let is_plain = file.metadata()?.is_file();
        let stream = Self::over(Box::new(progress.watch(file)), path, is_plain)?;
        if stream.head.get_ref().starts_with(GZIP) {
            return Self::over(Box::new(MultiGzDecoder::new(stream)), path, false);
        }
        Ok(stream)
    }

    fn over(rest: Box<dyn Read + Send>, path: &Path, is_plain: bool) -> Result<Self> {
        let (path, head) = (path.to_owned(), Cursor::default());
        let mut stream = Self { path, is_plain, head, rest, is_cut: false };
        let mut head = Vec::new();
        stream.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
        Ok(Self { head: Cursor::new(head), ..stream })
    }

    pub fn content(&self) -> Result<Content> {
        let head = &self.head.get_ref()[..];
        let has = |offset, bytes| head.get(offset..).is_some_and(|rest| rest.starts_with(bytes));
        if let Some((.., advice)) = NEAR_MISSES.iter().find(|(at, bytes, _)| has(*at, *bytes)) {
            return Err(Problem::Unsupported(advice));
        } else if has(0, spanwise_trace::MAGIC) {
            return self.is_plain.then_some(Content::Native).ok_or(Problem::Unsupported(
                "it is a Spanwise trace, but compressed again or in a pipe; unpack it to a file",
            ));
        } else if has(0, SQLITE) {
            return Ok(Content::Sqlite);
        }
        let text = text::decode_head(head);
        let first = text.trim_start().bytes().next();
        match (table::Header::find(&text), first) {
            (_, Some(b'{')) => Ok(Content::Json),
            (Some(header), _) => Ok(Content::Table(header)),
            (_, Some(b'[')) => Ok(Content::Json),
            _ if self.is_cut => Err(Problem::Cut),
            (_, None) => Err(Problem::Foreign("it is empty")),
            _ if text.contains('\0') => Err(Problem::Foreign("it is in another binary format")),
            _ => Err(Problem::Foreign("it is text, with no known header near its top")),
        }
    }
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.head.read(buffer)?;
        if count > 0 || self.is_cut {
            return Ok(count);
        }
        // The decoder's own errors are the ones that have no code from the system.
        match self.rest.read(buffer) {
            Err(error)
                if error.raw_os_error().is_none() && error.kind() != ErrorKind::Interrupted =>
            {
                self.is_cut = true;
                Ok(0)
            }
            read => read,
        }
    }
}
