//! MPI.

use crate::loader::Object;

pub fn watch(_: &Object) {}
