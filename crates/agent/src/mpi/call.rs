//! The arguments of a call in progress. All reading of the program's memory is here.

use super::abi::{Handle, Status, StatusSpace};
use super::library::{Function, Library};
use super::table::{self, Parameter};
use crate::argument::Value;
use crate::fields::Fields;
use crate::thread::Thread;
use std::ffi::c_int;

pub const WORDS: usize = 12;

pub struct Call {
    pub library: &'static Library,
    pub function: &'static Function,
    words: [u64; WORDS],
    /// For the statuses that the program ignores. One is by far the most common.
    status: StatusSpace,
    statuses: Vec<StatusSpace>,
}

impl Call {
    /// # Safety
    /// The words are the arguments of a call to the function, which outlasts the result. Its user
    /// reads only elements that the call itself reads or has written, and does not move it once
    /// it has called `keep_statuses`.
    pub unsafe fn new(
        library: &'static Library,
        function: &'static Function,
        words: [u64; WORDS],
    ) -> Self {
        Self { library, function, words, status: [0; 3], statuses: Vec::new() }
    }

    pub fn words(&self) -> [u64; WORDS] {
        self.words
    }

    pub fn has(&self, parameter: Parameter) -> bool {
        self.word(parameter).is_some()
    }

    pub fn word(&self, parameter: Parameter) -> Option<u64> {
        self.words.get(usize::from(self.function.positions[parameter as usize]?)).copied()
    }

    pub fn int(&self, parameter: Parameter) -> Option<c_int> {
        Some(self.word(parameter)? as c_int)
    }

    pub fn count(&self, parameter: Parameter) -> Option<u64> {
        self.widened(self.word(parameter)?).try_into().ok()
    }

    pub fn handle(&self, parameter: Parameter) -> Option<Handle> {
        Some(self.library.abi.handle(self.word(parameter)?))
    }

    pub fn int_at(&self, parameter: Parameter, index: usize) -> Option<c_int> {
        Some(self.element(parameter, index, 4)?.u32(0)? as c_int)
    }

    pub fn count_at(&self, parameter: Parameter, index: usize) -> Option<u64> {
        let size = if self.function.has_large_counts { 8 } else { 4 };
        self.widened(self.word_at(parameter, index, size)?).try_into().ok()
    }

    pub fn handle_at(&self, parameter: Parameter, index: usize) -> Option<Handle> {
        self.word_at(parameter, index, self.library.abi.handle_bytes())
    }

    pub fn status_at(&self, index: usize) -> Option<Status> {
        let abi = self.library.abi;
        self.word(Parameter::Status).filter(|&status| status != abi.ignored_status())?;
        abi.status(self.element(Parameter::Status, index, abi.status_bytes())?)
    }

    /// False if the call has a flag, and has cleared it.
    pub fn is_flagged(&self) -> bool {
        self.int_at(Parameter::Flag, 0) != Some(0)
    }

    /// Has the call fill in statuses even if the program ignores them: nothing else says who sent
    /// a message, and how large it was.
    pub fn keep_statuses(&mut self, count: usize) {
        let Some(position) = self.function.positions[Parameter::Status as usize] else { return };
        let word = &mut self.words[usize::from(position)];
        if *word == self.library.abi.ignored_status() {
            *word = if count <= 1 {
                &raw mut self.status as u64
            } else {
                self.statuses.resize(count, [0; 3]);
                self.statuses.as_mut_ptr() as u64
            };
        }
    }

    /// For `--args`. It leaves out those that every call shows anyway.
    pub fn write_arguments(&self, thread: &mut Thread) {
        for (&name, word) in self.function.parameters.iter().zip(self.words) {
            let value = match name {
                "tag" | "root" | "communicator" | "status" => continue,
                _ if table::is_count(name) => Value::Signed(self.widened(word)),
                _ if table::is_integer(name) => Value::Signed((word as c_int).into()),
                "comm" | "datatype" | "sendtype" | "recvtype" | "op" | "group" | "info"
                | "errhandler" | "local_comm" | "peer_comm" => {
                    Value::Address(self.library.abi.handle(word))
                }
                _ => Value::Address(word),
            };
            thread.argument(name, value);
        }
    }

    fn widened(&self, count: u64) -> i64 {
        if self.function.has_large_counts { count as i64 } else { (count as c_int).into() }
    }

    fn word_at(&self, parameter: Parameter, index: usize, size: usize) -> Option<u64> {
        let element = self.element(parameter, index, size)?;
        element.u64(0).or(element.u32(0).map(u64::from))
    }

    fn element(&self, parameter: Parameter, index: usize, size: usize) -> Option<Fields<'_>> {
        let array = self.word(parameter).filter(|&array| array != 0)? as *const u8;
        // SAFETY: the promise that `new` was given.
        Some(Fields(unsafe { std::slice::from_raw_parts(array.add(index * size), size) }))
    }
}
