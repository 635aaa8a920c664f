//! The compilers and runtimes that `tests/threading/install.sh` unpacks.

use super::program;
use crate::harness::{Scratch, installed, roctx, succeed};
use std::process::Command;

pub const OFFLOAD: &str = "-fopenmp-targets=x86_64-pc-linux-gnu";
pub const SHARED: [&str; 2] = ["-shared", "-fPIC"];

/// For `env`: where that version of LLVM has its libraries.
pub fn libraries(version: u32) -> String {
    let folder = installed(&format!("llvm-{version}/usr/lib"));
    format!("LD_LIBRARY_PATH={folder}/llvm-{version}/lib:{folder}/x86_64-linux-gnu")
}

/// Builds with Clang 19 and its libomp.
pub fn clang(scratch: &Scratch, name: &str, flags: &[&str]) -> String {
    let llvm = installed("llvm-19/usr/lib/llvm-19");
    let output = scratch.path(name.trim_end_matches(".c"));
    let rpath = format!("-Wl,--as-needed,-rpath,{llvm}/lib:{}", installed("roctx/lib"));
    succeed(
        Command::new("env")
            .args([&libraries(19), &format!("{llvm}/bin/clang"), "-O1", "-g", "-fopenmp"])
            .args([&program(name), "-o", &output, "-I", &installed("roctx/include")])
            .args([&format!("-L{llvm}/lib"), &rpath, &roctx()])
            .args(flags),
    );
    output
}

pub fn gcc(scratch: &Scratch, name: &str, flags: &[&str]) -> String {
    scratch.compile(&program(name), name.split('.').next().unwrap(), flags)
}
