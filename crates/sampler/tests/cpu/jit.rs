//! Code that is compiled as the program runs.

use std::io::Write;
use std::process::Command;

use spanwise_sampler::cpu::jit_variables;

use crate::environment::installed;
use crate::programs::Programs;
use crate::recording::{FAST, Session};

fn sample_until(session: &mut Session, is_wanted: impl Fn(&[String]) -> bool) {
    session.poll_until(|Session { recording, .. }| {
        let stacks: Vec<_> = recording.samples.drain(..).map(|sample| sample.stack).collect();
        stacks.iter().any(|stack| !stack.cut && is_wanted(&recording.names(stack)))
    });
}

#[cfg(target_arch = "x86_64")]
#[test]
fn a_perf_map_names_code_and_renames_it() {
    let programs = Programs::new();
    let mut session = Session::start(&mut programs.build("jit.c -w"), FAST);
    for name in ["compiled code 1", "compiled code 2"] {
        sample_until(&mut session, |names| {
            names.starts_with(&["callback", name, "main"].map(String::from))
        });
        session.program.0.stdin.as_mut().unwrap().write_all(b"x").unwrap();
    }
    session.finish();
}

#[test]
fn julia_names_its_functions_and_their_stacks_are_whole() {
    let programs = Programs::new();
    let mut julia = Command::new(installed("julia/bin/julia"));
    julia.arg("--startup-file=no").arg(programs.path("busy.jl"));
    let mut session = Session::start(julia.envs(jit_variables(&programs.path(""))), FAST);
    sample_until(&mut session, |names| {
        names[0].starts_with("julia_inner") && names.iter().any(|it| it.starts_with("julia_outer"))
    });
}
