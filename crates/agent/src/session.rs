//! This process's place in the recording: its number, and its view of the shared memory.

use crate::choices::Choices;
use crate::latest::Latest;
use crate::mapping::Mapping;
use crate::{arch, diagnostics, guest, markers, pause, socket};
use spanwise_wire::Ticks;
use spanwise_wire::control::{Shared, command, option};
use spanwise_wire::handshake::SOCKET_VARIABLE;
use spanwise_wire::selection::Selection;
use std::ffi::{CStr, CString};
use std::sync::Once;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32};

/// The process has not joined yet, or is a forked child.
const NEW: u32 = 0;
const JOINING: u32 = u32::MAX - 1;
/// The number of a process that no recorder knows.
const UNTRACED: u32 = u32::MAX - 2;

/// The kernel zeroes this page in a forked child, even if the fork bypasses libc's handlers.
#[repr(align(4096))]
struct WipedOnFork(AtomicU32);

static NUMBER: WipedOnFork = WipedOnFork(AtomicU32::new(NEW));
/// Each number that a process is given is greater than the last, whichever recorder gives it. So a
/// thread that finds it changed knows that it must send its names again.
static LAST_NUMBER: AtomicU32 = AtomicU32::new(0);
static SOCKET: Latest<CString> = Latest::new();
static RECORDING: Latest<(Mapping, Choices)> = Latest::new();
static CAME_LATE: AtomicBool = AtomicBool::new(false);
static COUNTER_CLOCK: AtomicBool = AtomicBool::new(false);

/// What [`join`] last returned in this very process, or something else if it has not returned yet.
#[inline(always)]
pub fn number() -> u32 {
    NUMBER.0.load(Relaxed)
}

pub fn is_joining() -> bool {
    number() == JOINING
}

pub fn has_joined() -> bool {
    !matches!(number(), NEW | JOINING)
}

/// Joins the recording, once for each process, and returns the process's number.
pub fn join() -> u32 {
    loop {
        match NUMBER.0.compare_exchange(NEW, JOINING, Acquire, Acquire) {
            Ok(_) => {
                NUMBER.0.store(guest::unnoticed(handshake).flatten().unwrap_or(UNTRACED), Release)
            }
            Err(JOINING) => std::thread::yield_now(),
            Err(number) => return number,
        }
    }
}

/// The shared memory, while a recorder is capturing this process.
pub fn shared() -> Option<Shared<'static>> {
    recording().map(|(mapping, _)| mapping.shared)
}

pub fn recording() -> Option<&'static (Mapping, Choices)> {
    let recording = (join() != UNTRACED).then(|| RECORDING.get())??;
    (recording.0.shared.control.command.load(Relaxed) == command::CAPTURE).then_some(recording)
}

/// The name of the recorder's socket, as the environment had it at the start or an attach gave it.
pub fn socket_name() -> Option<&'static CStr> {
    SOCKET.get().map(CString::as_c_str)
}

/// Whether an attach brought the agent.
pub fn came_late() -> bool {
    CAME_LATE.load(Relaxed)
}

/// Joins the recorder that has attached. Returns false if it is out of reach.
pub fn attach(name: &CStr) -> bool {
    CAME_LATE.store(true, Relaxed);
    // A child that was forked during this attach belongs to it already.
    if socket_name() != Some(name) || join() == UNTRACED {
        detach();
        SOCKET.set(name.into());
        NUMBER.0.store(NEW, Release);
    }
    join() != UNTRACED
}

pub fn detach() {
    join();
    pause::let_go();
    NUMBER.0.store(UNTRACED, Release);
    SOCKET.clear();
    if let Some((mapping, _)) = RECORDING.get() {
        RECORDING.clear();
        mapping.retire();
    }
}

#[inline(always)]
pub fn now() -> Ticks {
    counter().unwrap_or_else(boot_time)
}

/// The time, if it can be had without a call.
#[inline(always)]
pub fn counter() -> Option<Ticks> {
    COUNTER_CLOCK.load(Relaxed).then(spanwise_wire::arch::read_counter)
}

#[cold]
pub fn boot_time() -> Ticks {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a local.
    unsafe { libc::clock_gettime(libc::CLOCK_BOOTTIME, &mut time) };
    Ticks(time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64)
}

fn handshake() -> Option<u32> {
    static PREPARED: Once = Once::new();
    PREPARED.call_once(|| _ = prepare().map(|name| SOCKET.set(name)));
    let name = socket_name()?.to_bytes();
    follow_forks();
    let Some((number, memory)) = socket::join(name, LAST_NUMBER.load(Relaxed)) else {
        RECORDING.get()?.0.shared.control.failed_joins.fetch_add(1, Relaxed);
        return None;
    };
    LAST_NUMBER.store(number, Relaxed);
    // A forked child has its parent's mapping.
    if RECORDING.get().is_none() {
        let mapping = Mapping::new(memory)?;
        let shared = mapping.shared;
        COUNTER_CLOCK.store(shared.control.has(option::COUNTER_CLOCK), Relaxed);
        markers::choose(&Selection(shared.control.domains.get()));
        pause::obey(shared.control);
        RECORDING.set((mapping, Choices::new(shared.control)));
    }
    Some(number)
}

/// Runs once in each program, not again in its forked children. Returns the socket's name.
fn prepare() -> Option<CString> {
    diagnostics::report_panics();
    arch::locate_thread_word();
    // SAFETY: the advice covers just the one static, and `getenv` returns null or a string.
    unsafe {
        if libc::sysconf(libc::_SC_PAGESIZE) as usize == size_of_val(&NUMBER) {
            libc::madvise(
                (&raw const NUMBER).cast_mut().cast(),
                size_of_val(&NUMBER),
                libc::MADV_WIPEONFORK,
            );
        }
        let name = libc::getenv(SOCKET_VARIABLE.as_ptr());
        // A copy, because programs overwrite their environment to set their title.
        let name =
            (!name.is_null()).then(|| CStr::from_ptr(name)).filter(|name| !name.is_empty())?;
        Some(name.into())
    }
}

/// For kernels that cannot wipe a page. Not while an attach is loading the agent: before glibc
/// 2.36, this would wait for a fork that the attach is holding up.
fn follow_forks() {
    extern "C" fn forked() {
        NUMBER.0.store(NEW, Relaxed);
    }
    static FOLLOWED: Once = Once::new();
    // SAFETY: the agent is never unloaded.
    FOLLOWED.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(forked)) });
}
