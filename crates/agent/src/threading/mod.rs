//! OpenMP, Kokkos and pthreads.

use crate::loader::Object;

pub fn watch(_: &Object) {}
