//! Kokkos, through its tools interface.
//!
//! Kokkos loads the first library in a list ([`environment`]) and calls its [`hooks`]. The agent
//! puts itself first, and passes each call on to the user's own tool ([`chain`]).
//!
//! Events are ranges, named by the program's labels, so `--kernel-rename` gives those to GPU kernels.

mod chain;
mod environment;
mod events;
mod hooks;

pub use environment::{start, watch};

use crate::choices;
use spanwise_wire::selection::Domain;

fn is_chosen() -> bool {
    choices::get().is_some_and(|choices| choices.domains.has(Domain::Kokkos))
}
