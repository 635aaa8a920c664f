//! MPI, in Open MPI's binary interface and in MPICH's.
//!
//! The agent stands in front of the C functions under both their names, `MPI_` and `PMPI_`: the
//! Fortran bindings and other tools call one or the other. It asks the library only what a rank
//! knows by itself, and never sends anything, so the other ranks need not be profiled. What ties
//! one rank's events to another's is counted on both sides: [`communicators`] by the order of their
//! making, [`collectives`] and messages ([`matching`]) by the order that the standard promises.

mod abi;
mod call;
mod collectives;
mod communicators;
mod library;
mod matching;
mod messages;
mod requests;
mod stubs;
mod table;
mod visit;

use crate::loader::{Object, Original};
use crate::per_process::PerProcess;
use crate::{choices, thread};
use abi::Abi;
use library::Library;

static INIT: Original = Original::new(c"PMPI_Init");

/// Never locked during a call into the library, which may block, or call the program back.
static STATE: PerProcess<State> = PerProcess::new();

#[derive(Default)]
struct State {
    communicators: communicators::Known,
    matcher: matching::Matcher,
    requests: requests::Known,
}

pub fn watch(object: &Object) {
    // Fortran's libraries have a `PMPI_INIT`, but only refer to this one.
    if object.symbol(INIT.name).is_none() || object.contains(INIT.address()) {
        return;
    }
    let Some(choices) = choices::get().filter(|choices| library::is_wanted(choices)) else {
        return;
    };
    let problem = match (Abi::of(object), INIT.is_loaded()) {
        (Some(abi), false) => {
            INIT.find_in(object);
            if stubs::stand_in(object, Library::new(object, abi, choices)) {
                return;
            }
            "some memory is read-only"
        }
        (Some(_), true) => "it is a second MPI library",
        (None, false) => "its binary interface is neither Open MPI's nor MPICH's",
        // A layer over the library that is recorded.
        (None, true) => return,
    };
    let path = object.path().to_string_lossy();
    thread::report_problem(&format!("Calls to {path} may be missing: {problem}."));
}
