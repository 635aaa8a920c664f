//! Copies the calling thread's stack for the recorder, which unwinds and names it.

use crate::loader::Object;
use crate::names::Name;
use crate::thread::{self, Thread};
use crate::{arch, guest};
use spanwise_wire::record::{Purpose, Record, STACK_BYTES};
use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// How much is copied of a stack whose end is unknown, such as a coroutine's.
const FOREIGN_PAGES: usize = 16;
const PAGE: usize = 4096;

/// Zero bytes are the default.
#[derive(Default)]
pub struct State {
    stack: Range<usize>,
    /// The loader's count of changes when the thread last sent the modules.
    modules_as_of: u64,
    is_introduced: bool,
}

/// Lets the recorder see, once, whether a runtime started this thread.
pub fn introduce(thread: &mut Thread) {
    if !std::mem::replace(&mut thread.calls.backtrace.is_introduced, true)
        && thread::id() != std::process::id()
    {
        write(Purpose::Owner, thread);
    }
}

/// It voids the prefix records before it.
#[inline(never)]
pub fn write(purpose: Purpose, thread: &mut Thread) {
    let arch::Registers { pc, sp, fp, lr } = arch::registers();
    guest::unnoticed(|| {
        send_modules(thread);
        if thread.calls.backtrace.stack.is_empty() {
            thread.calls.backtrace.stack = own_stack();
        }
        let (stack, top) = (&thread.calls.backtrace.stack, sp as usize);
        let sent = if stack.contains(&top) {
            // SAFETY: this part of the stack is mapped, and belongs to frames that are waiting.
            let bytes = unsafe {
                std::slice::from_raw_parts(top as *const u8, (stack.end - top).min(STACK_BYTES))
            };
            thread.write_bytes(bytes)
        } else {
            thread.write_bytes(&readable_from(top))
        };
        sent && thread.write(Record::Backtrace { purpose, pc, sp, fp, lr })
    });
}

/// Each thread sends its own, since nothing orders the records of two rings.
fn send_modules(thread: &mut Thread) {
    let changes = Object::find(|_| true).map_or(0, |program| program.changes);
    if thread.calls.backtrace.modules_as_of == changes {
        return;
    }
    // Copied first: a full ring must not be waited for under the loader's lock.
    let mut modules = Vec::new();
    Object::find(|object| {
        let path = Path::new(OsStr::from_bytes(object.path().to_bytes()));
        let path = if path.as_os_str().is_empty() { Path::new("/proc/self/exe") } else { path };
        modules.push((
            path.to_owned(),
            object.build_id().unwrap_or_default().to_vec(),
            object.base as u64,
            object.addresses(),
        ));
        false
    });
    let sent =
        modules.into_iter().all(|(path, build_id, bias, Range { start, end })| {
            let is_settled = path.is_absolute() && !path.starts_with("/proc");
            let path = if is_settled { path } else { path.canonicalize().unwrap_or(path) };
            thread.write_bytes(&build_id)
                && thread.write_named(Name::new(path.as_os_str().as_bytes()), |path| {
                    Record::Module { path, bias, start, end }
                })
        });
    if sent {
        thread.calls.backtrace.modules_as_of = changes;
    }
}

pub fn own_stack() -> Range<usize> {
    let (mut start, mut size) = (std::ptr::null_mut(), 0);
    // SAFETY: the pointers are to locals, and the attributes are used only once they are filled in.
    unsafe {
        let mut attributes = std::mem::zeroed();
        if libc::pthread_getattr_np(libc::pthread_self(), &mut attributes) == 0 {
            libc::pthread_attr_getstack(&attributes, &mut start, &mut size);
            libc::pthread_attr_destroy(&mut attributes);
        }
    }
    start as usize..start as usize + size
}

/// The kernel stops at the first page that cannot be read.
fn readable_from(address: usize) -> Vec<u8> {
    let mut bytes = vec![0u8; FOREIGN_PAGES * PAGE];
    let pages: [_; FOREIGN_PAGES] = std::array::from_fn(|index| {
        let page = address / PAGE * PAGE + index * PAGE;
        libc::iovec {
            iov_base: page.max(address) as *mut _,
            iov_len: page + PAGE - page.max(address),
        }
    });
    let into = libc::iovec { iov_base: bytes.as_mut_ptr().cast(), iov_len: bytes.len() };
    // SAFETY: only the vector is written to.
    let read = unsafe {
        libc::process_vm_readv(libc::getpid(), &into, 1, pages.as_ptr(), FOREIGN_PAGES as _, 0)
    };
    bytes.truncate(read.try_into().unwrap_or(0));
    bytes
}
