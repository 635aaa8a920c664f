//! Takes the runtime's one place for a tool, and finds the tool that would have had it.

use super::sharing::{self, Tool};
use super::{has_ompt, operation};
use crate::loader::{self, Object, Original};
use crate::{guest, thread};
use std::ffi::{CStr, CString, OsStr, c_char};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

type Start = unsafe extern "C" fn(u32, *const c_char) -> *mut Tool;

const START: &CStr = c"ompt_start_tool";

/// A tool that comes before the agent in the search order, such as one in the program itself.
static OUTRANKED: Original = Original::new(START);

/// Exporting the function is not enough: the program and earlier preloads come first, and under
/// `RTLD_DEEPBIND` so does the runtime's own default.
pub fn claim(runtime: &Object) {
    if !operation::any_is_chosen() {
        return;
    }
    let ours = [(START, ompt_start_tool as *const ())];
    let first = Object::find(|object| object.symbol(START).is_some());
    // A tool that is linked with a runtime of its own calls it directly, and so cannot be displaced.
    let is_displaced = first.filter(is_tool).is_none_or(|tool| {
        OUTRANKED.find_in(&tool);
        loader::redirect(&tool, &ours)
    });
    if !(is_displaced && loader::divert(runtime, &ours)) {
        thread::report_problem("OpenMP may not be recorded: another OMPT tool comes first.");
    }
}

fn is_tool(object: &Object) -> bool {
    let ours = ompt_start_tool as *const () as usize;
    object.address_of(START).is_some_and(|start| start != ours) && !has_ompt(object)
}

/// # Safety
/// The runtime calls it, and `runtime` is a string that describes it.
#[unsafe(no_mangle)]
unsafe extern "C" fn ompt_start_tool(version: u32, runtime: *const c_char) -> *mut Tool {
    /// A tool may itself look for the next one, and find the agent again.
    static ASKING: AtomicU32 = AtomicU32::new(0);
    if ASKING.swap(thread::id(), Relaxed) == thread::id() {
        return null_mut();
    }
    // SAFETY: the address is that of a tool's function of this name.
    let ask = |start: usize| unsafe {
        let tool = std::mem::transmute::<usize, Start>(start)(version, runtime);
        (!tool.is_null()).then_some(tool)
    };
    let tool = guest::unnoticed(|| {
        let other = loaded_tool().and_then(ask);
        if !operation::any_is_chosen() {
            // Given nothing, the runtime goes on to `OMP_TOOL_LIBRARIES` itself.
            return other;
        }
        let other = other.or_else(|| listed_tools(runtime as usize).find_map(ask));
        if other.is_none()
            && Object::find(|object| object.symbol(c"__tsan_init").is_some()).is_some()
        {
            thread::report_problem(
                "OpenMP is not recorded under ThreadSanitizer, whose tool Archer needs its place. \
                 Name libarcher.so in OMP_TOOL_LIBRARIES to have both.",
            );
            return None;
        }
        Some(sharing::tool(other.unwrap_or(null_mut())))
    });
    ASKING.store(0, Relaxed);
    tool.flatten().unwrap_or(null_mut())
}

fn loaded_tool() -> Option<usize> {
    if OUTRANKED.is_loaded() {
        return Some(OUTRANKED.address());
    }
    let tool = Object::all().into_iter().find(|object| is_tool(object) && !is_idle_sdk(object))?;
    tool.address_of(START)
}

/// The agent loads rocprofiler-sdk for its own use. With no other client, the SDK would only spend
/// time on every event.
fn is_idle_sdk(library: &Object) -> bool {
    let is_other_client = |object: &Object| {
        object.symbol(c"rocprofiler_configure").is_some()
            && !object.contains(is_idle_sdk as *const () as usize)
    };
    library.symbol(c"rocprofiler_ompt_start_tool").is_some()
        && std::env::var_os("ROCP_TOOL_LIBRARIES").is_none()
        && Object::find(is_other_client).is_none()
}

/// Opens the libraries in `OMP_TOOL_LIBRARIES` one at a time. `inside` is an address in the runtime,
/// whose own search would have included its folder.
fn listed_tools(inside: usize) -> impl Iterator<Item = usize> {
    let list = std::env::var_os("OMP_TOOL_LIBRARIES").unwrap_or_default();
    let runtime = Object::containing(inside).map(|runtime| runtime.path().to_bytes());
    let folder = runtime.and_then(|path| Path::new(OsStr::from_bytes(path)).parent());
    let names: Vec<_> = std::env::split_paths(&list).collect();
    names.into_iter().filter(|name| name != Path::new("")).filter_map(move |name| {
        let start = open(&name).or_else(|| open(&folder?.join(&name)));
        if start.is_none() {
            thread::report_problem(&format!(
                "OMP_TOOL_LIBRARIES names {}, which could not be loaded as an OMPT tool.",
                name.display()
            ));
        }
        start
    })
}

fn open(path: &Path) -> Option<usize> {
    let path = CString::new(path.as_os_str().as_bytes()).ok()?;
    // SAFETY: the names are strings, and the library is one that the runtime was about to load.
    unsafe {
        let library = libc::dlopen(path.as_ptr(), libc::RTLD_LAZY);
        let start = if library.is_null() { library } else { libc::dlsym(library, START.as_ptr()) };
        libc::dlerror();
        (!start.is_null()).then_some(start as usize)
    }
}
