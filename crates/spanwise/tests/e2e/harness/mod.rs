//! Builds programs, runs Spanwise on them in a folder of their own, and reads the results.

mod chance;
mod recording;
mod synthetic;

pub use chance::{Chance, seeds};
pub use recording::{Recording, Span};
pub use synthetic::Synthetic;

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Output, Stdio};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::{Duration, Instant};

pub const SPANWISE: &str = env!("CARGO_BIN_EXE_spanwise");

/// A file of the repository.
pub fn source(path: &str) -> String {
    format!("{}/../../{path}", env!("CARGO_MANIFEST_DIR"))
}

pub fn program(name: &str) -> String {
    source(&format!("tests/programs/{name}"))
}

/// Something that `tests/install` provides.
pub fn installed(path: &str) -> String {
    let cache = std::env::var("XDG_CACHE_HOME")
        .unwrap_or(format!("{}/.cache", std::env::var("HOME").unwrap()));
    let path = format!("{cache}/spanwise-tests/{path}");
    assert!(Path::new(&path).exists(), "{path} is missing: run tests/install");
    path
}

pub fn roctx() -> String {
    installed("roctx/lib/libroctx64.so.4")
}

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

pub fn numbers(text: &str) -> Vec<u64> {
    text.split_whitespace().map(|word| word.parse().unwrap()).collect()
}

/// The standard output of a command that must succeed.
#[track_caller]
pub fn succeed(command: &mut Command) -> String {
    let Output { status, stdout, stderr } = command.output().unwrap();
    assert!(status.success(), "{command:?}: {status}\n{}{}", text(&stdout), text(&stderr));
    text(&stdout)
}

#[track_caller]
pub fn wait_until(mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(60), "it never happened");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// One test's folder.
pub struct Scratch {
    folder: tempfile::TempDir,
    names: AtomicU32,
}

impl Scratch {
    pub fn new() -> Self {
        Self { folder: tempfile::tempdir().unwrap(), names: AtomicU32::new(0) }
    }

    pub fn path(&self, name: &str) -> String {
        self.folder.path().join(name).display().to_string()
    }

    fn new_path(&self, stem: &str) -> String {
        self.path(&format!("{stem}{}", self.names.fetch_add(1, Relaxed)))
    }

    pub fn compile(&self, source: &str, output: &str, flags: &[&str]) -> String {
        let output = self.path(output);
        std::fs::create_dir_all(Path::new(&output).parent().unwrap()).unwrap();
        let compiler = if source.ends_with(".cpp") { "g++" } else { "gcc" };
        succeed(
            Command::new(compiler).args(["-O2", "-pthread", source, "-o", &output]).args(flags),
        );
        output
    }

    /// A program of `tests/programs`, with both marker APIs to hand.
    pub fn build_with(&self, name: &str, flags: &[&str]) -> String {
        let includes = ["roctx/include", "cuda/nvidia/cu13/include"]
            .map(|folder| format!("-I{}", installed(folder)));
        let rpath = format!("-Wl,--as-needed,-rpath,{}", installed("roctx/lib"));
        let all = [&*includes[0], &includes[1], &rpath, &roctx()].map(str::to_owned);
        let all: Vec<_> = all.iter().map(String::as_str).chain(flags.iter().copied()).collect();
        self.compile(&program(name), &self.new_path(name.split('.').next().unwrap()), &all)
    }

    pub fn build(&self, name: &str) -> String {
        self.build_with(name, &[])
    }

    /// Runs in this folder.
    pub fn command(&self, words: &[&str]) -> Command {
        let mut command = Command::new(words[0]);
        command.args(&words[1..]).current_dir(self.folder.path()).stdin(Stdio::null());
        // The rig reads it, and only some tests mean it to.
        command.env_remove("SDK_LIBS");
        command
    }

    pub fn spanwise(&self, arguments: &[&str]) -> Command {
        self.command(&[&[SPANWISE], arguments].concat())
    }

    /// `launcher` runs Spanwise, and `arguments` are its options and the command.
    pub fn recorder(&self, launcher: &[&str], arguments: &[&str]) -> (Command, PathBuf) {
        let trace = self.new_path("trace");
        (
            self.command(&[launcher, &[SPANWISE, "record", "-o", &trace], arguments].concat()),
            trace.into(),
        )
    }

    pub fn try_record(&self, launcher: &[&str], arguments: &[&str]) -> Recording {
        let (mut command, trace) = self.recorder(launcher, arguments);
        Recording::new(trace, command.output().unwrap())
    }

    /// Of a command that must succeed.
    #[track_caller]
    pub fn record_under(&self, launcher: &[&str], arguments: &[&str]) -> Recording {
        let recording = self.try_record(launcher, arguments);
        assert!(
            recording.status.success(),
            "{}\n{}{}",
            recording.status,
            recording.stdout,
            recording.stderr
        );
        recording
    }

    #[track_caller]
    pub fn record(&self, arguments: &[&str]) -> Recording {
        self.record_under(&[], arguments)
    }

    /// Starts a recording in a process group of its own.
    pub fn start(&self, launcher: &[&str], arguments: &[&str]) -> Running {
        let (mut command, trace) = self.recorder(launcher, arguments);
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let mut recorder = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        Running { lines: BufReader::new(recorder.stdout.take().unwrap()), recorder, trace }
    }
}

/// A recording that is under way, with pipes to its command.
pub struct Running {
    recorder: Child,
    lines: BufReader<ChildStdout>,
    pub trace: PathBuf,
}

impl Running {
    pub fn read_line(&mut self) -> String {
        let mut line = String::new();
        self.lines.read_line(&mut line).unwrap();
        line.trim_end().to_owned()
    }

    /// Has `obedient.c` make this many ranges.
    #[track_caller]
    pub fn make_ranges(&mut self, count: u64) {
        self.order(&[&count.to_string()]);
    }

    /// Gives the command each line, and waits for its "ok".
    #[track_caller]
    pub fn order(&mut self, lines: &[&str]) {
        for line in lines {
            writeln!(self.recorder.stdin.as_mut().unwrap(), "{line}").unwrap();
            assert_eq!(self.read_line(), "ok", "after {line}");
        }
    }

    /// The recorder's status afterwards.
    #[track_caller]
    pub fn ctl(&self, order: &str) -> serde_json::Value {
        let mut ctl = Command::new(SPANWISE);
        let rows = succeed(ctl.args(["ctl", "--json"]).arg(&self.trace).arg(order));
        serde_json::from_str::<serde_json::Value>(&rows).unwrap()[0].take()
    }

    /// What is in the trace by now.
    pub fn so_far(&self) -> Recording {
        let output = Output { status: Default::default(), stdout: Vec::new(), stderr: Vec::new() };
        Recording::new(self.trace.clone(), output)
    }

    pub fn signal_recorder(&self, signal: i32) {
        // SAFETY: it takes no pointers, and the process is our own child.
        assert_eq!(unsafe { libc::kill(self.recorder.id() as i32, signal) }, 0);
    }

    pub fn signal_group(&self, signal: i32) {
        // SAFETY: it takes no pointers, and the group is our own child's.
        assert_eq!(unsafe { libc::killpg(self.recorder.id() as i32, signal) }, 0);
    }

    /// Ends the command's input, and waits.
    pub fn finish(mut self) -> Recording {
        let mut output = self.recorder.wait_with_output().unwrap();
        std::io::Read::read_to_end(&mut self.lines, &mut output.stdout).unwrap();
        Recording::new(self.trace, output)
    }
}
