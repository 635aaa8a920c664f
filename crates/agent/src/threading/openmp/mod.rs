//! OpenMP, through its tools interface, OMPT.
//!
//! A runtime has room for one tool. The agent takes that place ([`slot`]) and passes every event on
//! to the tool that would have had it ([`sharing`]). So that the two never collide, the agent leaves
//! alone the word that OMPT gives a tool in each task and region: it knows a task by that word's
//! address, and keeps the rest for each thread ([`nesting`]).

mod devices;
mod host;
mod libgomp;
mod locks;
mod nesting;
mod operation;
mod sharing;
mod slot;
mod tasks;
mod teams;

pub use nesting::Nesting;

use crate::argument::Value;
use crate::loader::Object;
use crate::names::Name;

/// `ompt_scope_endpoint_t`. Both bits are set for a scope that ends as it begins.
const BEGIN: u32 = 1;
const END: u32 = 2;

pub fn watch(library: &Object) {
    if has_ompt(library) {
        slot::claim(library);
    } else if library.symbol(c"GOMP_parallel").is_some() {
        libgomp::watch(library);
    }
}

/// Whether it is LLVM's runtime or one of its kin, such as AMD's and Intel's.
fn has_ompt(library: &Object) -> bool {
    library.symbol(c"__kmpc_fork_call").is_some()
}

fn text(words: &'static str) -> Value<'static> {
    Value::Text(Name::new(words.as_bytes()))
}

/// The name of a member of one of OMPT's enumerations, which count from one.
fn member(names: &[&'static str], number: u32) -> Value<'static> {
    let name = names.get((number as usize).wrapping_sub(1));
    name.map_or(Value::Unsigned(number.into()), |name| text(name))
}
