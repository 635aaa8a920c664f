//! What to do about one function of a library. It is worked out once, from the name.

use super::backtrace;
use super::role::Role;
use super::signature::{Arguments, Layout, Signature};
use super::table::{self, Action};
use crate::choices::Choices;
use crate::names::Name;
use crate::pause;
use crate::thread::Thread;
use spanwise_wire::control::option;
use spanwise_wire::record::{Purpose, Record, Stack};
use spanwise_wire::selection::Domain;

pub struct Plan {
    pub name: Name<'static>,
    pub action: Action,
    pub launches: bool,
    pub is_recorded: bool,
    pub has_backtrace: bool,
    pub has_arguments: bool,
    pub signature: Signature,
}

impl Plan {
    pub fn new(domain: Domain, symbol: &'static [u8], layout: Layout, choices: &Choices) -> Self {
        // CUPTI's names carry versions and variants, as in `__cudaLaunchKernel_ptsz_v13000`.
        let mut parts = symbol.split(|&byte| byte == b'_').filter(|part| !part.is_empty());
        let (stem, suffix) = (parts.next().unwrap_or(symbol), parts.next().unwrap_or_default());
        let name =
            if matches!(domain, Domain::CudaRuntime | Domain::CudaDriver) { stem } else { symbol };
        let (action, parameters) = match (domain, suffix) {
            (Domain::CudaDriver, [b'v', _]) => table::look_up(&[stem, b"_", suffix].concat()),
            (Domain::CudaRuntime | Domain::CudaDriver | Domain::Hip, _) => table::look_up(stem),
            _ => table::look_up(symbol),
        };
        let (role, is_notable) = match domain {
            Domain::Rccl | Domain::Nccl => (Role::Trivial, action != Action::Other),
            _ => (Role::of(name), Role::of(name) != Role::Trivial),
        };
        let has_backtrace = choices.backtraces.verdict(domain, name) == Some(true);
        let is_chosen =
            choices.domains.verdict(domain, name).unwrap_or(domain.is_default() && is_notable);
        Self {
            name: Name::new(name),
            action,
            launches: role == Role::Launches,
            is_recorded: is_chosen || has_backtrace,
            has_backtrace,
            has_arguments: choices.has(option::ARGUMENTS),
            signature: Signature::new(parameters, layout),
        }
    }

    /// Opens the call, if it is recorded. `describe` writes its arguments.
    pub fn begin(
        &self,
        correlation: u64,
        launches: bool,
        thread: &mut Thread,
        describe: impl FnOnce(&mut Thread),
    ) {
        if !self.is_recorded {
            return;
        }
        if pause::is_paused() {
            thread.push_unrecorded(Stack::CALLS);
            return;
        }
        if self.has_backtrace {
            backtrace::write(Purpose::Call, thread);
        }
        if correlation != 0 {
            thread.write(Record::Correlation { id: correlation, launches });
        }
        describe(thread);
        thread.push(Stack::CALLS, self.name);
    }

    pub fn write_inputs(&self, arguments: Arguments, thread: &mut Thread) {
        if self.has_arguments {
            arguments.write(false, thread);
        }
    }

    /// Tracing may have begun in the middle of the call, so a lone end is no fault.
    pub fn end(&self, arguments: Arguments, thread: &mut Thread) {
        if self.is_recorded && thread.depth(Stack::CALLS) > 0 {
            if self.has_arguments {
                arguments.write(true, thread);
            }
            thread.pop(Stack::CALLS);
        }
    }
}
