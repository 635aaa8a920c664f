//! NCCL and RCCL. The agent stands in front of the calls that move data, which needs no profiler
//! library. Where rocprofiler-sdk reports RCCL's calls, they are passed straight on.

mod traffic;

pub use traffic::{Pattern, Traffic};

use crate::calls::{Action, Layout, Plan};
use crate::loader::{Object, Original};
use crate::{choices, guest, rocm, thread};
use spanwise_wire::selection::Domain;
use std::ffi::c_int;
use std::sync::OnceLock;

/// As many words as the longest call takes. To pass on more than a function has is harmless.
type Function = unsafe extern "C" fn(u64, u64, u64, u64, u64, u64, u64, u64, u64) -> c_int;

const INTERNAL_ERROR: c_int = 3;

macro_rules! wrapped {
    ($($index:literal $name:literal)*) => {
        static ORIGINALS: [Original; WRAPPERS.len()] = [$(Original::new($name)),*];
        const WRAPPERS: &[Function] = &[$(wrapper::<$index>),*];
    };
}

wrapped! {
    0 c"ncclAllReduce" 1 c"ncclAllGather" 2 c"ncclReduceScatter" 3 c"ncclBroadcast" 4 c"ncclBcast"
    5 c"ncclReduce" 6 c"ncclGather" 7 c"ncclScatter" 8 c"ncclAllToAll" 9 c"ncclAlltoAll"
    10 c"ncclAllToAllv" 11 c"ncclAlltoAllv" 12 c"ncclSend" 13 c"ncclRecv" 14 c"ncclGroupEnd"
    15 c"ncclCommDestroy" 16 c"ncclCommAbort"
}
const ENDS_COMMUNICATOR: [usize; 2] = [15, 16];

static PLANS: OnceLock<Vec<Plan>> = OnceLock::new();

pub fn watch(library: &Object) {
    if library.symbol(traffic::COUNT.name).is_none() || library.symbol(ORIGINALS[0].name).is_none()
    {
        return;
    }
    let Some(choices) = choices::get() else { return };
    let path = library.path().to_string_lossy();
    if !ORIGINALS[0].is_new_in(library) {
        if !library.contains(ORIGINALS[0].address()) {
            thread::report_problem(&format!(
                "Collectives of {path} are not recorded: it is a second copy."
            ));
        }
        return;
    }
    let is_amd = library.needed().any(|name| name.to_bytes().starts_with(b"libamdhip64"));
    let domain = if is_amd { Domain::Rccl } else { Domain::Nccl };
    let plan =
        |original: &Original| Plan::new(domain, original.name.to_bytes(), Layout::Words, choices);
    PLANS.get_or_init(|| ORIGINALS.iter().map(plan).collect());
    traffic::COUNT.find_in(library);
    traffic::USER_RANK.find_in(library);
    let functions: Vec<_> =
        ORIGINALS.iter().zip(WRAPPERS.iter().map(|&wrapper| wrapper as *const ())).collect();
    if !Original::replace(library, &functions) {
        thread::report_problem(&format!(
            "Collectives may be missing: the symbol table of {path} is read-only."
        ));
    }
}

/// # Safety
/// The arguments are those of the function that it stands in for.
#[allow(clippy::too_many_arguments)]
unsafe extern "C" fn wrapper<const INDEX: usize>(
    a: u64,
    b: u64,
    c: u64,
    d: u64,
    e: u64,
    f: u64,
    g: u64,
    h: u64,
    i: u64,
) -> c_int {
    let words = [a, b, c, d, e, f, g, h, i];
    let plan = PLANS
        .get()
        .map(|plans| &plans[INDEX])
        .filter(|plan| plan.is_recorded && !rocm::sdk_has_rccl());
    // SAFETY: the caller's promise.
    let call = plan.map(|plan| (plan, unsafe { plan.signature.arguments(words.as_ptr().cast()) }));
    guest::contain(|| {
        if ENDS_COMMUNICATOR.contains(&INDEX) {
            traffic::forget(a);
        }
        let (plan, arguments) = call?;
        let traffic = match plan.action {
            Action::Collective(pattern) => Traffic::of(pattern, arguments),
            _ => None,
        };
        thread::with(|thread| {
            plan.begin(0, false, thread, |thread| {
                traffic.inspect(|traffic| traffic.write(thread));
                plan.write_inputs(arguments, thread);
            })
        })
    });
    // SAFETY: the caller's promise.
    let status = unsafe {
        ORIGINALS[INDEX]
            .get::<Function>()
            .map_or(INTERNAL_ERROR, |original| original(a, b, c, d, e, f, g, h, i))
    };
    if let Some((plan, arguments)) = call {
        thread::with(|thread| guest::contain(|| plan.end(arguments, thread)));
    }
    status
}
