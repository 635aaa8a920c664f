//! The loaded library: its functions, and the questions that a rank can answer by itself.
//!
//! A bad handle in a question would run the error handler, which ends the job. So handles are only
//! asked about once the program's own call with them has succeeded.

use super::abi::{Abi, Handle};
use super::table::{self, Action, PARAMETERS, Row};
use crate::calls::{Layout, Plan};
use crate::choices::Choices;
use crate::loader::Object;
use spanwise_wire::selection::Domain;
use std::ffi::{CStr, CString, c_int};
use std::sync::OnceLock;

pub struct Function {
    pub symbol: CString,
    pub address: usize,
    pub plan: Plan,
    pub action: Action,
    pub parameters: Vec<&'static str>,
    /// By `Parameter`.
    pub positions: [Option<u8>; PARAMETERS.len()],
    pub has_large_counts: bool,
    /// It is an `MPI_` function that is no mere alias, and so may call its `PMPI_` twin.
    pub may_call_twin: bool,
    /// Programs spin on it, so by default it is recorded only when it finds something.
    pub is_poll: bool,
}

#[derive(Clone, Copy)]
pub struct Predefined {
    pub world: Handle,
    pub own: Handle,
    pub no_communicator: Handle,
    pub no_request: Handle,
}

#[derive(Clone, Copy)]
enum Question {
    TypeSize,
    Rank,
    Size,
    IsInter,
    Group,
    RemoteGroup,
    GroupSize,
    Translate,
    FreeGroup,
    FortranCommunicator,
    FortranRequest,
}

const QUESTIONS: [&CStr; 11] = [
    c"PMPI_Type_size_x",
    c"PMPI_Comm_rank",
    c"PMPI_Comm_size",
    c"PMPI_Comm_test_inter",
    c"PMPI_Comm_group",
    c"PMPI_Comm_remote_group",
    c"PMPI_Group_size",
    c"PMPI_Group_translate_ranks",
    c"PMPI_Group_free",
    c"PMPI_Comm_f2c",
    c"PMPI_Request_f2c",
];

pub struct Library {
    pub abi: Abi,
    /// Each under its `PMPI_` name, and then under its `MPI_` name.
    pub functions: Vec<Function>,
    /// Once MPI is initialised.
    pub predefined: OnceLock<Predefined>,
    questions: [Option<usize>; QUESTIONS.len()],
}

pub fn is_wanted(choices: &Choices) -> bool {
    table::rows().any(|Row { name, .. }| {
        choices.domains.verdict(Domain::Mpi, name.as_bytes()) != Some(false)
            || choices.backtraces.verdict(Domain::Mpi, name.as_bytes()) == Some(true)
    })
}

impl Library {
    pub fn new(object: &Object, abi: Abi, choices: &Choices) -> Self {
        let mut functions = Vec::<Function>::new();
        for Row { name, action, parameters } in table::rows() {
            let name = &*name.leak();
            let verdict = choices.domains.verdict(Domain::Mpi, name.as_bytes());
            let positions = std::array::from_fn(|parameter| {
                let is_it = |own: &&str| PARAMETERS[parameter].split(' ').any(|name| name == *own);
                parameters.iter().position(is_it).map(|position| position as u8)
            });
            let polls = name.starts_with("MPI_Test") || parameters.contains(&"flag");
            for (prefix, suffix) in [("P", ""), ("", ""), ("P", "_c"), ("", "_c")] {
                let symbol = CString::new(format!("{prefix}{name}{suffix}")).unwrap_or_default();
                let Some(address) = object.address_of(&symbol) else { continue };
                let mut plan = Plan::new(Domain::Mpi, name.as_bytes(), Layout::Words, choices);
                plan.is_recorded = verdict != Some(false) || plan.has_backtrace;
                let is_alias = functions.last().is_some_and(|twin| twin.address == address);
                functions.push(Function {
                    may_call_twin: prefix.is_empty() && !is_alias,
                    symbol,
                    address,
                    action,
                    parameters: parameters.clone(),
                    positions,
                    has_large_counts: !suffix.is_empty(),
                    is_poll: polls && verdict.is_none() && !plan.has_backtrace,
                    plan,
                });
            }
        }
        let questions = QUESTIONS.map(|name| object.address_of(name));
        Self { abi, functions, predefined: OnceLock::new(), questions }
    }

