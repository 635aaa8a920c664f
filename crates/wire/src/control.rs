//! The layout of the shared memory, and the control block at its start.
//!
//! ```text
//! 0            24576                        page-aligned
//! | Control    | one owner word a page      | page 0 | page 1 | ... | a Mailbox, or nothing |
//! ```
//!
//! It is a sealed `memfd`: it has no name to leak, `/dev/shm` does not limit it, and nobody can
//! shrink it under the other side. Every field is atomic, so a program that scribbles here spoils
//! its trace but cannot make the recorder's reads undefined.

use crate::inspection::Switchboard;
use crate::mailbox::Mailbox;
use crate::ring::Pool;
use crate::switch::{Switch, Triggers};
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64, Ordering::Relaxed};

/// Changes with the layout or meaning of anything in this crate.
pub const VERSION: u32 = 1;
pub const PAGE_BYTES: usize = 16 << 10;
/// Sequence numbers have 16 bits, and must tell apart all the pages that one ring can hold.
pub const MAX_PAGES: usize = 1 << 15;
pub const MAILBOX_BYTES: usize = size_of::<Mailbox>();
const CONTROL_BYTES: usize = 24576;

/// The bits of [`Control::options`].
pub mod option {
    /// Stamp records with the processor's counter, not with `CLOCK_BOOTTIME`.
    pub const COUNTER_CLOCK: u32 = 1 << 0;
    /// Drop a record at once when no page is free.
    pub const LOSSY: u32 = 1 << 1;
    /// Record the arguments of calls.
    pub const ARGUMENTS: u32 = 1 << 2;
    /// Record launches on their own thread, so that the recorder knows which range they are in.
    pub const KERNEL_RENAME: u32 = 1 << 3;
    /// Time each replay of a graph as one piece of work.
    pub const WHOLE_GRAPHS: u32 = 1 << 4;
    /// Put AMD's work on its hardware queue, not on its stream.
    pub const GROUP_BY_QUEUE: u32 = 1 << 5;
    /// Leave rocprofiler-sdk alone, and use HIP's tracer hook.
    pub const HIP_HOOK: u32 = 1 << 6;
    pub const PYTHON_CALLS: u32 = 1 << 7;
    pub const TORCH: u32 = 1 << 8;
    /// Switch off Python functions that are short and frequent.
    pub const THROTTLE: u32 = 1 << 9;
    /// Finalise CUPTI in long pauses.
    pub const DETACH_CUPTI: u32 = 1 << 10;
    /// Each process starts paused on its own account.
    pub const START_PAUSED: u32 = 1 << 11;
    /// Ask for a plan for each module, and trace its functions.
    pub const FUNCTIONS: u32 = 1 << 12;
    /// Send lines for the log.
    pub const VERBOSE: u32 = 1 << 13;
    /// Record Python's calls only where the program asks for them.
    pub const PYTHON_SCOPED: u32 = 1 << 14;
    pub const PYTHON_BUILTINS: u32 = 1 << 15;
    /// Give each Python call the facts of its frame.
    pub const PYTHON_DETAILS: u32 = 1 << 16;
    /// What a Python function's name has besides its own.
    pub const LABEL_MODULE: u32 = 1 << 17;
    pub const LABEL_ARGUMENTS: u32 = 1 << 18;
    pub const LABEL_FILE: u32 = 1 << 19;
    pub const LABEL_PATH: u32 = 1 << 20;
    pub const LABEL_LINE: u32 = 1 << 21;
    /// Each with its name in `--python-labels`.
    pub const LABELS: [(&str, u32); 5] = [
        ("module", LABEL_MODULE),
        ("args", LABEL_ARGUMENTS),
        ("file", LABEL_FILE),
        ("path", LABEL_PATH),
        ("line", LABEL_LINE),
    ];
}

/// The values of [`Control::command`].
pub mod command {
    pub const CAPTURE: u32 = 1;
    /// The recording is over; carry on untraced.
    pub const STOP: u32 = 2;
}

/// The recorder writes the fields down to `progress`, and agents write the rest.
#[repr(C)]
pub struct Control {
    pub version: AtomicU32,
    pub command: AtomicU32,
    pub options: AtomicU32,
    pages: AtomicU64,
    pub switch: Switch,
    pub triggers: Triggers,
    /// The CUPTI library that the user chose, if any.
    pub cupti_path: Text<1024>,
    /// Two [`Selection`](crate::selection::Selection)s.
    pub domains: Text<3072>,
    pub backtraces: Text<3072>,
    /// Joined [`Pattern`](crate::python::Pattern)s.
    pub python_patterns: Text<3072>,
    /// The names of [meters](crate::meters), with commas between.
    pub meters: Text<1024>,
    /// A [`Plan`](crate::inspection::Plan), and which of its probes are to run.
    pub inspection: Text<8192>,
    pub probes: Switchboard,
    /// Grows whenever the recorder has taken records from the pages.
    pub progress: AtomicU64,
    /// The threads that keep a page between records. The recorder subtracts those that end.
    pub keepers: AtomicU32,
    /// Forked children that could not reach the recorder.
    pub failed_joins: AtomicU32,
    /// Events dropped for want of a page. It lives here because it must survive a kill.
    pub lost_events: AtomicU64,
    /// Events dropped because their thread was in the middle of another.
    pub interrupting_events: AtomicU64,
}

