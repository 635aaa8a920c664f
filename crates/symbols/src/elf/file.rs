//! An open file whose every read gives the bytes it held when it was opened, or fails.
//!
//! Nothing is mapped. `cp` over a library truncates it in place, which would kill a reader of the
//! mapping with SIGBUS, or show it half of each build.

use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::Path;

/// What changes when a file is written. The change time is left out: it also moves when the file
/// is deleted or renamed over, which leaves the contents of an open file as they were.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stamp {
    inode: u64,
    size: u64,
    modified: (i64, i64),
}

impl Stamp {
    pub fn at(path: &Path) -> Option<Self> {
        Some(Self::of(&fs::metadata(path).ok()?))
    }

    pub fn inode(&self) -> u64 {
        self.inode
    }

    fn of(metadata: &Metadata) -> Self {
        let modified = (metadata.mtime(), metadata.mtime_nsec());
        Self { inode: metadata.ino(), size: metadata.size(), modified }
    }
}

pub struct StableFile {
    pub(super) file: File,
    pub(super) stamp: Stamp,
}

impl StableFile {
    pub fn open(path: &Path) -> Option<Self> {
        // Opening a FIFO would otherwise wait for a writer.
        let file = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path).ok()?;
        Self::new(file)
    }

    pub fn new(file: File) -> Option<Self> {
        let metadata = file.metadata().ok().filter(Metadata::is_file)?;
        Some(Self { file, stamp: Stamp::of(&metadata) })
    }

    pub fn size(&self) -> u64 {
        self.stamp.size
    }

    pub fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        self.file.read_exact_at(buffer, offset)?;
        // A write moves the time before it moves the bytes, so checking afterwards is enough.
        if self.is_unchanged() { Ok(()) } else { Err(io::Error::other("the file has changed")) }
    }

    pub fn is_unchanged(&self) -> bool {
        self.file.metadata().is_ok_and(|metadata| Stamp::of(&metadata) == self.stamp)
    }

    /// The bytes from `offset` to the end of the file.
    pub fn stream(&self, offset: u64) -> impl io::BufRead {
        io::BufReader::with_capacity(1 << 16, Stream { file: self, offset })
    }
}

struct Stream<'a> {
    file: &'a StableFile,
    offset: u64,
}

impl io::Read for Stream<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.size().saturating_sub(self.offset).min(buffer.len() as u64);
        self.file.read_at(&mut buffer[..count as usize], self.offset)?;
        self.offset += count;
        Ok(count as usize)
    }
}
