//! Finds the file behind a process's executable memory.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashMap;
use spanwise_symbols::{Image, Stamp, VDSO};

use super::memory;
use crate::procfs::Code;

/// A job runs the same few files again and again, so each build is read once.
#[derive(Default)]
pub struct Files(FxHashMap<(PathBuf, Option<Stamp>), Option<Arc<Image>>>);

impl Files {
    /// `None` if the file has been deleted or replaced, or is no ELF file.
    pub fn image(&mut self, pid: u32, code: &Code) -> Option<Arc<Image>> {
        let key = match code.path == Path::new(VDSO) {
            true => (code.path.clone(), None),
            false => locate(pid, code).map(|(path, stamp)| (path, Some(stamp)))?,
        };
        let open = |(path, _): &(PathBuf, _)| Image::open(path.clone()).map(Arc::new);
        self.0.entry(key).or_insert_with_key(open).clone()
    }
}

fn locate(pid: u32, code: &Code) -> Option<(PathBuf, Stamp)> {
    let relative = code.path.strip_prefix("/").ok().filter(|_| code.inode != 0)?;
    // The second is for a process in a container of its own, and serves only while it lives.
    let paths = [code.path.clone(), Path::new(&format!("/proc/{pid}/root")).join(relative)];
    paths.into_iter().find_map(|path| {
        let stamp = Stamp::at(&path)?;
        (stamp.inode() == code.inode || begins_alike(pid, code, &path)).then_some((path, stamp))
    })
}

/// Under an overlay file system, a mapping and its file may have different inode numbers.
fn begins_alike(pid: u32, code: &Code, path: &Path) -> bool {
    let (mut in_memory, mut in_file) = ([0; 4096], [0; 4096]);
    path.is_file()
        && File::open(path).is_ok_and(|file| file.read_exact_at(&mut in_file, code.offset).is_ok())
        && memory::read(pid, code.addresses.start, &mut in_memory) == Ok(&in_file)
}
