//! Puts the agent at the head of Kokkos's list of tools.
//!
//! The list is in one of two variables. Kokkos knows only the older before version 3.7; since then
//! it warns of that one, and aborts if the two differ. Each process settles them for itself, because
//! a script between the recorder and the program may have set either.

use crate::loader::{self, Object};
use crate::thread;
use std::ffi::{CStr, CString, OsStr, c_char, c_int};
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

const NEWER: &CStr = c"KOKKOS_TOOLS_LIBS";
const OLDER: &CStr = c"KOKKOS_PROFILE_LIBRARY";

/// `Kokkos::initialize(int&, char**)`, and the overload that came with version 3.7.
const INITIALIZE: &CStr = c"_ZN6Kokkos10initializeERiPPc";
const NEWER_INITIALIZE: &CStr = c"_ZN6Kokkos10initializeERKNS_22InitializationSettingsE";

static IS_RUNNING: AtomicBool = AtomicBool::new(false);
static HAS_OLD_KOKKOS: AtomicBool = AtomicBool::new(false);

/// Kokkos is mostly linked statically, and so cannot be waited for.
pub fn start() {
    IS_RUNNING.store(true, Relaxed);
    if super::is_chosen() {
        settle();
    }
}

pub fn watch(library: &Object) {
    if library.symbol(INITIALIZE).is_some() && super::is_chosen() {
        HAS_OLD_KOKKOS.store(library.symbol(NEWER_INITIALIZE).is_none(), Relaxed);
        settle();
    } else if is_tool(library) && !super::chain::has_started() && super::is_chosen() {
        let path = library.path().to_string_lossy();
        thread::report_problem(&format!(
            "Kokkos is not recorded: the program chose the tool {path}. \
             Name that in KOKKOS_TOOLS_LIBS instead, to have both."
        ));
    }
}

/// Whether the library is a tool that was just opened. One that came with the program may never be
/// used as a tool at all.
fn is_tool(library: &Object) -> bool {
    IS_RUNNING.load(Relaxed)
        && !library.path().is_empty()
        && library.symbol(c"kokkosp_init_library").is_some()
}

/// The tool that follows the agent in the list.
pub fn next_tool() -> Option<CString> {
    let agent = loader::agent_path()?.to_bytes();
    let list = value(OLDER).or_else(|| value(NEWER))?;
    let tools = list.split(|&byte| byte == b';');
    CString::new(tools.skip_while(|&tool| tool != agent).nth(1)?).ok()
}

fn settle() -> Option<()> {
    let agent = loader::agent_path()?.to_bytes();
    let behind_agent = |list: Vec<u8>| [agent, b";", &list].concat();
    let (newer, older) = (theirs(NEWER).map(behind_agent), theirs(OLDER).map(behind_agent));
    let newer = newer.or_else(|| older.is_none().then(|| agent.to_vec()));
    // Setting it to nothing is how the user says that an old Kokkos is linked statically. Old
    // versions refuse to start if it differs from their option.
    let needs_older =
        (HAS_OLD_KOKKOS.load(Relaxed) || value(OLDER).is_some()) && !command_names_a_tool();
    set(OLDER, older.or_else(|| newer.clone().filter(|_| needs_older)));
    set(NEWER, newer)
}

/// What the variable lists besides the agent.
fn theirs(variable: &CStr) -> Option<Vec<u8>> {
    let agent = loader::agent_path()?.to_bytes();
    let list = value(variable)?;
    let tools = list.split(|&byte| byte == b';').filter(|tool| !tool.is_empty() && *tool != agent);
    Some(tools.collect::<Vec<_>>().join(&b';')).filter(|list| !list.is_empty())
}

fn value(variable: &CStr) -> Option<Vec<u8>> {
    std::env::var_os(OsStr::from_bytes(variable.to_bytes())).map(|value| value.into_encoded_bytes())
}

/// Goes past the program to libc: bash has functions of these names, which do not work before `main`.
fn set(variable: &CStr, new: Option<Vec<u8>>) -> Option<()> {
    type Change = unsafe extern "C" fn(*const c_char, *const c_char, c_int) -> c_int;
    if value(variable) == new {
        return Some(());
    }
    let function = if new.is_some() { c"setenv" } else { c"unsetenv" };
    let new = CString::new(new.unwrap_or_default()).ok()?;
    // SAFETY: all three are strings, and `unsetenv` ignores the arguments beyond its first.
    unsafe {
        let change: Option<Change> =
            std::mem::transmute(libc::dlsym(libc::RTLD_NEXT, function.as_ptr()));
        (change?(variable.as_ptr(), new.as_ptr(), 1) == 0).then_some(())
    }
}

fn command_names_a_tool() -> bool {
    let command = std::fs::read("/proc/self/cmdline").unwrap_or_default();
    command.split(|&byte| byte == 0).any(|word| word.starts_with(b"--kokkos-tools-lib"))
}
