//! `spanwise list`.

use super::{COMMANDS, Command};
use crate::selection;
use clap::{Arg, ArgMatches};
use spanwise_wire::selection::Domain;
use std::io::{self, Write};

pub const COMMAND: Command = Command {
    name: "list",
    about: "Print a reference list",
    settings: &[],
    operand: || {
        Arg::new("what").value_name("WHAT").required(true).value_parser([
            "settings",
            "sources",
            "domains",
            "operations",
        ])
    },
    run,
    failure: 1,
};

fn run(matches: &ArgMatches) -> anyhow::Result<()> {
    let out = &mut io::stdout().lock();
    Ok(match matches.get_one::<String>("what").map(String::as_str) {
        Some("settings") => settings(out),
        Some("operations") => operations(out),
        _ => domains(out),
    }?)
}

fn domains(out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "{:<14} {:<8} Records", "Domain", "Default")?;
    Domain::ALL.iter().try_for_each(|domain| {
        writeln!(
            out,
            "{:<14} {:<8} {}",
            domain.name(),
            if domain.is_default() { "on" } else { "off" },
            domain.about()
        )
    })
}

fn operations(out: &mut impl Write) -> io::Result<()> {
    Domain::ALL.iter().try_for_each(|&domain| {
        selection::operations(domain)
            .try_for_each(|name| writeln!(out, "{:<14} {name}", domain.name()))
    })
}

/// Prints docs/settings.md.
fn settings(out: &mut impl Write) -> io::Result<()> {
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
