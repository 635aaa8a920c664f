//! The records in a ring.
//!
//! A record is a header word and some more words. The header's low byte is the kind, its next 12
//! bits are the length in words, and the rest belongs to the kind. Pushes and pops, which are most
//! of the traffic, pack themselves into two words, and arguments into three; every other record
//! spends a word on each field.
//!
//! Text travels once: [`Record::Name`] binds it to a [`Slot`] of the thread's name cache, and later
//! records carry the slot. No record has two slots, since looking up one could evict the other.
//! A *prefix* record says more about the next event of its ring.

mod packed;
#[cfg(test)]
mod tests;

pub use packed::{DEPTH_MASK, Packed};

use crate::Ticks;
use packed::{
    ARGUMENT, NAME, POP, PUSH, argument_header, as_bytes, encode_name, header, packed_header,
};

/// The number of slots in each thread's name cache.
pub const SLOTS: usize = 1 << 12;
/// The number of push and pop stacks that each thread has.
pub const STACKS: usize = 1 << 8;
/// The most text in one record.
pub const TEXT_BYTES: usize = 1024;
/// The most of a stack that is copied for a backtrace.
pub const STACK_BYTES: usize = 256 << 10;
/// Set in the key of a queue that is the hardware's, not a stream.
pub const HARDWARE_QUEUE: u64 = 1 << 63;

/// A place in a thread's name cache.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Slot(u16);

impl Slot {
    #[inline(always)]
    pub fn new(index: usize) -> Self {
        Self((index % SLOTS) as u16)
    }

    #[inline(always)]
    pub fn index(self) -> usize {
        usize::from(self.0) % SLOTS
    }
}

/// One of a thread's stacks. Pushes and pops pair up within a stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stack(pub u8);

impl Stack {
    pub const CALLS: Self = Self(0);
    pub const ROCTX: Self = Self(1);
    pub const ANNOTATIONS: Self = Self(2);
    pub const PYTHON: Self = Self(3);
    /// The ranges of these four may end in any order, and their depths are serial numbers.
    pub const SCOPES: Self = Self(4);
    pub const OPERATORS: Self = Self(5);
    pub const BACKWARD: Self = Self(6);
    pub const MODULES: Self = Self(7);
    /// Native functions.
    pub const FUNCTIONS: Self = Self(8);
    /// NVTX's default domain. The stacks above it belong to named domains.
    pub const NVTX: Self = Self(9);
}

/// A value that fits in a word.
trait Field: Sized {
    fn to_word(self) -> u64;
    fn from_word(word: u64) -> Option<Self>;
}

macro_rules! fields {
    ($($type:ty: |$value:ident| $to:expr, |$word:ident| $from:expr;)*) => {$(
        impl Field for $type {
            #[inline(always)]
            fn to_word(self) -> u64 {
                let $value = self;
                $to
            }
            #[inline(always)]
            fn from_word($word: u64) -> Option<Self> {
                Some($from)
            }
        }
    )*};
}

fields! {
    u64: |value| value, |word| word;
    u32: |value| value.into(), |word| word as u32;
    bool: |value| value.into(), |word| word != 0;
    Ticks: |value| value.0, |word| Ticks(word);
    Slot: |value| value.0.into(), |word| Slot::new(word as usize);
    Stack: |value| value.0.into(), |word| Stack(word as u8);
}

