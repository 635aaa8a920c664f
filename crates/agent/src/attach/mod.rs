//! The agent in a process that was running before it came. [`spanwise_wire::attach`] says how it
//! gets there.
//!
//! One thread of its own opens the [`taps`], looks out for new libraries, and puts everything back
//! when the recorder says so or dies. The library then stays loaded, and idle, for the next attach.

mod definitions;
mod nvtx;
mod slot;
mod taps;

pub use definitions::define;

use crate::pause::{self, watcher};
use crate::{cuda, guest, loader, rocm, session, socket, thread};
use spanwise_wire::attach::{ERROR_BYTES, Note, RECORDED, state};
use std::collections::BTreeSet;
use std::ffi::{CStr, CString, c_int, c_void};
use std::os::fd::AsRawFd;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

const NAP: Duration = Duration::from_millis(10);
/// How often it looks for new libraries, and for the recorder.
const LOOK: Duration = Duration::from_millis(100);
/// How long it waits for the recorder's socket, for an earlier thread to leave, and for the GPU.
const PATIENCE: Duration = Duration::from_secs(5);

/// The pid of the process while a thread is attending to it. A forked child has no such thread.
static ATTENDED: AtomicU32 = AtomicU32::new(0);

/// # Safety
/// The note is mapped for this thread alone, from the `memfd`.
#[unsafe(no_mangle)]
unsafe extern "C" fn spanwise_attach(
    note: *mut Note,
    memfd: c_int,
    forks: Option<&AtomicU32>,
) -> *mut c_void {
    // SAFETY: the caller's promise; the name is a string.
    unsafe {
        libc::prctl(libc::PR_SET_NAME, c"spanwise-attach".as_ptr());
        libc::madvise(note.cast(), size_of::<Note>(), libc::MADV_DONTFORK);
        if (*note).holds_agent.load(SeqCst) == 0 {
            libc::close(memfd);
        }
        let outcome =
            guest::contain(|| take_turn(&*note, forks)).unwrap_or(Err("the agent failed"));
        if let Err(reason) = outcome {
            _ = (*note).error.set(&reason.as_bytes()[..reason.len().min(ERROR_BYTES)]);
        }
        (*note).state.store(if outcome.is_ok() { state::LEFT } else { state::FAILED }, SeqCst);
        libc::munmap(note.cast(), size_of::<Note>());
    }
    std::ptr::null_mut()
}

/// Tries until it succeeds or time is up.
fn persist(mut attempt: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    while !attempt() {
        if start.elapsed() > PATIENCE {
            return false;
        }
        std::thread::sleep(NAP);
    }
    true
}

fn take_turn(note: &Note, forks: Option<&AtomicU32>) -> Result<(), &'static str> {
    loader::mind_forks(forks);
    if !session::came_late() && session::socket_name().is_some() {
        return Err(RECORDED);
    }
    let (pid, name) =
        (std::process::id(), CString::new(note.socket_name.get()).unwrap_or_default());
    if !reach(note, &name) {
        return Err("it cannot reach the recorder's socket");
    }
    if !persist(|| ATTENDED.swap(pid, SeqCst) != pid) {
        return Err("another spanwise is attached to it");
    }
    let has_joined = session::attach(&name);
    if has_joined {
        guest::contain(|| attend(note, &name));
    }
    leave();
    ATTENDED.store(0, SeqCst);
    has_joined.then_some(()).ok_or("it cannot join the recording, or map its memory")
}

fn reach(note: &Note, name: &CStr) -> bool {
    let is_there = || !socket::is_gone(name.to_bytes());
    is_there()
        || socket::open(libc::SOCK_NONBLOCK).is_some_and(|spare| {
            note.spare_socket.store(spare.as_raw_fd() as u32, SeqCst);
            note.state.store(state::CUT_OFF, SeqCst);
            persist(is_there)
        })
}

fn attend(note: &Note, name: &CStr) {
    rocm::forget_plans();
    definitions::resend();
    let (mut sources, mut next_look, mut followed) = (Sources::default(), Instant::now(), None);
    loop {
        let is_due = Instant::now() >= next_look;
        if is_due && socket::is_gone(name.to_bytes()) {
            return;
        }
        let has_looked = is_due && sources.look();
        // Not before the first look, which may replace what an earlier attach left to be switched.
        if has_looked || followed.is_some() {
            followed = watcher::catch_up(followed);
        }
        if has_looked {
            note.state.store(state::CAPTURING, SeqCst);
            next_look = Instant::now() + LOOK;
        }
        if pause::is_over() || note.leave.load(SeqCst) != 0 {
            return finish_work();
        }
        let nap = if is_due && !has_looked { NAP / 10 } else { NAP };
        followed.map_or_else(|| std::thread::sleep(nap), |it| watcher::wait(it, Some(nap)));
    }
}

#[derive(Default)]
struct Sources {
    has_sdk: bool,
    has_cuda: bool,
    problems: BTreeSet<String>,
}

impl Sources {
    /// Starts those that have appeared. Returns false if the loader was busy.
    fn look(&mut self) -> bool {
        let Some(problems) = taps::open() else { return false };
        let new = problems.into_iter().filter(|problem| self.problems.insert(problem.clone()));
        new.for_each(|problem| thread::report_problem(&problem));
        self.has_sdk = self.has_sdk || rocm::attach_sdk();
        if !self.has_cuda && cuda::late::is_in_use() {
            self.has_cuda = true;
            cuda::InitializeInjection();
        }
        true
    }
}

/// Waits for the recorder to end the window, and for the GPU's work that was launched in it.
fn finish_work() {
    persist(pause::is_paused);
    watcher::catch_up(None);
    let end = session::now();
    persist(|| cuda::late::has_delivered(end) && !rocm::is_waiting());
    rocm::flush_before_leaving();
}

fn leave() {
    pause::let_go();
    cuda::late::leave();
    while !taps::close() {
        std::thread::sleep(NAP / 10);
    }
    session::detach();
}
