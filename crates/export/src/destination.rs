//! Where an export goes. It is made under another name and then moved, so that nobody finds half
//! of one under the final name.

use crate::{Error, Format, Progress, Writer};
use spanwise_trace::Trace;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use tempfile::TempDir;

/// As many as the kernel follows.
const MAX_LINKS: usize = 40;

pub struct Destination {
    format: &'static Format,
    target: Target,
    /// Holds the export until it is whole. A stream that goes to a stream needs none.
    workshop: Option<TempDir>,
}

enum Target {
    /// Standard output, a pipe or a device, none of which can be replaced.
    Stream(Box<dyn Write>),
    Name(PathBuf),
}

impl Destination {
    /// Finds what is wrong with the path now, and not after a long export. `-` is standard output.
    pub fn new(format: &'static Format, path: &Path) -> io::Result<Self> {
        let (path, refuse) = (behind_links(path), |why: &str| Err(io::Error::other(why)));
        let (is_stdout, found) = (path == Path::new("-"), path.metadata().ok());
        let target = if matches!(format.writer, Writer::Folder(_)) {
            let is_empty = || path.read_dir().is_ok_and(|mut entries| entries.next().is_none());
            if is_stdout || found.is_some() && !is_empty() {
                return refuse("this format is a folder of files; name a new one with -o");
            }
            Target::Name(if found.is_some() { path.canonicalize()? } else { path })
        } else if is_stdout {
            Target::Stream(Box::new(io::stdout()))
        } else if found.is_some_and(|found| !found.is_file()) || path.is_symlink() {
            Target::Stream(Box::new(File::create(path)?))
        } else {
            Target::Name(path)
        };
        let folder = match (&target, &format.writer) {
            (Target::Name(path), _) => Some(Path::new(".").join(path.parent().unwrap_or(path))),
            (_, Writer::File(_)) => Some(std::env::temp_dir()),
            _ => None,
        };
        let make =
            |folder| tempfile::Builder::new().prefix(".spanwise-partial-").tempdir_in(folder);
        Ok(Self { format, target, workshop: folder.map(make).transpose()? })
    }

    /// The folder to remove if the program is stopped before [`Destination::write`] returns.
    pub fn workshop(&self) -> Option<&Path> {
        self.workshop.as_ref().map(TempDir::path)
    }

    /// Exports the trace's window, and returns the number of events.
    pub fn write(mut self, trace: &Trace, progress: &Progress) -> Result<u64, Error> {
        let partial = self.workshop().unwrap_or("".as_ref()).join("export");
        let mut stream = |write: &dyn Fn(&mut dyn Write) -> _| match &mut self.target {
            Target::Stream(out) => write(&mut progress.watch(out)),
            Target::Name(_) => write(&mut progress.watch(&mut File::create(&partial)?)),
        };
        let events = match self.format.writer {
            Writer::Plain(write) => stream(&|out| write(trace, out)),
            Writer::Stream(write) => stream(&|out| write(trace, progress, out)),
            Writer::File(write) => write(trace, progress, &partial),
            Writer::Folder(write) => {
                fs::create_dir(&partial)?;
                write(trace, progress, &partial)
            }
        }?;
        match &mut self.target {
            Target::Name(path) => {
                sync(&partial)?;
                fs::rename(&partial, path)?;
            }
            Target::Stream(out) => {
                if self.workshop.is_some() {
                    io::copy(&mut File::open(&partial)?, out)?;
                }
                out.flush()?;
            }
        }
        Ok(events)
    }
}

/// What a link leads to is replaced, and the link stays. A link in /proc stands for a descriptor,
/// whose file may have no name, so it is not followed.
fn behind_links(path: &Path) -> PathBuf {
    let follow = |link: &PathBuf| {
        let folder = Path::new(".").join(link.parent()?).canonicalize().ok()?;
        (!folder.starts_with("/proc")).then_some(folder.join(link.read_link().ok()?))
    };
    let chain = std::iter::successors(Some(path.to_owned()), follow);
    chain.take(MAX_LINKS).last().unwrap_or_default()
}

/// A network file system reports a full disk only now, and a crash can keep a name without data.
fn sync(path: &Path) -> io::Result<()> {
    if path.is_dir() {
        path.read_dir()?.try_for_each(|entry| sync(&entry?.path()))
    } else {
        File::open(path)?.sync_data()
    }
}
