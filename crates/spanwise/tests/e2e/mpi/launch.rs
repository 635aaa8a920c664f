//! Builds the programs of `tests/mpi` for each MPI, and launches them.

use crate::harness::*;
use spanwise_trace::{Entry, Error, Event, Kind, LinkKind, Value};
use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mpi {
    Open,
    Mpich,
}

pub const BOTH: [Mpi; 2] = [Mpi::Open, Mpi::Mpich];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Place {
    Inside,
    Outside,
}

pub struct Job {
    pub mpi: Mpi,
    pub scratch: Scratch,
    /// Waiting ranks spin, so two jobs at once would both crawl.
    _turn: MutexGuard<'static, ()>,
}

impl Job {
    pub fn new(mpi: Mpi) -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        println!("with {mpi:?}");
        Self { mpi, scratch: Scratch::new(), _turn }
    }

    pub fn build(&self, name: &str, flags: &[&str]) -> String {
        let (compiler, wrapper, binding) = match name.rsplit('.').next().unwrap() {
            "F90" => ("gfortran", "mpifort.openmpi", Some("-lmpifort")),
            "cpp" => ("g++", "mpicxx.openmpi", None),
            _ => ("gcc", "mpicc.openmpi", None),
        };
        let output = self.scratch.path(&name.replace('.', "-"));
        let compiler = if self.mpi == Mpi::Open { wrapper } else { compiler };
        let mut command =
            self.scratch.command(&[compiler, &source(&format!("tests/mpi/{name}")), "-o", &output]);
        if self.mpi == Mpi::Mpich {
            // Its own wrappers want conda's compilers.
            let [include, lib] = ["mpich/include", "mpich/lib"].map(installed);
            command.args([format!("-I{include}"), format!("-L{lib}"), format!("-Wl,-rpath,{lib}")]);
            command.args(binding).arg("-lmpi");
        }
        succeed(command.args(flags));
        output
    }

    /// Up to the number of ranks. Everything stays on this host, in shared memory.
    pub fn launcher(&self) -> Vec<String> {
        let (program, options) = match self.mpi {
            Mpi::Open => (
                "mpirun.openmpi".into(),
                "--allow-run-as-root --oversubscribe --bind-to none --mca mpi_yield_when_idle 1 \
                 --mca pml ob1 --mca btl self,vader --mca btl_vader_single_copy_mechanism none \
                 --mca plm isolated -n",
            ),
            Mpi::Mpich => {
                (installed("mpich/bin/mpiexec"), "-launcher fork -genv UCX_TLS self,sm -n")
            }
        };
        [program].into_iter().chain(options.split_whitespace().map(String::from)).collect()
    }

    /// `before` goes in front of everything.
    pub fn try_record(
        &self,
        before: &[&str],
        place: Place,
        ranks: u32,
        options: &[&str],
        program: &[&str],
    ) -> Recording {
        let launcher = [self.launcher(), vec![ranks.to_string()]].concat();
        let launcher: Vec<_> = launcher.iter().map(String::as_str).collect();
        let (outer, inner) = if place == Place::Inside {
            (&launcher[..], &[][..])
        } else {
            (&[][..], &launcher[..])
        };
        let arguments = [options, &["--"], inner, program].concat();
        self.scratch.try_record(&[before, outer].concat(), &arguments)
    }

    #[track_caller]
    pub fn record(
        &self,
        place: Place,
        ranks: u32,
        options: &[&str],
        program: &[&str],
    ) -> Recording {
        let recording = self.try_record(&[], place, ranks, options, program);
        assert!(recording.status.success(), "{}{}", recording.stdout, recording.stderr);
        recording
    }
}

/// An event of a rank.
#[derive(Clone, Debug)]
pub struct Act {
    pub rank: u32,
    /// Empty for a sample, which could be taken for a call of its function.
    pub name: String,
    pub event: Event,
    pub args: BTreeMap<String, String>,
    /// The index of the other end of its message, if that came first.
    pub other_end: Option<usize>,
}

impl Act {
    /// The values of those that it has, with spaces between.
    pub fn show(&self, keys: &str) -> String {
        keys.split(' ').filter_map(|key| self.args.get(key).cloned()).collect::<Vec<_>>().join(" ")
    }
}

/// In order of their start.
pub fn acts(recording: &Recording) -> Vec<Act> {
    let (trace, mut acts) = (recording.open(), Vec::new());
    let collect = |entry: Entry| {
        let catalog = &trace.files[entry.file].catalog;
        let process = catalog.processes.get(&catalog.process_of(entry.track));
        let value = |value| match value {
            Value::Unsigned(number) | Value::Address(number) => number.to_string(),
            Value::Signed(number) => number.to_string(),
            Value::Text(name) => catalog.text(name),
            other => format!("{other:?}"),
        };
        let is_message = |kind| matches!(kind, LinkKind::Message | LinkKind::EarlyMessage);
        let link = entry.links.iter().find(|link| is_message(link.kind));
        let is_observed = matches!(entry.event.kind, Kind::Sample | Kind::Blocked);
        acts.push(Act {
            rank: process.and_then(|process| process.rank).unwrap_or(u32::MAX),
            name: if is_observed { String::new() } else { catalog.text(entry.event.name) },
            event: entry.event,
            args: entry.args.iter().map(|arg| (catalog.text(arg.key), value(arg.value))).collect(),
            other_end: link.and_then(|link| link.from.number).map(|number| number as usize),
        });
        Ok::<_, Error>(())
    };
    trace.for_each(collect).unwrap();
    acts
}

pub fn named<'a>(acts: &'a [Act], rank: u32, name: &str) -> Vec<&'a Act> {
    acts.iter().filter(|act| act.rank == rank && act.name == name).collect()
}

/// The bytes of each message that has an arrow, whose ends must agree. Sorted.
#[track_caller]
pub fn arrows(acts: &[Act]) -> Vec<u64> {
    let check = |end: &Act| {
        let start = &acts[end.other_end?];
        assert_eq!((&*start.name, &*end.name), ("message sent", "message received"));
        assert_eq!(start.show("communicator tag bytes"), end.show("communicator tag bytes"));
        assert_eq!(
            [start.show("peer"), end.show("peer")],
            [end.rank, start.rank].map(|r| r.to_string())
        );
        end.args["bytes"].parse().ok()
    };
    let mut bytes: Vec<_> = acts.iter().filter_map(check).collect();
    bytes.sort();
    bytes
}
