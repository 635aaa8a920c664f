//! The callback that HIP makes for each call, and for each piece of GPU work.

use super::records;
use crate::calls::Role;
use crate::loader::Object;
use crate::names::Name;
use crate::{guest, pause, session, thread};
use spanwise_wire::control::option;
use spanwise_wire::record::{Record, Stack};
use std::ffi::{c_char, c_int, c_void};
use std::mem::transmute;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64, AtomicUsize};

const DOMAIN_WORK: u32 = 2;
const DOMAIN_CALLS: u32 = 3;
const WORK_KERNEL: u32 = 0;
const WORK_COPY: u32 = 1;
const WANTED: c_int = 0;
const UNWANTED: c_int = -1;

type Callback = unsafe extern "C" fn(u32, u32, *mut c_void) -> c_int;

type Hook = unsafe extern "C" fn(u32, *mut c_void);

/// The start of `hip_api_data_t`.
#[repr(C)]
struct CallData {
    correlation: u64,
    phase: u32,
    arguments: [u64; 3],
}

/// What follows the argument block in `hip_api_trace_data_t`.
#[repr(C)]
struct Hooks {
    for_the_tool: [u64; 2],
    enter: Option<Hook>,
    exit: Option<Hook>,
}

/// One loaded copy of HIP. A process can have several, such as a wheel's and the system's, and
/// the callback has no argument that tells them apart, so each gets its own.
struct Runtime {
    api_name: AtomicUsize,
    get_version: AtomicUsize,
    /// Major times 100 plus minor, or zero until the first call.
    version: AtomicU32,
    /// The process that has been told of this runtime.
    announced_in: AtomicU32,
    /// For each call: zero until it is first seen, then one more than its `Role`.
    roles: [AtomicU8; 1024],
}

static RUNTIMES: [Runtime; 4] = [const { Runtime::new() }; 4];
const CALLBACKS: [Callback; 4] = [callback::<0>, callback::<1>, callback::<2>, callback::<3>];

/// Registers with a copy of HIP before its constructors run.
pub fn watch(library: &Object) {
    let Some(register) = library.address_of(c"hipRegisterTracerCallback") else { return };
    let functions =
        library.address_of(c"hipApiName").zip(library.address_of(c"hipRuntimeGetVersion"));
    let Some((api_name, get_version)) = functions.filter(|_| session::shared().is_some()) else {
        return;
    };
    let is_free = |runtime: &Runtime| {
        let owner = runtime.api_name.load(Relaxed);
        owner == api_name || Object::containing(owner).is_none()
    };
    let Some((runtime, callback)) =
        RUNTIMES.iter().zip(CALLBACKS).find(|(runtime, _)| is_free(runtime))
    else {
        return thread::report_problem(
            "More than four copies of HIP are loaded; the rest are not recorded.",
        );
    };
    runtime.roles.iter().for_each(|role| role.store(0, Relaxed));
    runtime.version.store(0, Relaxed);
    runtime.get_version.store(get_version, Relaxed);
    runtime.api_name.store(api_name, Release);
    // SAFETY: this is the function's signature. It only stores the pointer.
    unsafe { transmute::<usize, extern "C" fn(Callback)>(register)(callback) };
}

/// # Safety
/// `data` is what HIP passes for the domain.
unsafe extern "C" fn callback<const INDEX: usize>(
    domain: u32,
    operation: u32,
    data: *mut c_void,
) -> c_int {
    let wanted = guest::contain(|| match (domain, data as usize) {
        (DOMAIN_CALLS, 2..) => {
            // SAFETY: the caller's promise.
            unsafe { RUNTIMES[INDEX].begin_call(operation, data, begin_copy::<INDEX>) }.is_some()
        }
        // Null asks whether to time some work. Newer versions also pass 1, to promise a record.
        (DOMAIN_WORK, 0 | 1) => {
            matches!(operation, WORK_KERNEL | WORK_COPY)
                && !pause::is_paused()
                && session::shared().is_some()
        }
        (DOMAIN_WORK, _) => {
            // SAFETY: the caller's promise.
            thread::with(|thread| unsafe { records::forward(&*data.cast(), thread) }).is_some()
        }
        _ => false,
    });
    if wanted == Some(true) { WANTED } else { UNWANTED }
}

/// HIP reports a copy to or from pinned memory as having no bytes, so they are taken from the call.
///
/// # Safety
/// `data` is that of a copy, with its arguments filled in.
unsafe extern "C" fn begin_copy<const INDEX: usize>(operation: u32, data: *mut c_void) {
    // SAFETY: the caller's promise.
    let CallData { correlation, arguments, .. } = unsafe { &*data.cast() };
    let name = RUNTIMES[INDEX].name(operation);
    push_call(name, Record::Correlation { id: *correlation, launches: true, bytes: arguments[2] });
}

