//! The agent's CUDA side without a GPU: NVIDIA's headers and libraries, and captures from an H100.

mod callbacks;
mod records;

use crate::harness::*;
use std::fs;

const RELEASES: [&str; 6] = ["12.0", "12.4", "12.9", "13.0", "13.2", "13.5"];

/// One release's wheel, and the simulated library that is built against its headers.
struct Cupti<'a> {
    scratch: &'a Scratch,
    wheel: String,
    real: String,
    driver: String,
}

impl<'a> Cupti<'a> {
    fn new(scratch: &'a Scratch, release: &str) -> Self {
        let wheel_of = |release: &str| {
            let folder = if release < "13" { "cuda_cupti" } else { "cu13" };
            installed(&format!("cupti-{release}/nvidia/{folder}"))
        };
        // With no driver, the libraries after 13.0 do not even name their calls.
        let real = format!("{}/lib/libcupti.so.{}", wheel_of(release.min("13.0")), &release[..2]);
        let wheel = wheel_of(release);
        Self {
            scratch,
            wheel,
            real,
            driver: scratch.compile(&source("tests/cupti/driver.c"), "driver", &[]),
        }
    }

    fn compile(&self, name: &str, output: &str, flags: &[&str]) -> String {
        let folders = [
            format!("{}/include", self.wheel),
            installed("cuda/nvidia/cu13/include"),
            source("tests/cupti"),
        ];
        let includes = folders.map(|folder| format!("-I{folder}"));
        let path = std::path::Path::new(&source("tests/cupti")).join(name);
        self.scratch.compile(
            path.to_str().unwrap(),
            output,
            &[&["-w", &includes[0], &includes[1], &includes[2]], flags].concat(),
        )
    }

    fn simulated(&self, path: &str) -> String {
        self.compile("simulated.c", path, &["-shared", "-fPIC"])
    }

    /// The capture that `layouts.c` makes with this release's newest structures.
    fn layouts(&self) -> String {
        let header =
            fs::read_to_string(format!("{}/include/cupti_activity.h", self.wheel)).unwrap();
        let newest = |family: &str| {
            let prefix = format!("}} CUpti_Activity{family}");
            let versions = header
                .lines()
                .filter_map(|line| line.strip_prefix(&prefix)?.trim_end().strip_suffix(';'));
            let version = versions
                .filter(|version| version.bytes().all(|byte| byte.is_ascii_digit()))
                .max_by_key(|version| version.parse().unwrap_or(1));
            format!("-D{family}=CUpti_Activity{family}{}", version.unwrap())
        };
        let types = [
            "Kernel",
            "Memcpy",
            "MemcpyPtoP",
            "Memset",
            "Device",
            "CudaEvent",
            "Synchronization",
            "Memory",
            "GraphTrace",
        ]
        .map(newest);
        let program = self.compile("layouts.c", "layouts", &types.each_ref().map(String::as_str));
        succeed(&mut self.scratch.command(&["sh", "-c", &format!("{program} >capture")]));
        self.scratch.path("capture")
    }

    fn captured(&self, name: &str) -> String {
        let packed = source(&format!("tests/cupti/captures/{name}.cupti.gz"));
        succeed(&mut self.scratch.command(&["sh", "-c", &format!("gunzip <{packed} >capture")]));
        self.scratch.path("capture")
    }

    fn replay_with(
        &self,
        capture: &str,
        variables: &[&str],
        options: &[&str],
        arguments: &[&str],
    ) -> Recording {
        let launcher = [
            "env",
            "CUPTI_TAKEN=1",
            &format!("CUPTI_REPLAY={capture}"),
            &format!("CUPTI_REAL={}", self.real),
        ];
        self.scratch.record_under(
            &[&launcher, variables].concat(),
            &[options, &[&self.driver], arguments].concat(),
        )
    }

    /// Records a program that makes the callbacks, beside the records of `layouts.c`.
    fn play(&self, name: &str, options: &[&str]) -> Recording {
        let program = self.compile(name, "player", &["-g", &self.simulated("libcupti.so")]);
        let launcher = [
            "env",
            &format!("CUPTI_REPLAY={}", self.layouts()),
            &format!("CUPTI_REAL={}", self.real),
        ];
        self.scratch.record_under(&launcher, &[options, &[&program]].concat())
    }

    /// On the system's clock, so that times are exact.
    fn replay(&self, capture: &str) -> Recording {
        self.replay_with(
            capture,
            &[],
            &["--system-clock", "--cupti", &self.simulated("simulated.so")],
            &["exit"],
        )
    }
}
