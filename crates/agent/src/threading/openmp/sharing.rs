//! Registers the agent's callbacks, and lets another tool believe that it is the only one.
//!
//! The other tool is given the runtime's own entry points, but for the two that set and get
//! callbacks. Each of the agent's callbacks ends by calling the other tool's.

use super::operation::Operation;
use super::{devices, host, locks, tasks};
use crate::{guest, thread};
use std::ffi::{CStr, c_char, c_int};
use std::mem::transmute;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Release};

type Lookup = unsafe extern "C" fn(*const c_char) -> usize;
type SetCallback = unsafe extern "C" fn(u32, usize) -> c_int;

/// The greatest `ompt_set_result_t` which says that the callback will not be made.
const IMPOSSIBLE: c_int = 2;

/// `ompt_start_tool_result_t`.
#[repr(C)]
pub struct Tool {
    initialize: Option<unsafe extern "C" fn(Lookup, c_int, *mut usize) -> c_int>,
    finalize: Option<unsafe extern "C" fn(*mut usize)>,
    /// In the agent's own, the other tool or null.
    data: usize,
}

pub struct Callback {
    /// An `ompt_callbacks_t`.
    pub event: u32,
    pub function: *const (),
    /// It is left out if none of these is recorded. Those that the nesting depends on list none.
    pub only_for: &'static [Operation],
}

/// Defines a module's `CALLBACKS`. The parameters are those of OMPT's type for that event, all of
/// them, since they are passed on.
macro_rules! callbacks {
    ($(
        $event:literal $name:ident $(for $($operation:ident)|+)?
        [$timeline:ident $(, $parameter:ident: $type:ty)*] $body:block
    )*) => {
        pub const CALLBACKS: &[super::sharing::Callback] = &[$(super::sharing::Callback {
            event: $event,
            function: $name as *const (),
            only_for: &[$($(super::operation::Operation::$operation),+)?],
        }),*];

        $(unsafe extern "C" fn $name($($parameter: $type),*) {
            super::nesting::with(|$timeline| $body);
            // SAFETY: the other tool registered it for this event, so it has these parameters.
            unsafe {
                let theirs: Option<unsafe extern "C" fn($($type),*)> =
                    std::mem::transmute(super::sharing::theirs($event));
                theirs.inspect(|theirs| theirs($($parameter),*));
            }
        })*
    };
}
pub(super) use callbacks;

static LOOKUP: AtomicUsize = AtomicUsize::new(0);
/// The other tool's callbacks, by event.
static THEIRS: [AtomicUsize; 64] = [const { AtomicUsize::new(0) }; 64];

pub fn theirs(event: u32) -> usize {
    THEIRS.get(event as usize).map_or(0, |callback| callback.load(Acquire))
}

/// The agent as a tool, in front of `other` unless that is null. Each runtime gets its own.
pub fn tool(other: *mut Tool) -> *mut Tool {
    let data = other as usize;
    Box::into_raw(Box::new(Tool { initialize: Some(initialize), finalize: Some(finalize), data }))
}

fn ours() -> impl Iterator<Item = &'static Callback> {
    [host::CALLBACKS, tasks::CALLBACKS, locks::CALLBACKS, devices::CALLBACKS].into_iter().flatten()
}

/// # Safety
/// The runtime calls it, with the `data` of a [`tool`].
unsafe extern "C" fn initialize(lookup: Lookup, host_device: c_int, data: *mut usize) -> c_int {
    LOOKUP.store(lookup as usize, Release);
    // SAFETY: the caller's promise; the other tool is started just as the runtime would start it.
    unsafe {
        let other = *data as *mut Tool;
        let start = other.as_ref().and_then(|other| other.initialize);
        if start.is_none_or(|start| start(their_lookup, host_device, &raw mut (*other).data) == 0) {
            *data = 0;
            for event in (0..THEIRS.len() as u32).filter(|&event| theirs(event) != 0) {
                their_set_callback(event, 0);
            }
        }
    }
    guest::unnoticed(|| {
        subscribe();
        thread::report_source("OMPT");
    });
    1
}

/// # Safety
/// As for [`initialize`].
unsafe extern "C" fn finalize(data: *mut usize) {
    // SAFETY: the caller's promise.
    unsafe {
        let other = *data as *mut Tool;
        if let Some(finalize) = other.as_ref().and_then(|other| other.finalize) {
            finalize(&raw mut (*other).data);
        }
    }
}

fn subscribe() {
    let register = |event| {
        let wanted = ours().find(|ours| ours.event == event).filter(|ours| {
            ours.only_for.is_empty() || ours.only_for.iter().any(|only| only.plan().is_some())
        });
        wanted.is_some_and(|ours| set_callback(event, ours.function as usize) > IMPOSSIBLE)
    };
    for Callback { event, .. } in ours() {
        if !devices::TWO_FORMS.as_flattened().contains(event) {
            register(*event);
        }
    }
    // Once the newer form of an event is registered, the runtime no longer makes the older.
    let uses_older = devices::TWO_FORMS.iter().any(|&[older, _]| theirs(older) != 0);
    for [older, newer] in devices::TWO_FORMS {
        if theirs(newer) == 0 && (uses_older || !register(newer)) {
            register(older);
        }
    }
}

fn entry_point(name: &CStr) -> usize {
    // SAFETY: it is zero, or what `initialize` was given; the name is a string.
    unsafe {
        transmute::<usize, Option<Lookup>>(LOOKUP.load(Acquire))
            .map_or(0, |lookup| lookup(name.as_ptr()))
    }
}

fn set_callback(event: u32, callback: usize) -> c_int {
    // SAFETY: that is the entry point's type, and each callback was made for its event.
    unsafe {
        transmute::<usize, Option<SetCallback>>(entry_point(c"ompt_set_callback"))
            .map_or(0, |set| set(event, callback))
    }
}

/// # Safety
/// The name is a string.
unsafe extern "C" fn their_lookup(name: *const c_char) -> usize {
    // SAFETY: the caller's promise.
    let name = unsafe { CStr::from_ptr(name) };
    match name.to_bytes() {
        b"ompt_set_callback" => their_set_callback as *const () as usize,
        b"ompt_get_callback" => their_get_callback as *const () as usize,
        _ => entry_point(name),
    }
}

extern "C" fn their_set_callback(event: u32, callback: usize) -> c_int {
    THEIRS.get(event as usize).inspect(|theirs| theirs.store(callback, Release));
    let ours = ours().find(|ours| ours.event == event);
    set_callback(event, ours.map_or(callback, |ours| ours.function as usize))
}

extern "C" fn their_get_callback(event: u32, callback: &mut usize) -> c_int {
    *callback = theirs(event);
    (*callback != 0).into()
}
