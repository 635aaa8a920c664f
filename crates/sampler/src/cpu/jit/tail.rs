//! A file that the program is still writing.

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::time::SystemTime;

use nix::unistd::geteuid;

/// Bounds what one call reads, and the size of one entry.
const MAX_UNREAD: u64 = 64 << 20;

pub struct Tail {
    file: File,
    unread: Vec<u8>,
}

impl Tail {
    /// Anyone can write in `/tmp`, and pids are used again, so the owner and the age must fit.
    pub fn open(path: &Path, not_before: SystemTime) -> Option<Self> {
        // Opening a FIFO would otherwise wait for a writer.
        let file = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path).ok()?;
        let metadata = file.metadata().ok()?;
        let is_trusted = geteuid().is_root() || [0, geteuid().as_raw()].contains(&metadata.uid());
        let fits = metadata.is_file() && is_trusted && metadata.modified().ok()? >= not_before;
        fits.then_some(Self { file, unread: Vec::new() })
    }

    /// `parse` returns how many bytes it has used. It sees the rest again, with more behind them.
    pub fn catch_up(&mut self, parse: impl FnOnce(&[u8]) -> usize) {
        let room = MAX_UNREAD - self.unread.len() as u64;
        if let Ok(1..) = (&self.file).take(room).read_to_end(&mut self.unread) {
            self.unread = self.unread.split_off(parse(&self.unread));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::time::Duration;

    use super::*;

    #[test]
    fn unused_bytes_come_again_and_an_old_file_is_refused() {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        let mut tail = Tail::open(file.path(), SystemTime::UNIX_EPOCH).unwrap();
        let mut seen = Vec::new();
        for piece in ["abc", "", "de"] {
            file.write_all(piece.as_bytes()).unwrap();
            tail.catch_up(|bytes| {
                seen.push(bytes.to_vec());
                2
            });
        }
        assert_eq!(seen, [b"abc", b"cde"]);
        assert!(Tail::open(file.path(), SystemTime::now() + Duration::from_secs(60)).is_none());
    }
}
