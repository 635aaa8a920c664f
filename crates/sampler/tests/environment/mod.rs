//! What a test needs around it: installed files, or a process of its own.

use std::path::{Path, PathBuf};
use std::process::Command;

const IN_CHILD: &str = "SPANWISE_TEST_IN_CHILD";

/// Something that `tests/install` provides.
pub fn installed(path: &str) -> PathBuf {
    let cache = std::env::var("XDG_CACHE_HOME")
        .unwrap_or(format!("{}/.cache", std::env::var("HOME").unwrap()));
    let path = Path::new(&cache).join("spanwise-tests").join(path);
    assert!(path.exists(), "{} is missing: run tests/install", path.display());
    path
}

/// Runs `test` in a new process, which `start` sets up given an empty folder and this program.
pub fn in_child(start: impl FnOnce(&Path, &Path) -> Command, test: impl FnOnce()) {
    if std::env::var_os(IN_CHILD).is_some() {
        return test();
    }
    let folder = tempfile::tempdir().unwrap();
    let mut command = start(folder.path(), &std::env::current_exe().unwrap());
    command.env(IN_CHILD, "1").args(["--exact", std::thread::current().name().unwrap()]);
    let output = command.output().unwrap();
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && said.contains(" 1 passed"), "{}\n{said}", output.status);
}