macro_rules! choices {
    ($($(#[$doc:meta])* $name:ident { $($(#[$why:meta])* $variant:ident,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum $name {
            $($(#[$why])* $variant,)*
        }
        fields! { $name: |value| value as u64, |word| *[$(Self::$variant),*].get(word as usize)?; }
    )*};
}

choices! {
    /// What a GPU did.
    WorkKind { Kernel, Copy, Fill, }

    Vendor { Amd, Nvidia, }

    /// The clock of a [`Record::Work`]'s times.
    Clock { Ticks, BootNanos, }

    /// The type of a [`Record::Argument`].
    Form { Unsigned, Signed, Float, Bool, Address, Extent, Text, }

    /// Where an allocation lies. Addresses are unique, except that scratch memory has its own.
    Space { Device, Pinned, Managed, Scratch, }

    /// What a [`Record::Backtrace`] is for.
    Purpose {
        /// It is a prefix of a call.
        Call,
        /// It shows who started the thread.
        Owner,
    }

    /// Things that go wrong and are counted.
    Fault {
        /// A pop with nothing to pop.
        SurplusPop,
        /// The vendor's library says that it dropped records.
        VendorDropped,
        /// A vendor's record of a kind that the agent does not know.
        UnknownRecord,
        /// A dispatch that ended after the probe that tagged it had been torn down.
        LateDispatch,
    }
}

macro_rules! records {
    ($($(#[$doc:meta])* $kind:literal $name:ident { $($field:ident: $type:ty),* })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Record<'a> {
            /// Opens a range or a call. `depth` counts those already open on the stack.
            Push { name: Slot, stack: Stack, depth: u32, time: Ticks },
            /// Closes the push of the same depth.
            Pop { stack: Stack, depth: u32, time: Ticks },
            /// The bytes of a name from `offset` on. The part that is `last` binds it to the slot.
            Name { slot: Slot, offset: u32, last: bool, text: &'a [u8] },
            /// Prefix: an argument. Before a pop, it belongs to the call that ends. An extent has
            /// its first two sizes in `value`.
            Argument { key: Slot, form: Form, value: u64, third: u32 },
            $($(#[$doc])* $name { $($field: $type),* },)*
        }

        impl<'a> Record<'a> {
            /// Passes the record's words to `write`.
            #[inline(always)]
            pub fn encode<R>(self, write: impl FnOnce(&[u64]) -> R) -> R {
                match self {
                    Self::Push { name, stack, depth, time } => {
                        write(&[packed_header(PUSH, name, stack, depth), time.0])
                    }
                    Self::Pop { stack, depth, time } => {
                        write(&[packed_header(POP, Slot::default(), stack, depth), time.0])
                    }
                    Self::Name { slot, offset, last, text } => {
                        encode_name(slot, offset, last, text, write)
                    }
                    Self::Argument { key, form, value, third } => {
                        write(&[argument_header(key, form), value, third.into()])
                    }
                    $(Self::$name { $($field),* } => {
                        let mut words = [0, $($field.to_word()),*];
                        words[0] = header($kind, words.len());
                        write(&words)
                    })*
                }
            }

            /// Takes the first record off `words`. Returns `None` at the end and at nonsense, which
            /// it leaves in place.
            pub fn decode(words: &mut &'a [u64]) -> Option<Self> {
                let header = *words.first()?;
                let (record, rest) = words.split_at_checked((header >> 8) as usize & 0xfff)?;
                let packed = Packed([header, 0]);
                let (slot, stack, depth) = (packed.name(), packed.stack(), packed.depth());
                let record = match (header as u8, record.get(1..)?) {
                    (PUSH, &[time]) => Self::Push { name: slot, stack, depth, time: Ticks(time) },
                    (POP, &[time]) => Self::Pop { stack, depth, time: Ticks(time) },
                    (NAME, [place, text @ ..]) => Self::Name {
                        slot,
                        offset: *place as u32,
                        last: stack.0 != 0,
                        text: as_bytes(text).get(..(place >> 32) as usize)?,
                    },
                    (ARGUMENT, &[value, third]) => Self::Argument {
                        key: slot,
                        form: Field::from_word(header >> 32)?,
                        value,
                        third: third as u32,
                    },
                    $(($kind, &[$($field),*]) => Self::$name { $($field: Field::from_word($field)?),* },)*
                    _ => return None,
                };
                *words = rest;
                Some(record)
            }
        }
    };
}

records! {
    /// The first record of a ring, sent again if the thread becomes a `keeper`: one of those that
    /// the control block counts.
    4 Thread { tid: u32, keeper: bool }
    /// The last record of a ring.
    5 ThreadEnd { time: Ticks }
    /// A `chosen` name comes from a marker call, and outranks the kernel's.
    6 ThreadName { tid: u32, name: Slot, chosen: bool }
    /// Records were dropped, pending prefixes are void, and only the outermost `depth` pushes of
    /// the stack are still open.
    7 Gap { stack: Stack, depth: u32 }
    /// The thread waited for a free page.
    8 Waited { start: Ticks, end: Ticks }
    9 Mark { name: Slot, time: Ticks }
    /// Opens a range that any thread of the process may stop.
    10 Start { name: Slot, id: u64, time: Ticks }
    11 Stop { id: u64, time: Ticks }
    /// The process paused or resumed on its own account; `is_called` if the program asked for that.
    /// Until it resumes, its ranges are all stamped with this time.
    12 Pause { paused: bool, is_called: bool, time: Ticks }
    /// The vendors' libraries have been switched as the control block stood after so many changes.
    48 Followed { changes: u32 }

    /// Prefix: the NVTX domain.
    13 Domain { name: Slot }
    /// Prefix: the value of the next argument.
    14 Text { text: Slot }
    /// Prefix: the number that ties a call to the GPU work that it `launches`, if it does.
    16 Correlation { id: u64, launches: bool }
    /// Prefix: how a kernel was launched.
    17 Shape {
        grid_x: u32, grid_y: u32, grid_z: u32, block_x: u32, block_y: u32, block_z: u32,
        registers: u32, shared_bytes: u32
    }

    /// A finished call, which the vendor's library reports later and on any thread.
    18 Call { name: Slot, tid: u32, start: Ticks, end: Ticks }
    /// Finished GPU work. `queue` is unique in the process; its low half is the number to show.
    /// What is left empty is taken from the kernel's symbol, the graph's node or the launch.
    19 Work {
        kind: WorkKind, name: Slot, device: u32, queue: u64, correlation: u64, bytes: u64,
        clock: Clock, start: u64, end: u64
    }
    /// Describes the `device` of this process's work records. Users know it by `index`.
    20 Device {
        device: u32, index: u32, vendor: Vendor, name: Slot, uuid_high: u64, uuid_low: u64,
        partition: u32
    }
    21 QueueName { queue: u64, name: Slot }
    /// `event` will be set once the work that the queue has been given so far is done.
    22 Signal { queue: u64, event: u64, correlation: u64 }
    /// Work that the queue is given from now on waits for the event's latest signal.
    23 Wait { queue: u64, event: u64, correlation: u64, time: Ticks }
    /// The vendor's library holds nothing back that was launched before this time.
    24 Watermark { time: Ticks }

    /// A source of events has started.
    25 Source { name: Slot }
    /// A sentence that tells the user what could not be recorded.
    26 Problem { text: Slot }
    /// A sentence that helps to read the trace, and is no cause for a warning.
    70 Remark { text: Slot }
    27 Faults { fault: Fault, count: u64 }

    /// The thread is about to give the GPU work. Each other field may be empty: the `queue` of the
    /// stream, the size and `direction` of a copy, and the `graph` that is replayed.
    28 Launch { id: u64, queue: u64, bytes: u64, direction: Slot, graph: u32, time: Ticks }
    /// The copy of that launch is from or to memory that is not pinned.
    47 Pageable { id: u64 }
    /// Prefix: the work is a node of a graph, which the vendor numbers.
    29 InNode { node: u64 }
    /// The thread has made that node.
    30 NodeMade { node: u64 }
    31 NodeCopied { node: u64, from: u64 }
    /// The thread has captured the next node of a graph whose work the vendor does not number.
    /// `name` is a kernel's, if it is known, or the direction of a copy.
    32 Captured { graph: u32, kind: WorkKind, name: Slot, bytes: u64 }

    33 CodeObject { id: u64, device: u32, uri: Slot, address: u64, bytes: u64, time: Ticks }
    /// A kernel of a code object. The runtime copies and fills with kernels of its own.
    34 Symbol {
        id: u64, code_object: u64, name: Slot, kind: WorkKind,
        registers: u32, accumulator_registers: u32, scalar_registers: u32
    }
    /// Prefix: the work runs that kernel.
    35 OfSymbol { id: u64 }

    /// The device of pinned memory means nothing.
    36 Allocated { space: Space, device: u32, address: u64, bytes: u64, time: Ticks }
    37 Freed { space: Space, address: u64, time: Ticks }
    /// Adds to a running total of bytes that the process has.
    38 Count { name: Slot, bytes: u64, time: Ticks }
    /// What the call `correlation` waited for.
    39 Sync { name: Slot, correlation: u64, start: Ticks, end: Ticks }
    /// The times are nanoseconds of `CLOCK_BOOTTIME`.
    40 Migration { name: Slot, bytes: u64, start: u64, end: u64 }

    /// Prefix: the parts of a name so far are no name, but this many bytes for the next record.
    41 Bytes { count: u32 }
    /// An executable or library. The bytes are its build id.
    42 Module { path: Slot, bias: u64, start: u64, end: u64 }
    /// The bytes are the stack, from `sp` up.
    43 Backtrace { purpose: Purpose, pc: u64, sp: u64, fp: u64, lr: u64 }

    /// Prefix: a reading of the meter with that place in the control block's list.
    120 Metered { meter: u32, value: u64 }
    /// That meter cannot be read, with this `errno`.
    121 Unmetered { meter: u32, error: u32 }
    /// The readings are those at the program's start, or at its exit.
    122 Lifetime { is_end: bool, time: Ticks }

    /// The process no longer traces this function.
    90 Throttled { name: Slot }
    /// A value of one of the program's own counters, as the bits of an `f64`.
    110 Level { name: Slot, value: u64, time: Ticks }
    /// Closes a push of another thread.
    111 PopElsewhere { tid: u32, stack: Stack, depth: u32, time: Ticks }
    /// The bytes are the name of a Python function that was tried against the patterns, a zero, and
    /// the path of its file.
    112 PythonName {}
    /// What became of a counter or a probe on a GPU. The bytes are its name, unit, description and
    /// why it is unavailable, with zeroes between. `peak` is the bits of an `f64`.
    80 Instrument { probe: u32, gpu: u32, pass: u32, peak: u64 }
    /// The dispatch runs alone, for the probe or, if the plan has no such one, for any.
    81 Tagged { dispatch: u64, probe: u32, awaits_counts: bool }
    /// Prefix: the number of the work's dispatch, where that is not its correlation.
    82 OfDispatch { dispatch: u64 }
    /// The arguments are counters of the dispatch.
    83 Counted { dispatch: u64, is_last: bool }
    /// A sample of a GPU's counter. `value` is the bits of an `f64`.
    84 Sampled { device: u32, name: Slot, clock: Clock, time: u64, value: u64 }
    /// Adds to a figure of the instruction that the arguments describe.
    85 Hits { device: u32, name: Slot, count: u64, time: Ticks }
    /// The bytes are more of the file that the text argument names.
    86 FilePart {}
    /// The times of a dispatch whose work record will have none.
    87 Timed { dispatch: u64, end: Ticks, nanos: u64 }
    /// The thread has traced this many more calls of functions, each at this cost.
    91 Traced { calls: u64, picoseconds: u64 }

    /// The process's place in `MPI_COMM_WORLD`.
    44 Rank { rank: u32, size: u32 }
    /// One end of a message. Both ends have the same `channel`, and the same `number` in it, which
    /// counts from one; zero is for a channel that is not counted.
    45 Message { name: Slot, received: bool, tid: u32, channel: u64, number: u64, time: Ticks }
    /// A blocking collective. No member that `takes` can end before all that `give` have started.
    46 Collective {
        communicator: u64, sequence: u64, gives: bool, takes: bool, start: Ticks, end: Ticks
    }
}
