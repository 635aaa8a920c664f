//! Loads a vendor's library and finds its functions.
//!
//! Nothing is ever unloaded: these libraries start threads and register exit handlers. So a pointer
//! to one of their functions stays valid for good.

use std::ffi::{CStr, CString, c_char, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

pub struct Library {
    handle: *mut c_void,
    path: PathBuf,
}

impl Library {
    /// A bare name is searched for by the loader. The error is the loader's own.
    pub fn open(path: &Path) -> Result<Self, String> {
        let name = CString::new(path.as_os_str().as_bytes()).map_err(|error| error.to_string())?;
        // Binding now turns a missing symbol into an error here, rather than an abort later.
        // SAFETY: the name ends in zero, and the vendors' libraries are made to be loaded this way.
        let handle = unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_NOW | libc::RTLD_LOCAL) };
        if handle.is_null() {
            // SAFETY: it returns null, or a string that lasts until this thread's next such call.
            return Err(unsafe { text(libc::dlerror()) });
        }
        Ok(Self { handle, path: path.to_owned() })
    }

    pub fn has(&self, name: &CStr) -> bool {
        !self.address(name).is_null()
    }

    /// # Safety
    /// `F` must be a function pointer with that function's signature.
    pub unsafe fn function<F: Copy>(&self, name: &CStr) -> Result<F, String> {
        const { assert!(size_of::<F>() == size_of::<*mut c_void>()) };
        let address = self.address(name);
        if address.is_null() {
            return Err(format!("{} lacks {}", self.path.display(), name.to_string_lossy()));
        }
        // SAFETY: the caller vouches for the type, and the address is not null.
        Ok(unsafe { std::mem::transmute_copy(&address) })
    }

    fn address(&self, name: &CStr) -> *mut c_void {
        // SAFETY: the handle is open, and the name ends in zero.
        unsafe { libc::dlsym(self.handle, name.as_ptr()) }
    }
}

/// Empty for null.
///
/// # Safety
/// The pointer must be null, or point at a string that ends in zero.
pub unsafe fn text(pointer: *const c_char) -> String {
    if pointer.is_null() {
        return String::new();
    }
    // SAFETY: the caller vouches for the string.
    unsafe { CStr::from_ptr(pointer) }.to_string_lossy().into_owned()
}

/// Has `call` fill in `value`. In both vendors' libraries, a status of zero is success.
pub fn filled<T>(mut value: T, call: impl FnOnce(*mut T) -> u32) -> Option<T> {
    (call(&raw mut value) == 0).then_some(value)
}