    /// Open MPI's are the addresses of variables that the program may have its own copies of, so
    /// they are found through Fortran's numbers for them.
    pub fn find_predefined(&self) -> Option<Predefined> {
        let found = match self.abi {
            Abi::Mpich => Predefined {
                world: 0x4400_0000,
                own: 0x4400_0001,
                no_communicator: 0x0400_0000,
                no_request: 0x2c00_0000,
            },
            Abi::OpenMpi => Predefined {
                world: self.ask(Question::FortranCommunicator, [0; 5])?,
                own: self.ask(Question::FortranCommunicator, [1, 0, 0, 0, 0])?,
                no_communicator: self.ask(Question::FortranCommunicator, [2, 0, 0, 0, 0])?,
                no_request: self.ask(Question::FortranRequest, [0; 5])?,
            },
        };
        Some(*self.predefined.get_or_init(|| found))
    }

    /// The type of no elements at all may be null.
    pub fn bytes(&self, count: u64, datatype: Handle) -> Option<u64> {
        let size = if count == 0 { 0 } else { self.answer::<i64>(Question::TypeSize, datatype)? };
        count.checked_mul(size.try_into().ok()?)
    }

    pub fn rank(&self, communicator: Handle) -> Option<u32> {
        self.answer(Question::Rank, communicator)
    }

    pub fn size(&self, communicator: Handle) -> Option<u32> {
        self.answer(Question::Size, communicator)
    }

    pub fn is_inter(&self, communicator: Handle) -> Option<bool> {
        Some(self.answer::<c_int>(Question::IsInter, communicator)? != 0)
    }

    /// The members' ranks in the world; negative for those of another world.
    pub fn members(&self, communicator: Handle, remote: bool) -> Option<Vec<c_int>> {
        let question = if remote { Question::RemoteGroup } else { Question::Group };
        self.with_group(Question::Group, self.predefined.get()?.world, |world| {
            self.with_group(question, communicator, |group| {
                let size: c_int = self.answer(Question::GroupSize, group)?;
                let ranks: Vec<c_int> = (0..size).collect();
                let mut members = vec![-1; ranks.len()];
                let (from, to) = (ranks.as_ptr() as u64, members.as_mut_ptr() as u64);
                let error = self.ask(Question::Translate, [group, size as u64, from, world, to])?;
                (error as c_int == 0).then_some(members)
            })
        })
    }

    fn with_group<R>(
        &self,
        question: Question,
        communicator: Handle,
        work: impl FnOnce(Handle) -> Option<R>,
    ) -> Option<R> {
        let mut group: Handle = self.answer(question, communicator)?;
        let result = work(group);
        self.ask(Question::FreeGroup, [&raw mut group as u64, 0, 0, 0, 0]);
        result
    }

    /// `T` is an integer that is at least as wide as the answer.
    fn answer<T: Default>(&self, question: Question, handle: Handle) -> Option<T> {
        let mut answer = T::default();
        let error = self.ask(question, [handle, &raw mut answer as u64, 0, 0, 0])?;
        (error as c_int == 0).then_some(answer)
    }

    fn ask(&self, question: Question, [a, b, c, d, e]: [u64; 5]) -> Option<u64> {
        type Asked = unsafe extern "C" fn(u64, u64, u64, u64, u64) -> u64;
        let address = self.questions[question as usize]?;
        // SAFETY: each of these functions takes up to five words, and this file's callers pass
        // live handles and pointers to room for the answers.
        Some(unsafe { std::mem::transmute::<usize, Asked>(address)(a, b, c, d, e) })
    }
}
