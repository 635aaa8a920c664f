//! What the commands that read traces share.

use crate::folder;
use crate::settings::{FROM, TO};
use anyhow::{Result, ensure};
use clap::{Arg, ArgMatches, value_parser};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use spanwise_trace::{Trace, Window};
use std::path::PathBuf;

pub fn traces_operand() -> Arg {
    let help = "Trace folders, or files in them; by default the newest in this folder";
    Arg::new("traces")
        .value_name("TRACE")
        .num_args(0..)
        .value_parser(value_parser!(PathBuf))
        .help(help)
}

/// Returns the trace and the paths that it came from, of which there is at least one.
pub fn open(matches: &ArgMatches) -> Result<(Trace, Vec<PathBuf>)> {
    let paths = match matches.get_many("traces") {
        Some(paths) => paths.cloned().collect(),
        None => vec![folder::newest()?],
    };
    Ok((open_paths(matches, &paths)?, paths))
}

pub fn open_paths(matches: &ArgMatches, paths: &[PathBuf]) -> Result<Trace> {
    let window =
        Window { from: FROM.get(matches), to: TO.given(matches).unwrap_or(Window::ALL.to) };
    ensure!(window.from < window.to, "--to must be later than --from");
    // Each rank has a file.
    _ = getrlimit(Resource::RLIMIT_NOFILE)
        .and_then(|(_, most)| setrlimit(Resource::RLIMIT_NOFILE, most, most));
    let mut trace = Trace::open(paths, window)?;
    super::filter::apply(matches, &mut trace)?;
    Ok(trace)
}

/// What to run next on a trace, for the end of a report.
pub fn timeline_advice(paths: &[PathBuf]) -> (&'static str, String) {
    let paths: Vec<_> = paths.iter().map(|path| folder::quoted(path)).collect();
    ("For a timeline", format!("spanwise export {} --format perfetto", paths.join(" ")))
}