const _: () = assert!(size_of::<Control>() <= CONTROL_BYTES);

impl Control {
    pub fn has(&self, option: u32) -> bool {
        self.options.load(Relaxed) & option != 0
    }
}

/// A setting that is text, padded with zero bytes.
#[repr(transparent)]
pub struct Text<const CAPACITY: usize>([AtomicU8; CAPACITY]);

impl<const CAPACITY: usize> Text<CAPACITY> {
    /// Returns false, and stores nothing, if the text is too long.
    #[must_use]
    pub fn set(&self, text: &[u8]) -> bool {
        if text.len() > CAPACITY {
            return false;
        }
        let padded = text.iter().copied().chain(std::iter::repeat(0));
        self.0.iter().zip(padded).for_each(|(slot, byte)| slot.store(byte, Relaxed));
        true
    }

    pub fn get(&self) -> Vec<u8> {
        self.0.iter().map(|byte| byte.load(Relaxed)).take_while(|&byte| byte != 0).collect()
    }
}

/// The shared memory, as one process has it mapped.
#[derive(Clone, Copy)]
pub struct Shared<'a> {
    pub control: &'a Control,
    pub pool: Pool<'a>,
    /// Only if agents are to take the CPU samples.
    pub mailbox: Option<&'a Mailbox>,
}

impl<'a> Shared<'a> {
    /// The size of the memory that holds this many pages.
    pub const fn bytes_for(pages: usize) -> usize {
        Self::first_page(pages) + pages * PAGE_BYTES
    }

    const fn first_page(pages: usize) -> usize {
        CONTROL_BYTES + (pages * size_of::<u64>()).next_multiple_of(4096)
    }

    /// Lays out new memory for a recording.
    ///
    /// # Safety
    /// `base` is a zeroed, page-aligned mapping of `bytes_for(pages)` bytes that lasts for `'a`.
    pub unsafe fn create(base: *mut u8, pages: usize) -> Self {
        // SAFETY: the caller's promise is the one that `view` needs.
        let shared = unsafe { Self::view(base, pages) };
        shared.control.version.store(VERSION, Relaxed);
        shared.control.pages.store(pages as u64, Relaxed);
        shared.control.command.store(command::CAPTURE, Relaxed);
        shared
    }

    /// Views the memory that a recorder laid out, unless it is another version's.
    ///
    /// # Safety
    /// `base` is a page-aligned mapping of `bytes` bytes that lasts for `'a`.
    pub unsafe fn open(base: *mut u8, bytes: usize) -> Option<Self> {
        // SAFETY: the control block fits, and any bits are valid for its fields.
        let control = (bytes >= CONTROL_BYTES).then(|| unsafe { &*base.cast::<Control>() })?;
        let pages = control.pages.load(Relaxed) as usize;
        if pages > MAX_PAGES || control.version.load(Relaxed) != VERSION {
            return None;
        }
        let extra = bytes.checked_sub(Self::bytes_for(pages))?;
        // SAFETY: the mapping has just the size that the calls need.
        unsafe {
            match extra {
                0 => Some(Self::view(base, pages)),
                MAILBOX_BYTES => Some(Self::view(base, pages).with_mailbox(base)),
                _ => None,
            }
        }
    }

    /// # Safety
    /// `base` is the mapping that this views, and it has `MAILBOX_BYTES` more than the pages need.
    pub unsafe fn with_mailbox(self, base: *mut u8) -> Self {
        // SAFETY: it lies in the mapping, is aligned as the pages are, and consists of atomics.
        let mailbox = unsafe { &*base.add(Self::bytes_for(self.pool.pages())).cast() };
        Self { mailbox: Some(mailbox), ..self }
    }

    /// # Safety
    /// `base` is a page-aligned mapping of `bytes_for(pages)` bytes that lasts for `'a`.
    unsafe fn view(base: *mut u8, pages: usize) -> Self {
        let page_words = PAGE_BYTES / size_of::<u64>();
        // SAFETY: the three parts lie in the mapping, are aligned, and consist of atomics alone.
        unsafe {
            let words = |offset, count| std::slice::from_raw_parts(base.add(offset).cast(), count);
            let owners = words(CONTROL_BYTES, pages);
            let pool = Pool::new(owners, words(Self::first_page(pages), pages * page_words));
            Self { control: &*base.cast(), pool, mailbox: None }
        }
    }
}
