//! Finds the CUPTI that belongs to the program.
//!
//! A machine may have a dozen. Loading the wrong one harms the program too: when it later asks for
//! its own by the same soname, it gets ours.

use super::cupti::Cupti;
use crate::diagnostics;
use crate::loader::Object;
use std::ffi::{CStr, CString, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// Where toolkits and Python wheels keep CUPTI, from the folder of the CUDA runtime.
const FROM_RUNTIME: [&str; 4] =
    ["", "../../cuda_cupti/lib", "../extras/CUPTI/lib64", "../../../extras/CUPTI/lib64"];
const IN_SITE_PACKAGES: [&str; 2] = ["nvidia/cu13/lib", "nvidia/cuda_cupti/lib"];
const IN_TOOLKIT: [&str; 2] = ["extras/CUPTI/lib64", "lib64"];

/// `chosen` is the user's setting, or empty.
pub fn find_cupti(chosen: &[u8]) -> Result<Cupti, String> {
    if !chosen.is_empty() {
        let path = Path::new(OsStr::from_bytes(chosen));
        return open(path).unwrap_or_else(|| Err(format!("{} cannot be loaded", path.display())));
    }
    let loaded: Vec<_> = Object::all()
        .iter()
        .map(|o| PathBuf::from(OsStr::from_bytes(o.path().to_bytes())))
        .collect();
    candidates(&loaded).iter().find_map(|path| open(path)).unwrap_or_else(|| {
        Err("no libcupti.so.13 or .12 was found. Install CUDA's toolkit, or name the library with --cupti".into())
    })
}

/// The best first.
fn candidates(loaded: &[PathBuf]) -> Vec<PathBuf> {
    let named = |prefix: &'static str| {
        loaded.iter().filter(move |path| {
            path.file_name().is_some_and(|name| name.as_bytes().starts_with(prefix.as_bytes()))
        })
    };
    let runtime_is_12 = named("libcudart").any(|path| path.to_string_lossy().contains(".so.12"));
    let mut sonames = ["libcupti.so.13", "libcupti.so.12"];
    if runtime_is_12 || driver_is_before_13() {
        sonames.reverse();
    }

    let beside_runtime = named("libcudart")
        .filter_map(|path| path.parent())
        .flat_map(|folder| FROM_RUNTIME.map(|up| folder.join(up)));
    // For wheels that link the runtime statically.
    let is_site =
        |folder: &&Path| folder.ends_with("site-packages") || folder.ends_with("dist-packages");
    let mut sites: Vec<_> =
        loaded.iter().filter_map(|path| path.ancestors().find(is_site)).collect();
    sites.dedup();
    let in_wheels =
        sites.into_iter().flat_map(|site| IN_SITE_PACKAGES.map(|folder| site.join(folder)));
    let toolkits = ["CUDA_HOME", "CUDA_PATH"]
        .into_iter()
        .filter_map(std::env::var_os)
        .chain(["/usr/local/cuda".into()]);
    let in_toolkits =
        toolkits.flat_map(|root| IN_TOOLKIT.map(|folder| Path::new(&root).join(folder)));
    // With no folder, the loader searches as it would for the program.
    let folders: Vec<_> =
        beside_runtime.chain(in_wheels).chain([PathBuf::new()]).chain(in_toolkits).collect();

    let on_disk =
        sonames.iter().flat_map(|soname| folders.iter().map(move |folder| folder.join(soname)));
    named("libcupti").cloned().chain(on_disk).collect()
}

/// CUPTI 13 loads on such a driver, and then does not work.
fn driver_is_before_13() -> bool {
    let address = Object::all().iter().find_map(|object| object.address_of(c"cuDriverGetVersion"));
    let mut version = i32::MAX;
    if let Some(address) = address {
        // SAFETY: this is the function's signature, and it may be called before `cuInit` returns.
        unsafe {
            std::mem::transmute::<usize, extern "C" fn(&mut i32) -> i32>(address)(&mut version)
        };
    }
    version < 13_000
}

/// `None` if there is no such library.
fn open(path: &Path) -> Option<Result<Cupti, String>> {
    let name = CString::new(path.as_os_str().as_bytes()).ok()?;
    // SAFETY: the name is a string, and the handle is never closed.
    unsafe {
        let mut library = std::ptr::null_mut();
        crate::loader::between_forks(&mut || {
            library = libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_LOCAL);
        });
        if library.is_null() {
            // The program must not find our error.
            let error = libc::dlerror();
            let error = (!error.is_null()).then(|| CStr::from_ptr(error).to_string_lossy());
            diagnostics::log(|| format!("no CUPTI: {}", error.unwrap_or_default()));
            return None;
        }
        diagnostics::log(|| format!("CUPTI is {}", path.display()));
        Some(
            Cupti::new(library)
                .map_err(|reason| format!("{} cannot be used, as {reason}", path.display())),
        )
    }
}
