//! How far an export has come, for another thread to show.

use std::io::{self, Write};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

#[derive(Default)]
pub struct Progress {
    read_nanos: AtomicU64,
    all_nanos: AtomicU64,
    bytes: AtomicU64,
}

impl Progress {
    /// The share of the window's time that has been read, if the format tells.
    pub fn share(&self) -> Option<f64> {
        let all = self.all_nanos.load(Relaxed);
        (all > 0).then(|| (self.read_nanos.load(Relaxed) as f64 / all as f64).min(1.0))
    }

    /// Of a format that is one stream.
    pub fn bytes_written(&self) -> u64 {
        self.bytes.load(Relaxed)
    }

    pub(crate) fn reach(&self, read_nanos: u64, all_nanos: u64) {
        self.read_nanos.store(read_nanos, Relaxed);
        self.all_nanos.store(all_nanos, Relaxed);
    }

    pub(crate) fn watch<'a>(&'a self, out: &'a mut dyn Write) -> impl Write {
        Watched(out, self)
    }
}

struct Watched<'a>(&'a mut dyn Write, &'a Progress);

impl Write for Watched<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes).inspect(|&count| _ = self.1.bytes.fetch_add(count as u64, Relaxed))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
