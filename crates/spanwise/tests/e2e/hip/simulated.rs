//! The simulated rocprofiler-sdk of tests/rocprofiler, whose README describes its scripts.

use super::rig::Rig;
use crate::harness::*;

pub struct Simulated {
    pub rig: Rig,
    program: String,
}

impl Simulated {
    pub fn new() -> Self {
        let rig = Rig::new();
        let file = |name| source(&format!("tests/rocprofiler/{name}"));
        let rccl =
            rig.scratch.compile(&file("communicator.c"), "librccl.so", &["-shared", "-fPIC"]);
        let flags = ["-O0", "-rdynamic", "-Wl,--no-as-needed", &rccl];
        Self { program: rig.scratch.compile(&file("simulated.c"), "simulated", &flags), rig }
    }

    /// The rig gives the agent its KFD topology.
    #[track_caller]
    pub fn play(&self, options: &[&str], script: &str) -> Recording {
        let path = self.rig.scratch.path("script");
        std::fs::write(&path, script).unwrap();
        self.rig.record_with(&[], &[options, &[&self.program, &path]].concat())
    }
}
