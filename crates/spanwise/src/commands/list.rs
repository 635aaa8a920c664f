//! `spanwise list`.

use super::{COMMANDS, Command};
use clap::{Arg, ArgMatches};
use std::io::{self, Write};

pub const COMMAND: Command = Command {
    name: "list",
    about: "Print a reference list",
    settings: &[],
    operand: || Arg::new("what").value_name("WHAT").required(true).value_parser(["settings"]),
    run,
    failure: 1,
};

/// Prints docs/settings.md.
fn run(_: &ArgMatches) -> anyhow::Result<()> {
    let mut out = io::stdout().lock();
    writeln!(
        out,
        "# Settings\n\nThis page is the output of `spanwise list settings`. A flag outranks its variable."
    )?;
    writeln!(out, "A switch's variable takes 1, true, on or yes, and their opposites.")?;
    for command in COMMANDS.iter().filter(|command| !command.settings.is_empty()) {
        writeln!(out, "\n## spanwise {}\n\n{}.\n", command.name, command.about)?;
        writeln!(out, "| Flag | Variable | Default | Meaning |\n|---|---|---|---|")?;
        command.settings.iter().try_for_each(|setting| writeln!(out, "{}", setting.table_row()))?;
    }
    Ok(())
}
