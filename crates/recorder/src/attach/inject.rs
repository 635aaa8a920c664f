//! Has a running process start a thread that loads the agent.
//!
//! One thread is stopped, and let go again at once if it is at a bad place. At a good one it is sent
//! through a stub that starts the new thread and then returns it to where it was. No other thread is
//! stopped, and no step leaves a state from which the program could not go on by itself.

use super::arch::{self, Functions, Saved, SystemCall};
use super::objects::Object;
use super::safety::{Activity, Judge, activity_in};
use nix::errno::Errno;
use spanwise_sampler::procfs;
use spanwise_symbols::Registers;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::time::Duration;

/// Rounds in quick succession, after which the process is disturbed less often.
const EAGER_ROUNDS: u32 = 2000;
const EAGER_PAUSE: Duration = Duration::from_micros(300);
const PAUSE: Duration = Duration::from_millis(20);
/// A wait whose timeout starts again is stopped only this often at first, or it might never end.
const EAGER_RESTARTS: u32 = 20;
/// A thread that is spared is still tried in one round of so many.
const SELDOM: u32 = 500;

pub enum Failure {
    /// The kernel does not let this process be traced.
    Forbidden,
    /// The process has exited, or runs another program.
    Gone,
    /// It lacks glibc's threads or `dlopen`. It may still be starting, or load them later.
    LacksLibraries,
    /// Completes the sentence "... is not recorded: ".
    Because(String),
}

impl From<&str> for Failure {
    fn from(reason: &str) -> Self {
        Self::Because(reason.into())
    }
}

/// `memory` is the `/proc/PID/mem` that the `objects` were read from. It belongs to one program, so
/// it fails if the process has run another since.
pub fn start_thread(
    pid: u32,
    memory: &File,
    objects: &[Object],
    is_cancelled: impl Fn() -> bool,
) -> Result<(), Failure> {
    let code = arch::stub(&functions(objects)?).ok_or("attaching needs an x86-64 processor")?;
    let room = place(objects, code.len()).ok_or("none of its libraries has room for a stub")?;
    let (mut judge, mut restarted) = (Judge::new(pid, objects), 0);
    for round in 0.. {
        if !memory.read_at(&mut [0], room).is_ok_and(|count| count == 1) {
            return Err(Failure::Gone);
        }
        for (activity, tid, asleep_at) in candidates(pid) {
            // A look from outside spares it a needless stop, and has the unwinding tables read before
            // a needed one. It lacks the frame pointer, so it does not have the last word.
            let looks_bad = asleep_at.is_some_and(|(at, call)| !judge.allows(tid, at, Some(call)));
            let restarts = activity == Activity::WaitingRestartably;
            let is_spared = looks_bad || restarts && restarted >= EAGER_RESTARTS;
            if is_spared && (round + 1) % SELDOM != 0 {
                continue;
            }
            restarted += u32::from(restarts);
            let Some(thread) = Stopped::new(tid)? else { continue };
            let Ok(saved) = Saved::read(tid) else { continue };
            if thread.is_ours && judge.allows(tid, saved.for_unwinding(), saved.system_call()) {
                match memory.write_all_at(&code, room) {
                    Err(error) if error.kind() == io::ErrorKind::WriteZero => {
                        return Err(Failure::Gone);
                    }
                    Err(_) => Err("its code cannot be written to; see proc_mem.force_override")?,
                    Ok(()) if saved.divert(tid, room, memory).is_ok() => return Ok(()),
                    Ok(()) => {}
                }
            }
        }
        if is_cancelled() {
            break;
        }
        std::thread::sleep(if round < EAGER_ROUNDS { EAGER_PAUSE } else { PAUSE });
    }
    Err(match state(pid) {
        Some('T') => "it is stopped".into(),
        _ => "none of its threads left malloc, the loader, a lock or a transfer in time".into(),
    })
}

