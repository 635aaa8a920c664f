//! Each thread's state, and the hot path: no lock, system call or allocation.
//!
//! The state is mapped memory behind one thread-local word that has no destructor, so it can be
//! used from global destructors and from inside an allocator.

#[cfg_attr(not(target_arch = "x86_64"), expect(dead_code, reason = "no functions are traced"))]
pub mod bare;

use crate::calls;
use crate::names::{Name, NameCache};
use crate::outlet::{Outlet, count_interrupting, count_loss};
use crate::{arch, guest, session};
use spanwise_wire::Ticks;
use spanwise_wire::record::{Fault, Record, STACKS, Slot, Stack, TEXT_BYTES};
use std::ffi::c_void;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU32, compiler_fence};

/// In place of a process's number: the thread is inside [`with`].
const BUSY: u32 = u32::MAX;
/// Longer names are cut.
const MAX_NAME_BYTES: usize = 1 << 20;

#[repr(C)]
struct State {
    /// The number of the process that `thread` was made for; after a fork it no longer matches.
    ready_for: AtomicU32,
    thread: Thread,
}

#[repr(C)]
pub struct Thread {
    depths: [u32; STACKS],
    outlet: Outlet,
    names: NameCache,
    pub calls: calls::State,
    pub meters: crate::meters::State,
    /// The range that holds the capture open: one more than its depth, or zero for none.
    pub trigger: (u32, Stack),
    pub openmp: Option<Box<crate::threading::Nesting>>,
    /// The kernel's.
    pub id: u32,
    pub python: Option<Box<crate::python::Frames>>,
    /// The innermost PyTorch module that it is running.
    pub module: Option<&'static crate::torch::modules::Label>,
}

/// Runs `work` on the calling thread's state. From a signal handler that interrupted other work,
/// it counts an event as lost instead.
///
/// Catching panics here would cost a call. The methods of `Thread` cannot panic; a caller whose
/// `work` could must contain it.
#[inline(always)]
pub fn with<R>(work: impl FnOnce(&mut Thread) -> R) -> Option<R> {
    // SAFETY: the word is null or points to this thread's own state, and `BUSY` makes sure that
    // only one reference to `thread` exists.
    unsafe {
        let mut state = *arch::thread_word() as *mut State;
        let mut process = session::number();
        if state.is_null() || (*state).ready_for.load(Relaxed) != process {
            (state, process) = prepare()?;
        }
        (*state).ready_for.store(BUSY, Relaxed);
        compiler_fence(SeqCst);
        let result = work(&mut (*state).thread);
        compiler_fence(SeqCst);
        (*state).ready_for.store(process, Relaxed);
        Some(result)
    }
}

impl Thread {
    /// Opens a range or call, and returns its depth.
    #[inline(always)]
    pub fn push(&mut self, stack: Stack, name: Name) -> u32 {
        self.push_at(stack, name, session::now)
    }

    /// The time is asked for last, so that looking the name up is no part of the range.
    #[inline(always)]
    pub fn push_at(&mut self, stack: Stack, name: Name, time: impl FnOnce() -> Ticks) -> u32 {
        let depth = self.push_unrecorded(stack);
        if stack != Stack::CALLS {
            self.read_meters();
        }
        self.event(
            name,
            #[inline(always)]
            |name| Record::Push { name, stack, depth, time: time() },
        );
        depth
    }

    /// Keeps the depth right for the pop that will follow.
    #[inline(always)]
    pub fn push_unrecorded(&mut self, stack: Stack) -> u32 {
        let depth = self.depths[usize::from(stack.0)];
        self.depths[usize::from(stack.0)] = depth.wrapping_add(1);
        depth
    }

    pub fn depth(&self, stack: Stack) -> u32 {
        self.depths[usize::from(stack.0)]
    }

    /// Closes the innermost range or call and returns its depth, if there is one.
    #[inline(always)]
    pub fn pop(&mut self, stack: Stack) -> Option<u32> {
        self.pop_at(stack, session::now())
    }