/// Whether the call's third argument is the number of bytes that it copies.
fn is_linear_copy(name: &[u8]) -> bool {
    let variants = ["Async", "WithStream", "HtoD", "DtoH", "ToSymbol", "FromSymbol", "_spt"];
    name.strip_prefix(b"hipMemcpy").is_some_and(|rest| {
        rest.is_empty() || variants.iter().any(|variant| rest.starts_with(variant.as_bytes()))
    })
}

fn push_call(name: Name, correlation: Record) {
    thread::with(|thread| {
        thread.write(correlation);
        thread.push(Stack::CALLS, name);
    });
}

extern "C" fn end_call(_operation: u32, _data: *mut c_void) {
    thread::with(|thread| thread.pop(Stack::CALLS));
}

impl Runtime {
    const fn new() -> Self {
        Self {
            api_name: AtomicUsize::new(0),
            get_version: AtomicUsize::new(0),
            version: AtomicU32::new(0),
            announced_in: AtomicU32::new(0),
            roles: [const { AtomicU8::new(0) }; 1024],
        }
    }

    /// # Safety
    /// `data` points to this runtime's `hip_api_trace_data_t`.
    unsafe fn begin_call(&self, operation: u32, data: *mut c_void, begin_copy: Hook) -> Option<()> {
        static CORRELATIONS: AtomicU64 = AtomicU64::new(1);
        let role = self.role(operation);
        if !role.is_recorded(session::shared()?.control.has(option::ALL_CALLS))
            || pause::is_paused()
        {
            return None;
        }
        let arguments = self.argument_bytes(operation)?;
        let id = CORRELATIONS.fetch_add(1, Relaxed);
        let name = self.name(operation);
        let enter = is_linear_copy(name.text).then_some(begin_copy);
        if enter.is_none() {
            push_call(name, Record::Correlation { id, launches: role == Role::Launches, bytes: 0 });
        }
        // SAFETY: the structure starts with the correlation id. HIP calls through both hooks, so
        // both must be set; with no `enter` it does not bother to copy the arguments.
        unsafe {
            data.cast::<u64>().write(id);
            let hooks = Hooks { for_the_tool: [0; 2], enter, exit: Some(end_call) };
            data.byte_add(arguments).cast::<Hooks>().write(hooks);
        }
        Some(())
    }

    fn name(&self, operation: u32) -> Name<'static> {
        // SAFETY: this is the signature of `hipApiName`, which returns a literal for any number.
        unsafe {
            Name::from_c(transmute::<usize, extern "C" fn(u32) -> *const c_char>(
                self.api_name.load(Acquire),
            )(operation))
        }
    }

    fn role(&self, operation: u32) -> Role {
        let known = self.roles.get(operation as usize);
        let index = known.and_then(|known| known.load(Relaxed).checked_sub(1));
        index.map(|index| Role::ALL[usize::from(index)]).unwrap_or_else(|| {
            let role = Role::of(self.name(operation).text);
            known.inspect(|known| known.store(role as u8 + 1, Relaxed));
            role
        })
    }

    /// The size of `hip_api_data_t`. On a version whose size is unknown, any write could wreck
    /// the caller's stack.
    fn argument_bytes(&self, operation: u32) -> Option<usize> {
        let version = self.version(operation)?;
        let bytes = match version {
            506..=507 => Some(840),
            600..=701 => Some(1520),
            _ => None,
        };
        if self.announced_in.load(Relaxed) != session::number() {
            self.announced_in.store(session::number(), Relaxed);
            let hip = format!("HIP {}.{}", version / 100, version % 100);
            thread::report_source(&format!("{hip} tracer hook"));
            if bytes.is_none() {
                thread::report_problem(&format!(
                    "Calls are not recorded on {hip}, only kernels and copies: this release knows HIP 5.6 to 7.1."
                ));
            }
        }
        bytes
    }

    /// Asks HIP from inside its first call, when it has initialised itself anyway.
    fn version(&self, operation: u32) -> Option<u32> {
        if self.version.load(Relaxed) == 0 {
            // The question is itself a call.
            if self.name(operation).text == b"hipRuntimeGetVersion" {
                return None;
            }
            let mut version = 0;
            // SAFETY: this is the signature of `hipRuntimeGetVersion`.
            unsafe {
                transmute::<usize, extern "C" fn(&mut c_int) -> c_int>(
                    self.get_version.load(Relaxed),
                )(&mut version)
            };
            self.version.store((version as u32 / 100_000).max(1), Relaxed);
        }
        Some(self.version.load(Relaxed))
    }
}
