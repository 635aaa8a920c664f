//! `spanwise export`.

use super::{Command, reading};
use crate::say;
use crate::settings::{EXPORT_PATH, FORMAT, FROM, GPU, NAME, PID, RANK, TO};
use anyhow::{Context, Result, ensure};
use clap::ArgMatches;
use spanwise_analysis::Report;
use spanwise_export::{Error, FORMATS, Format};
use spanwise_trace::{Trace, TraceFile};
use std::fs::{File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

pub const COMMAND: Command = Command {
    name: "export",
    about: "Write a trace in another tool's format",
    settings: &[
        &FORMAT.about,
        &EXPORT_PATH.about,
        &FROM.about,
        &TO.about,
        &PID.about,
        &RANK.about,
        &GPU.about,
        &NAME.about,
    ],
    operand: reading::traces_operand,
    run,
    failure: 1,
};

fn run(matches: &ArgMatches) -> Result<()> {
    let format = FORMATS
        .iter()
        .find(|format| format.name == FORMAT.get(matches))
        .context("unknown format")?;
    let (trace, paths) = reading::open(matches)?;
    let after_trace = || {
        PathBuf::from(paths[0].file_name().unwrap_or("trace".as_ref()))
            .with_extension(format.extension)
    };
    let path = EXPORT_PATH.given(matches).unwrap_or_else(after_trace);
    let is_trace = path.is_file()
        && TraceFile::open(&path).is_ok_and(|file| file.catalog.recording.start != 0);
    ensure!(!is_trace, "{} is a trace, and is not overwritten", path.display());

    let events = match write(&trace, format, &path) {
        Err(Error::Write(cause)) => {
            return Err(cause).context(format!("cannot write {}", path.display()));
        }
        written => written?,
    };
    Report::warnings_of(&trace).iter().for_each(|warning| say(&format!("warning: {warning}")));
    say(&format!("wrote {events} events to {}. {}", path.display(), format.advice));
    Ok(())
}

/// Never leaves half a file under the final name.
fn write(trace: &Trace, format: &Format, path: &Path) -> Result<u64, Error> {
    if path == Path::new("-") {
        return (format.write)(trace, &mut io::stdout().lock());
    }
    // A pipe, a device or a link must not be replaced.
    if path.symlink_metadata().is_ok_and(|found| !found.is_file()) {
        return (format.write)(trace, &mut File::create(path)?);
    }
    let folder =
        path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(".".as_ref());
    let mut file = tempfile::Builder::new()
        .prefix(".spanwise-partial-")
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(folder)?;
    let events = (format.write)(trace, file.as_file_mut())?;
    file.persist(path).map_err(io::Error::from)?;
    Ok(events)
}
