//! Keeps the agent from killing a program whose ROCm lacks rocprofiler-sdk.
//!
//! When a runtime registers, rocprofiler-register looks for `rocprofiler_configure`. If it finds
//! one and then cannot load the SDK, it aborts. So the agent hides its own until it has loaded the
//! SDK itself, from the places where rocprofiler-register would look.

use crate::loader::{self, Object, Original};
use crate::{choices, guest};
use spanwise_wire::control::option;
use std::ffi::{CStr, CString, OsStr, c_int};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

const CONFIGURE: &CStr = c"rocprofiler_configure";
const ENTRY: &CStr = c"rocprofiler_set_api_table";
const FILES: [&str; 3] =
    ["librocprofiler-sdk.so", "librocprofiler-sdk.so.1", "librocprofiler-sdk.so.0"];

static REGISTER: Original = Original::new(c"rocprofiler_register_library_api_table");
static FORCE: Original = Original::new(c"rocprofiler_force_configure");

type Register = unsafe extern "C" fn(usize, usize, u32, usize, u64, usize) -> c_int;

pub fn watch(library: &Object) {
    if library.symbol(FORCE.name).is_some() && FORCE.is_new_in(library) && is_wanted() {
        Original::replace(library, &[(&FORCE, force_configure as *const ())]);
    }
    if library.symbol(REGISTER.name).is_none() {
        return;
    }
    let Some(agent) = loader::agent() else { return };
    loader::set_symbol(&agent, CONFIGURE, 0);
    // Without the weak reference it asks `dlsym`, which finds any other tool.
    loader::rebind(library, &[(configure_address(), 0)]);
    if REGISTER.is_new_in(library) && is_wanted() {
        Original::replace(library, &[(&REGISTER, register as *const ())]);
    }
}

fn is_wanted() -> bool {
    choices::get().is_some_and(|choices| !choices.has(option::HIP_HOOK))
}

fn configure_address() -> usize {
    super::rocprofiler_configure as *const () as usize
}

/// # Safety
/// The arguments are those of the function that it stands in for.
unsafe extern "C" fn register(
    name: usize,
    import: usize,
    version: u32,
    tables: usize,
    count: u64,
    id: usize,
) -> c_int {
    guest::unnoticed(|| load_sdk().then(reveal));
    // SAFETY: the caller's promise.
    unsafe {
        REGISTER
            .get::<Register>()
            .map_or(0, |original| original(name, import, version, tables, count, id))
    }
}

/// Another tool is starting the SDK before any runtime has, so this is the only search for tools.
extern "C" fn force_configure(configure: usize) -> c_int {
    guest::unnoticed(|| load_sdk().then(reveal));
    // SAFETY: this is the function's signature.
    unsafe { FORCE.get::<extern "C" fn(usize) -> c_int>() }.map_or(1, |force| force(configure))
}

/// Version 0.4 takes one tool from its weak reference and one from `dlsym`, and may look no further.
/// The agent would be both, so the reference goes to the tool that it would have had without it.
fn reveal() -> Option<bool> {
    // SAFETY: the name is a string. The second call only clears the message of a failure.
    let other = unsafe {
        let other = libc::dlsym(libc::RTLD_DEFAULT, CONFIGURE.as_ptr());
        libc::dlerror();
        other as usize
    };
    if other != 0 && other != configure_address() {
        let sdk = Object::find(|object| object.symbol(ENTRY).is_some())?;
        loader::rebind(&sdk, &[(configure_address(), other)]);
    }
    let agent = loader::agent()?;
    Some(loader::set_symbol(&agent, CONFIGURE, configure_address().wrapping_sub(agent.base)))
}

/// Returns whether the SDK is now in the global scope, which is the first place that is searched.
fn load_sdk() -> bool {
    let path_of = |object: Object| PathBuf::from(OsStr::from_bytes(object.path().to_bytes()));
    let loaded = Object::find(|object| object.symbol(ENTRY).is_some()).map(path_of);
    let chosen = std::env::var_os("ROCPROFILER_REGISTER_LIBRARY").map(PathBuf::from);
    let register = Object::containing(REGISTER.address()).map(path_of);
    let folders = register.as_deref().and_then(Path::parent).into_iter().chain([Path::new("")]);
    let mut candidates = loaded
        .into_iter()
        .chain(chosen)
        .chain(folders.flat_map(|folder| FILES.map(|file| folder.join(file))));
    let found = candidates.any(|path| {
        // SAFETY: the names are strings, and the library is one that the program was about to load.
        CString::new(path.as_os_str().as_bytes()).is_ok_and(|path| unsafe {
            !libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_GLOBAL).is_null()
                && !libc::dlsym(libc::RTLD_DEFAULT, ENTRY.as_ptr()).is_null()
        })
    });
    // SAFETY: it only clears the message of the attempts that failed.
    unsafe { libc::dlerror() };
    found
}
