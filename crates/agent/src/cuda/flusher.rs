//! The thread that empties CUPTI's buffers. CUPTI's own timer delivers only full ones, so without
//! this a kill could lose any amount of time.

use super::buffers;
use super::cupti::Cupti;
use crate::{guest, session, thread};
use spanwise_wire::record::Record;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::{Duration, Instant};

const PERIOD: Duration = Duration::from_millis(100);
/// How long a leaving process waits for a flush that delivers nothing. It may be leaving from a
/// signal handler that interrupted CUPTI, whose locks will then never be free.
const PATIENCE: Duration = Duration::from_secs(1);

static FLUSHER: OnceLock<std::thread::Thread> = OnceLock::new();
/// The numbers of the latest forced flush that was asked for, and that was done.
static ASKED: AtomicU64 = AtomicU64::new(0);
static DONE: AtomicU64 = AtomicU64::new(0);
/// Once `exit` has begun, CUPTI's destructors are about to run and it must be left alone.
static EXITING: AtomicBool = AtomicBool::new(false);

pub fn start(cupti: &'static Cupti) -> Result<(), String> {
    let builder = std::thread::Builder::new().name("spanwise-cupti".into()).stack_size(1 << 20);
    // SAFETY: the sets are locals. The thread inherits a full mask, so it takes none of the
    // program's signals.
    let spawned = unsafe {
        let (mut all, mut previous) = (std::mem::zeroed(), std::mem::zeroed());
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut previous);
        let spawned = builder.spawn(move || run(cupti));
        libc::pthread_sigmask(libc::SIG_SETMASK, &previous, std::ptr::null_mut());
        spawned
    };
    let flusher = spawned.map_err(|error| format!("a thread could not be started: {error}"))?;
    FLUSHER.get_or_init(|| flusher.thread().clone());
    // SAFETY: the agent is never unloaded.
    unsafe { libc::atexit(at_exit) };
    Ok(())
}

/// Gets everything out of CUPTI before `_exit` or `exec`. Safe in a signal handler.
pub fn flush_before_leaving() {
    if !EXITING.load(SeqCst) {
        force_flush(false);
    }
}

extern "C" fn at_exit() {
    force_flush(true);
}

fn force_flush(exiting: bool) {
    let Some(flusher) = FLUSHER.get().filter(|_| super::tracer().is_some()) else { return };
    guest::unnoticed(|| {
        let ticket = ASKED.fetch_add(1, SeqCst) + 1;
        EXITING.fetch_or(exiting, SeqCst);
        flusher.unpark();
        let (mut seen, mut since) = (buffers::delivered(), Instant::now());
        while DONE.load(SeqCst) < ticket && since.elapsed() < PATIENCE {
            std::thread::sleep(Duration::from_micros(200));
            if buffers::delivered() != seen {
                (seen, since) = (buffers::delivered(), Instant::now());
            }
        }
    });
}

fn run(cupti: &Cupti) {
    loop {
        std::thread::park_timeout(PERIOD);
        let (exiting, asked) = (EXITING.load(SeqCst), ASKED.load(SeqCst));
        let forced = asked > DONE.load(SeqCst);
        if forced || !exiting {
            let before = session::now();
            cupti.flush(forced);
            if forced && buffers::any_lent_before(before) {
                thread::report_problem(
                    "CUDA work is missing: another tool in the program took CUPTI's buffers over.",
                );
            }
            thread::with(|thread| thread.write(Record::Watermark { time: buffers::watermark() }));
        }
        DONE.store(asked, SeqCst);
        if exiting {
            return;
        }
    }
}
