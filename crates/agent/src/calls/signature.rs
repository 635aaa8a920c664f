//! Reads a call's arguments from the block in which a library hands them to its tools.
//!
//! A parameter is written `name:type`. With no type it is a pointer or a handle. Otherwise: `z` a
//! size, `u`, `h` and `b` unsigned of 32, 16 and 8 bits, `i` an int, `d` three sizes, `v` a pointer
//! to pointers, and `o` and `n` a pointer to where the call puts a pointer or a size.

use crate::argument::Value;
use crate::names::Name;
use crate::thread::Thread;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    /// A C structure with a member for each parameter.
    Structure,
    /// That of HIP's tracer hook, where a pointer to a word is followed by room for the word.
    Hook,
    /// A word for each parameter.
    Words,
}

struct Parameter {
    name: Name<'static>,
    form: u8,
    offset: usize,
}

pub struct Signature {
    /// The inputs, and then the outputs.
    parameters: Vec<Parameter>,
    inputs: usize,
}

impl Signature {
    pub fn new(parameters: &'static str, layout: Layout) -> Self {
        let mut next = 0usize;
        let place = |parameter: &'static str| {
            let (name, form) = parameter
                .split_once(':')
                .map_or((parameter, b'p'), |(name, form)| (name, form.as_bytes()[0]));
            let (size, alignment) = match (layout, form) {
                (Layout::Words, _) => (8, 8),
                (Layout::Hook, b'v' | b'o' | b'n') => (16, 8),
                (_, b'b') => (1, 1),
                (_, b'h') => (2, 2),
                (_, b'u' | b'i') => (4, 4),
                (_, b'd') => (12, 4),
                _ => (8, 8),
            };
            let offset = next.next_multiple_of(alignment);
            next = offset + size;
            Parameter { name: Name::new(name.as_bytes()), form, offset }
        };
        let (outputs, mut parameters): (Vec<_>, Vec<_>) = parameters
            .split_terminator(' ')
            .map(place)
            .partition(|parameter| matches!(parameter.form, b'o' | b'n'));
        let inputs = parameters.len();
        parameters.extend(outputs);
        Self { parameters, inputs }
    }

    /// # Safety
    /// `block` is null, or holds the arguments of a call in progress that has this signature.
    pub unsafe fn arguments(&self, block: *const u8) -> Arguments<'_> {
        static NONE: Signature = Signature { parameters: Vec::new(), inputs: 0 };
        Arguments { signature: if block.is_null() { &NONE } else { self }, block }
    }
}

#[derive(Clone, Copy)]
pub struct Arguments<'a> {
    signature: &'a Signature,
    block: *const u8,
}

impl Arguments<'_> {
    /// A number, pointer or handle. What the call puts somewhere means nothing before it returns.
    pub fn get(self, name: &str) -> Option<u64> {
        let mut parameters = self.signature.parameters.iter();
        match self.read(parameters.find(|parameter| parameter.name.text == name.as_bytes())?)? {
            Value::Unsigned(word) | Value::Address(word) => Some(word),
            Value::Signed(number) => Some(number as u64),
            _ => None,
        }
    }

    /// Gives the next event what was passed in or, at the call's end, what came out.
    #[inline]
    pub fn write(self, is_end: bool, thread: &mut Thread) {
        let Signature { parameters, inputs } = self.signature;
        let (inputs, outputs) = parameters.split_at_checked(*inputs).unwrap_or_default();
        if let chosen @ [_, ..] = if is_end { outputs } else { inputs } {
            self.write_each(chosen, thread);
        }
    }

    fn write_each(self, parameters: &[Parameter], thread: &mut Thread) {
        for parameter in parameters {
            if let Some(value) = self.read(parameter) {
                thread.named_argument(parameter.name, value);
            }
        }
    }

    #[inline(always)]
    fn read(self, parameter: &Parameter) -> Option<Value<'static>> {
        // SAFETY: the block has the parameter there, with that type. The call itself writes
        // through an output's pointer, unless that is null.
        unsafe {
            let at = self.block.add(parameter.offset);
            Some(match parameter.form {
                b'z' => Value::Unsigned(*at.cast::<u64>()),
                b'u' => Value::Unsigned((*at.cast::<u32>()).into()),
                b'h' => Value::Unsigned((*at.cast::<u16>()).into()),
                b'b' => Value::Unsigned((*at).into()),
                b'i' => Value::Signed((*at.cast::<i32>()).into()),
                b'd' => Value::Extent(*at.cast()),
                b'o' => Value::Address(*(*at.cast::<*const u64>()).as_ref()?),
                b'n' => Value::Unsigned(*(*at.cast::<*const u64>()).as_ref()?),
                _ => Value::Address(*at.cast()),
            })
        }
    }
}
