//! Passes the recorder's signals on to the command, and the command's end back.

use super::witness::{Witness, take_pending};
use crate::{Message, clock};
use libc::{SIG_DFL, SIG_IGN, SIGCHLD, SIGPIPE, c_int, sigset_t};
use nix::sys::resource::{Resource, setrlimit};
use spanwise_trace::Outcome;
use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::Sender;
use std::time::Duration;

/// With the real-time signals. Job control is left alone: Ctrl-Z stops recorder and command alike.
const PASSED_ON: [c_int; 8] = [
    libc::SIGHUP,
    libc::SIGINT,
    libc::SIGQUIT,
    libc::SIGABRT,
    libc::SIGUSR1,
    libc::SIGUSR2,
    libc::SIGALRM,
    libc::SIGTERM,
];

/// Rust ignores SIGPIPE before `main`, so what the command should inherit is noted earlier still.
static INHERITED_IGNORED_SIGPIPE: AtomicBool = AtomicBool::new(false);

#[used]
#[unsafe(link_section = ".init_array")]
static NOTE_SIGPIPE: extern "C" fn() = {
    extern "C" fn note() {
        // SAFETY: the pointer is to a local, for which zero bytes are valid.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(SIGPIPE, std::ptr::null(), &mut action);
            INHERITED_IGNORED_SIGPIPE.store(action.sa_sigaction == SIG_IGN, Relaxed);
        }
    }
    note
};

pub struct Signals {
    taken: sigset_t,
    inherited_mask: sigset_t,
    inherited_sigchld: libc::sighandler_t,
    witness: Witness,
}

impl Signals {
    /// Blocks the signals, for this thread and those that it starts from now on.
    pub fn take() -> io::Result<Self> {
        let taken = set_of(
            PASSED_ON.into_iter().chain(libc::SIGRTMIN()..=libc::SIGRTMAX()).chain([SIGCHLD]),
        );
        let mut inherited_mask = set_of([]);
        // SAFETY: the pointers are to locals. If SIGCHLD were ignored, the exit status would be lost.
        let inherited_sigchld = unsafe {
            libc::pthread_sigmask(libc::SIG_BLOCK, &taken, &mut inherited_mask);
            libc::signal(SIGCHLD, SIG_DFL)
        };
        Ok(Self { taken, inherited_mask, inherited_sigchld, witness: Witness::start()? })
    }

    /// Has the command start with the mask and dispositions that the recorder was given.
    pub(super) fn restore_in(&self, command: &mut Command) {
        let (mask, sigchld) = (self.inherited_mask, self.inherited_sigchld);
        let sigpipe = if INHERITED_IGNORED_SIGPIPE.load(Relaxed) { SIG_IGN } else { SIG_DFL };
        // SAFETY: the closure makes only calls that are allowed between fork and exec.
        unsafe {
            command.pre_exec(move || {
                libc::signal(SIGCHLD, sigchld);
                libc::signal(SIGPIPE, sigpipe);
                libc::sigprocmask(libc::SIG_SETMASK, &mask, null_mut());
                Ok(())
            });
        }
    }

    /// Runs until the command has ended.
    pub fn pass_on(mut self, command: u32, messages: &Sender<Message>) {
        let command = command as libc::pid_t;
        loop {
            // SAFETY: the pointer is to a field.
            match unsafe { libc::sigwaitinfo(&self.taken, null_mut()) } {
                SIGCHLD => {
                    if let Some(outcome) = reap(command) {
                        _ = messages.send(Message::CommandEnded(outcome, clock::now()));
                        return;
                    }
                }
                signal @ 1.. => self.pass_one_on(signal, command),
                _ => {}
            }
        }
    }

    fn pass_one_on(&mut self, signal: c_int, command: libc::pid_t) {
        // SAFETY: these calls take no pointers, and the pid is the command's until it is reaped.
        unsafe {
            if self.witness.also_got(signal) && libc::getpgid(command) == libc::getpgrp() {
                // `timeout` signals its child, and then its group.
                take_pending(signal, Duration::ZERO);
            } else {
                libc::kill(command, signal);
            }
        }
    }
}

/// Reaps every child: as a container's first process, the recorder inherits all orphans.
fn reap(command: libc::pid_t) -> Option<Outcome> {
    let mut status = 0;
    loop {
        // SAFETY: the pointer is to a local.
        match unsafe { libc::waitpid(-1, &mut status, libc::WNOHANG) } {
            ..=0 => return None,
            pid if pid == command => break,
            _ => {}
        }
    }
    let status = ExitStatus::from_raw(status);
    status.code().map(Outcome::Exited).or(status.signal().map(Outcome::Signalled))
}

/// Ends this process as the command ended, so that its parent sees the same status.
pub fn exit_like(outcome: Outcome) -> ! {
    std::process::exit(match outcome {
        Outcome::Exited(code) => code,
        Outcome::Signalled(signal) => {
            // The recorder's core would overwrite the program's.
            _ = setrlimit(Resource::RLIMIT_CORE, 0, 0);
            // SAFETY: the only pointer is to a local.
            unsafe {
                libc::prctl(libc::PR_SET_DUMPABLE, 0);
                libc::signal(signal, SIG_DFL);
                libc::pthread_sigmask(libc::SIG_UNBLOCK, &set_of([signal]), null_mut());
                libc::raise(signal);
            }
            // A container's first process cannot be killed that way.
            128 + signal
        }
    })
}

pub(super) fn set_of(signals: impl IntoIterator<Item = c_int>) -> sigset_t {
    // SAFETY: the pointers are to a local, for which zero bytes are valid.
    unsafe {
        let mut set = std::mem::zeroed();
        libc::sigemptyset(&mut set);
        signals.into_iter().for_each(|signal| _ = libc::sigaddset(&mut set, signal));
        set
    }
}
