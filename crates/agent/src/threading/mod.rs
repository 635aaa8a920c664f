//! OpenMP, Kokkos and pthreads.

mod kokkos;
mod locks;
mod openmp;

pub use openmp::Nesting;

use crate::calls::{Layout, Plan};
use crate::choices::Choices;
use crate::loader::{Object, Original};
use spanwise_wire::selection::Domain;

/// Runs in the agent's constructor.
pub fn start() {
    kokkos::start();
    locks::start();
}

pub fn watch(library: &Object) {
    openmp::watch(library);
    kokkos::watch(library);
    locks::watch(library);
}

/// Unlike a GPU runtime's, these domains have no operations that are too trivial for the default.
fn plan(domain: Domain, name: &'static [u8], choices: &Choices) -> Plan {
    let plan = Plan::new(domain, name, Layout::Words, choices);
    let is_chosen = choices.domains.verdict(domain, name).unwrap_or(domain.is_default());
    Plan { is_recorded: is_chosen || plan.has_backtrace, ..plan }
}

/// Finds the definition that the program's own calls reach: libc's, or a sanitizer's in front of it.
///
/// An import would not do. In a program that is not position-independent it can be that program's
/// own stub, which leads back to the stand-in.
fn find_first(function: &Original) -> bool {
    let owner = Object::find(|object| object.symbol(function.name).is_some());
    owner.inspect(|owner| function.find_in(owner)).is_some()
}
