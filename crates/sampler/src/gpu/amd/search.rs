//! Finds AMD SMI. Its soname changes with ROCm's releases, and the plain name is missing where only
//! a distribution's runtime package is installed.

use crate::gpu::library::Library;
use std::path::PathBuf;

const NAME: &str = "libamd_smi.so";
/// ROCm 6.0 began at 23, and 7.0 has 26. Debian 13 numbers its build 0.
const SUFFIXES: [&str; 7] = ["", ".27", ".26", ".25", ".24", ".23", ".0"];

pub fn load() -> Result<Library, String> {
    let rocm = std::env::var_os("ROCM_PATH").filter(|path| !path.is_empty());
    // The empty folder leaves the search to the loader, so that LD_LIBRARY_PATH comes first.
    let folders = [
        Some(PathBuf::new()),
        rocm.map(|path| PathBuf::from(path).join("lib")),
        Some(PathBuf::from("/opt/rocm/lib")),
    ];
    let mut broken = None;
    for folder in folders.into_iter().flatten() {
        for path in SUFFIXES.map(|suffix| folder.join(format!("{NAME}{suffix}"))) {
            match Library::open(&path) {
                Ok(library) => return Ok(library),
                Err(why) if why.starts_with(&format!("{}: cannot open", path.display())) => {}
                Err(why) => broken = broken.or(Some(why)),
            }
        }
    }
    Err(match broken {
        Some(why) => format!("AMD SMI could not be loaded ({why})"),
        None => format!("{NAME} was not found (set ROCM_PATH)"),
    })
}