    /// For an end that is learned of late. A time before the push leaves an instant.
    #[inline(always)]
    pub fn pop_at(&mut self, stack: Stack, time: Ticks) -> Option<u32> {
        let Some(depth) = self.pop_unrecorded(stack) else {
            self.count(Fault::SurplusPop, 1);
            return None;
        };
        self.end(stack, depth, time);
        Some(depth)
    }

    /// Closes the push of that depth, whatever else is open.
    #[inline(always)]
    pub fn end(&mut self, stack: Stack, depth: u32, time: Ticks) {
        if stack != Stack::CALLS {
            self.read_meters();
        }
        if !self.write(Record::Pop { stack, depth, time }) {
            self.outlet.lose_pop(stack, depth);
        }
    }

    #[inline(always)]
    pub fn pop_unrecorded(&mut self, stack: Stack) -> Option<u32> {
        let depth = self.depths[usize::from(stack.0)].checked_sub(1)?;
        self.depths[usize::from(stack.0)] = depth;
        Some(depth)
    }

    /// Writes a record that stands for an event, and counts it as lost if that fails.
    #[inline(always)]
    pub fn event(&mut self, name: Name, record: impl FnOnce(Slot) -> Record<'static>) -> bool {
        let written = self.write_named(name, record);
        if !written {
            count_loss();
        }
        written
    }

    #[inline(always)]
    pub fn write_named(
        &mut self,
        name: Name,
        record: impl FnOnce(Slot) -> Record<'static>,
    ) -> bool {
        match self.names.find(name).or_else(|| self.send_name(name)) {
            Some(slot) => self.write(record(slot)),
            None => false,
        }
    }

    #[inline(always)]
    pub fn write(&mut self, record: Record) -> bool {
        self.outlet.write(record)
    }

    /// Gives the next record some bytes.
    pub fn write_bytes(&mut self, bytes: &[u8]) -> bool {
        let mut parts = (0..).step_by(TEXT_BYTES).zip(bytes.chunks(TEXT_BYTES));
        parts.all(|(offset, text)| {
            self.write(Record::Name { slot: Slot::default(), offset, last: false, text })
        }) && self.write(Record::Bytes { count: bytes.len() as u32 })
    }

    #[cold]
    pub fn count(&mut self, fault: Fault, count: u64) {
        self.write(Record::Faults { fault, count });
    }

    #[cold]
    #[inline(never)]
    fn send_name(&mut self, name: Name) -> Option<Slot> {
        let slot = self.names.make_room(name);
        let (mut rest, mut offset) = (&name.text[..name.text.len().min(MAX_NAME_BYTES)], 0);
        loop {
            let text;
            (text, rest) = rest.split_at(rest.len().min(TEXT_BYTES));
            self.write(Record::Name { slot, offset, last: rest.is_empty(), text }).then_some(())?;
            if rest.is_empty() {
                self.names.insert(slot, name);
                return Some(slot);
            }
            offset += text.len() as u32;
        }
    }

    /// Sends the name that the kernel has for this thread.
    fn send_own_name(&mut self) {
        let mut name = [0; 17];
        // SAFETY: the kernel writes at most 16 bytes, so the last stays zero.
        let name = unsafe {
            libc::prctl(libc::PR_GET_NAME, name.as_mut_ptr());
            Name::from_c(name.as_ptr())
        };
        self.write_named(name, |name| Record::ThreadName { tid: id(), name, chosen: false });
    }
}

/// The kernel's id for the calling thread.
pub fn id() -> u32 {
    // SAFETY: the call takes no arguments and cannot fail.
    unsafe { libc::syscall(libc::SYS_gettid) as u32 }
}

/// Tells the user what cannot be recorded, and why.
pub fn report_problem(sentence: &str) {
    with(|thread| {
        thread.write_named(Name::new(sentence.as_bytes()), |text| Record::Problem { text })
    });
}

