//! Tells a signal that was sent to the recorder alone from one that was sent to everyone.
//!
//! The first must be passed on to the command. The second, from Ctrl-C, `timeout` or a scheduler,
//! has reached it already, and many programs take a second SIGINT or SIGTERM as "stop at once,
//! without saving". The kernel does not say which it was, so a tiny process stands by in the same
//! group: if it got the signal too, everyone did.

use libc::c_int;
use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::time::Duration;

/// A scheduler signals the processes of a job one by one.
const PATIENCE: Duration = Duration::from_millis(30);

pub struct Witness(UnixStream);

impl Witness {
    /// The signals in question must be blocked already. The witness leaves when this is dropped,
    /// or the recorder dies.
    pub fn start() -> io::Result<Self> {
        let (ours, mut theirs) = UnixStream::pair()?;
        ours.set_read_timeout(Some(Duration::from_secs(1)))?;
        // SAFETY: the child makes nothing but system calls, and never returns.
        unsafe {
            if nix::unistd::fork()?.is_child() {
                drop(ours);
                // So that `pkill spanwise` looks like what it is: a signal for the recorder.
                libc::prctl(libc::PR_SET_NAME, c"signal-witness".as_ptr());
                (0..3).for_each(|stream| _ = libc::close(stream));
                let mut signal = [0];
                while theirs.read_exact(&mut signal).is_ok() {
                    _ = theirs.write_all(&[take_pending(signal[0].into(), PATIENCE).into()]);
                }
                libc::_exit(0);
            }
        }
        Ok(Self(ours))
    }

    pub fn also_got(&mut self, signal: c_int) -> bool {
        let mut answer = [0];
        self.0.write_all(&[signal as u8]).and_then(|()| self.0.read_exact(&mut answer)).is_ok()
            && answer[0] != 0
    }
}

/// Consumes a blocked signal if it is pending, or arrives in time.
pub fn take_pending(signal: c_int, patience: Duration) -> bool {
    let patience = nix::sys::time::TimeSpec::from(patience);
    // SAFETY: the pointers are to locals.
    unsafe {
        libc::sigtimedwait(
            &super::signals::set_of([signal]),
            std::ptr::null_mut(),
            patience.as_ref(),
        ) == signal
    }
}
