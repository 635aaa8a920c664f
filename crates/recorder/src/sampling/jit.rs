//! The folder in which JITs list the code that they compile.

use spanwise_sampler::cpu::jit_variables;
use std::ffi::OsString;
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};

/// A JIT makes the folder when it needs it. It is removed when this is dropped.
pub struct JitFolder(PathBuf);

impl JitFolder {
    pub fn under(private_folder: &Path) -> Self {
        let unique = RandomState::new().hash_one(std::process::id());
        Self(private_folder.join(format!("jit-{unique:016x}")))
    }

    /// None, if the user has made a choice about any of them.
    pub fn variables(&self) -> Vec<(&'static str, OsString)> {
        let variables = jit_variables(&self.0);
        let is_chosen = variables.iter().any(|(name, _)| std::env::var_os(name).is_some());
        if is_chosen { Vec::new() } else { variables.into() }
    }
}

impl Drop for JitFolder {
    fn drop(&mut self) {
        _ = std::fs::remove_dir_all(&self.0);
    }
}
