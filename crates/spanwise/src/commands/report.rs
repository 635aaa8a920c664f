//! `spanwise report`.

use super::{Command, reading};
use crate::settings::{FROM, JSON, TO, TOP};
use clap::ArgMatches;
use spanwise_analysis::{Report, TextOptions};
use std::io::{self, BufWriter, Write};

pub const COMMAND: Command = Command {
    name: "report",
    about: "Summarise a trace",
    settings: &[&JSON.about, &TOP.about, &FROM.about, &TO.about],
    operand: reading::traces_operand,
    run,
    failure: 1,
};

fn run(matches: &ArgMatches) -> anyhow::Result<()> {
    let (trace, paths) = reading::open(matches)?;
    let report = Report::of_trace(&trace)?;
    let mut out = BufWriter::new(io::stdout().lock());
    if JSON.get(matches) {
        report.write_json(&mut out)?;
    } else {
        report.write_text(
            &mut out,
            &TextOptions {
                top: TOP.get(matches) as usize,
                next: &[reading::timeline_advice(&paths)],
            },
        )?;
    }
    Ok(out.flush()?)
}