/// Tells the user something that helps to read the trace.
pub fn report_remark(sentence: &str) {
    with(|thread| {
        thread.write_named(Name::new(sentence.as_bytes()), |text| Record::Remark { text })
    });
}

/// Tells the user that a source of events is running.
pub fn report_source(source: &str) {
    with(|thread| thread.write_named(Name::new(source.as_bytes()), |name| Record::Source { name }));
}

/// Sends the thread's present name, if it has ever written a record.
pub fn refresh_name() {
    // SAFETY: the word is this thread's own.
    if unsafe { *arch::thread_word() } != 0 {
        with(Thread::send_own_name);
    }
}

/// Makes the state of a new thread, or renews it in a forked child, which keeps only the depths.
#[cold]
#[inline(never)]
fn prepare() -> Option<(*mut State, u32)> {
    // SAFETY: the word is this thread's own. Zero bytes are valid for all of a state but its
    // outlet, which is written before any reference to the thread is made.
    let prepared = guest::unnoticed(|| unsafe {
        let word = arch::thread_word();
        let inherited = *word != 0;
        let state = if inherited { *word as *mut State } else { allocate()? };
        if (*state).ready_for.swap(BUSY, SeqCst) == BUSY {
            return None;
        }
        *word = state as usize;
        let process = session::join();
        (&raw mut (*state).thread.outlet).write(Outlet::new(process));
        if inherited {
            (*state).thread.names.clear();
            (*state).thread.calls = calls::State::default();
            (*state).thread.meters.reset();
            if session::came_late() {
                (*state).thread.trigger.0 = 0;
            }
            crate::pause::inherit(&mut (*state).thread);
        } else {
            call_at_thread_exit(state);
        }
        (*state).thread.id = id();
        (*state).thread.send_own_name();
        Some((state, process))
    });
    prepared.flatten().or_else(|| {
        // The interrupted work may be the join itself, which must not be waited for.
        if session::has_joined() {
            count_interrupting(1);
        }
        None
    })
}

fn allocate() -> Option<*mut State> {
    let (access, flags) =
        (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: a new mapping.
    let state =
        unsafe { libc::mmap(std::ptr::null_mut(), size_of::<State>(), access, flags, -1, 0) };
    (state != libc::MAP_FAILED).then_some(state.cast())
}

/// Uses a pthread key, whose destructor runs after those of C++ and Rust thread-locals. If a later
/// destructor writes a record, it gets a new state and another round.
fn call_at_thread_exit(state: *mut State) {
    /// One more than the key, once there is one.
    static KEY: AtomicU32 = AtomicU32::new(0);
    // SAFETY: the pointer is to a local, and a key is deleted only if nobody else has seen it.
    unsafe {
        let mut key = 0;
        if KEY.load(SeqCst) == 0
            && libc::pthread_key_create(&mut key, Some(release)) == 0
            && KEY.compare_exchange(0, key + 1, SeqCst, SeqCst).is_err()
        {
            libc::pthread_key_delete(key);
        }
        if let Some(key) = KEY.load(SeqCst).checked_sub(1) {
            libc::pthread_setspecific(key, state.cast());
        }
    }
}

extern "C" fn release(state: *mut c_void) {
    crate::functions::end_thread();
    let finished = with(|thread| {
        thread.openmp = None;
        thread.python = None;
        guest::unnoticed(|| thread.meters.reset());
        thread.send_own_name();
        thread.outlet.finish(Record::ThreadEnd { time: session::now() });
        // SAFETY: the word is this thread's own. Clearing it here keeps a signal handler from
        // writing to the finished ring.
        unsafe { *arch::thread_word() = 0 };
    });
    if finished.is_some() {
        // SAFETY: `allocate` mapped it, and nothing points to it any more.
        unsafe { libc::munmap(state, size_of::<State>()) };
    }
}