fn functions(objects: &[Object]) -> Result<Functions, Failure> {
    // Before glibc 2.34 they are spread over three libraries. Other objects may wrap them.
    let landmarks = [c"gnu_get_libc_version", c"__pthread_register_cancel", c"dlvsym"];
    let is_glibc = |object: &&Object| landmarks.iter().any(|it| object.address_of(it).is_some());
    let glibc: Vec<_> = objects.iter().filter(is_glibc).collect();
    let find = |name| {
        let address = glibc.iter().find_map(|object| object.address_of(name));
        address.ok_or(Failure::LacksLibraries)
    };
    Ok(Functions {
        errno_location: find(c"__errno_location")?,
        pthread_create: find(c"pthread_create")?,
        pthread_detach: find(c"pthread_detach")?,
        register_atfork: find(c"__register_atfork")?,
        dlopen: find(c"dlopen")?,
        dlsym: find(c"dlsym")?,
        dlerror: find(c"dlerror")?,
    })
}

/// By choice in an object that is never unloaded.
fn place(objects: &[Object], bytes: usize) -> Option<u64> {
    let lasting = [c"gnu_get_libc_version", c"_rtld_global"]
        .into_iter()
        .filter_map(|name| objects.iter().find(|object| object.address_of(name).is_some()));
    let files = objects.iter().filter(|object| object.path.is_absolute());
    lasting.chain(files).find_map(|object| object.room_for_code(bytes))
}

fn state(tid: u32) -> Option<char> {
    procfs::text(format!("/proc/{tid}/stat"))?.rsplit(") ").next()?.chars().next()
}

type Candidate = (Activity, u32, Option<(Registers, SystemCall)>);

/// The threads that may be stopped, the best first, and where those that wait do so.
fn candidates(pid: u32) -> Vec<Candidate> {
    let candidate = |tid| {
        state(tid).filter(|state| "RS".contains(*state))?;
        let call = procfs::text(format!("/proc/{pid}/task/{tid}/syscall"))?;
        let mut words = call.split_whitespace();
        let Ok(number) = words.next()?.parse() else { return Some((Activity::Running, tid, None)) };
        let [a, b, c, d, _, _, sp, pc] = *words.map_while(procfs::hex).collect::<Vec<_>>() else {
            return None;
        };
        let call = SystemCall { number, arguments: [a, b, c, d], is_waiting: true };
        Some((activity_in(call)?, tid, Some((Registers { pc, sp, fp: 0, lr: 0 }, call))))
    };
    let mut found: Vec<_> = procfs::threads(pid).into_iter().filter_map(candidate).collect();
    found.sort_by_key(|&(activity, ..)| activity);
    found
}

/// A thread that goes on when this is dropped, or when the recorder dies.
struct Stopped {
    tid: libc::pid_t,
    /// If not, a signal stopped it first.
    is_ours: bool,
    /// The signal that it was about to take.
    signal: i32,
}

impl Stopped {
    /// `None` if the thread has left.
    fn new(tid: u32) -> Result<Option<Self>, Failure> {
        let is_alive = || state(tid).is_some_and(|state| !"ZX".contains(state));
        let tid = tid as libc::pid_t;
        match request(libc::PTRACE_SEIZE, tid, 0) {
            Ok(()) => _ = request(libc::PTRACE_INTERRUPT, tid, 0),
            Err(Errno::ESRCH) => return Ok(None),
            Err(_) if !is_alive() => return Ok(None),
            Err(_) => return Err(Failure::Forbidden),
        }
        let mut status = 0;
        // After an exec the thread has another id. This thread traces no other.
        // SAFETY: the pointer is to a local.
        let tid = unsafe { libc::waitpid(-1, &mut status, libc::__WALL | libc::__WNOTHREAD) };
        let (signal, is_event) = (libc::WSTOPSIG(status), status >> 16 != 0);
        Ok((tid > 0 && libc::WIFSTOPPED(status)).then(|| Self {
            tid,
            is_ours: is_event && signal == libc::SIGTRAP,
            signal: if is_event { 0 } else { signal },
        }))
    }
}

impl Drop for Stopped {
    fn drop(&mut self) {
        if request(libc::PTRACE_DETACH, self.tid, self.signal).is_err() {
            // It was killed meanwhile, and its parent hears of that only after its tracer.
            // SAFETY: the status is not asked for.
            unsafe { libc::waitpid(self.tid, std::ptr::null_mut(), libc::__WALL) };
        }
    }
}

fn request(request: libc::c_uint, tid: libc::pid_t, data: i32) -> nix::Result<()> {
    // SAFETY: none of the requests that are made here takes a pointer.
    Errno::result(unsafe { libc::ptrace(request, tid, 0usize, data as usize) }).map(drop)
}
