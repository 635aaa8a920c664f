//! How far an import has come, for another thread to show.

use std::fs::File;
use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

#[derive(Clone, Default)]
pub struct Progress(Arc<AtomicU64>);

impl Progress {
    /// Of the files as they are stored. SQLite reads its own, so they do not count.
    pub fn bytes_read(&self) -> u64 {
        self.0.load(Relaxed)
    }

    pub(crate) fn watch(&self, file: File) -> impl Read + use<> {
        Watched(file, self.clone())
    }
}

struct Watched(File, Progress);

impl Read for Watched {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&count| _ = self.1.0.fetch_add(count as u64, Relaxed))
    }
}
