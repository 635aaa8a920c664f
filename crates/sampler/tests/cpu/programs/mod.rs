//! Builds the programs. Their text is embedded, as a test that drops its privileges may be unable
//! to reach the source tree.

use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

macro_rules! sources {
    ($($name:literal)*) => { &[$(($name, include_str!($name))),*] };
}

const SOURCES: &[(&str, &str)] = sources!(
    "burn.h" "clock.c" "copies_stack.c" "deep.c" "denied.c" "family.c" "jit.c" "loads.c" "plugin.c"
    "split.c" "waits.c" "busy.jl" "busy.py" "calls.py" "waits.py"
);

pub struct Programs(TempDir);

impl Programs {
    pub fn new() -> Self {
        let programs = Self(TempDir::new().unwrap());
        for (name, text) in SOURCES {
            std::fs::write(programs.path(name), text).unwrap();
        }
        programs
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// `arguments` are sources and flags.
    pub fn build_as(&self, output: &str, arguments: &str) -> Command {
        let mut gcc = Command::new("gcc");
        gcc.args("-O2 -g -fomit-frame-pointer -fno-optimize-sibling-calls -pthread -o".split(' '));
        gcc.arg(output).args(arguments.split(' ')).current_dir(&self.0);
        assert!(gcc.status().unwrap().success());
        Command::new(self.path(output))
    }

    pub fn build(&self, arguments: &str) -> Command {
        self.build_as("program", arguments)
    }
}

/// Runs a shell script.
pub fn on_one_cpu(script: &str) -> Command {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let allowed = status.lines().find(|line| line.starts_with("Cpus_allowed_list")).unwrap();
    let mut command = Command::new("taskset");
    command.args(["-c", allowed.rsplit(['\t', ',', '-']).next().unwrap(), "sh", "-c", script]);
    command
}
