//! Notices each library as it is loaded, however that happens.
//!
//! A library's `_init` calls `__gmon_start__` if anything defines it, after relocation and before
//! any constructor. The agent does. Wrapping `dlopen` instead would break `RUNPATH` and `$ORIGIN`,
//! and with them Julia; `LD_AUDIT` stops programs with much static TLS from starting.

mod object;
mod original;
mod redirect;
mod settled;

pub use object::Object;
pub use original::Original;
pub use redirect::{divert, rebind, redirect, set_symbol};
pub use settled::{between_forks, mind_forks, while_settled};

use crate::{arch, collectives, cuda, guest, markers, mpi, rocm, session, threading};

/// Each is shown every library at least once.
const WATCHERS: &[fn(&Object)] = &[
    crate::functions::watch,
    markers::roctx::watch,
    crate::sampling::watch,
    rocm::watch,
    cuda::watch,
    collectives::watch,
    mpi::watch,
    crate::transports::watch,
    threading::watch,
    markers::own::watch,
    crate::python::watch,
    crate::torch::watch,
];

/// `caller` is an address in the library that is being initialised.
pub extern "C" fn initialising(caller: usize) {
    // A library that does not need libc, such as ICU's data, may come before it. There is no
    // environment then, and a watcher that joined would find no recorder, and never ask again.
    // SAFETY: it only reads the pointer.
    if unsafe { crate::lifecycle::environ }.is_null() && crate::session::socket_name().is_none() {
        return;
    }
    guest::unnoticed(|| Object::containing(caller).inspect(show));
}

/// A program built with `-pg` defines `__gmon_start__` itself, and would hide libraries from us.
/// Its own `_init` calls that definition directly, so the rest can be given ours.
pub fn outrank_gprof() {
    let Some(program) = Object::find(|_| true) else { return };
    if program.symbol(c"__gmon_start__").is_some() && session::socket_name().is_some() {
        let ours = arch::__gmon_start__ as *const () as usize;
        set_symbol(&program, c"__gmon_start__", ours.wrapping_sub(program.base));
        Object::all().iter().for_each(show);
    }
}

pub fn agent() -> Option<Object> {
    Object::containing(initialising as *const () as usize)
}

/// The path that the agent was loaded from.
pub fn agent_path() -> Option<&'static std::ffi::CStr> {
    agent().map(|agent| agent.path())
}

fn show(library: &Object) {
    if !library.contains(initialising as *const () as usize) {
        WATCHERS.iter().for_each(|watch| watch(library));
    }
}
