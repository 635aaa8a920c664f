//! Reads a call's arguments from the block in which a library hands them to its tools.
//!
//! A parameter is written `name:type`. With no type it is a pointer or a handle. Otherwise: `z` a
//! size, `u`, `h` and `b` unsigned of 32, 16 and 8 bits, `i` an int, `d` three sizes, `v` a pointer
//! to pointers, and `o` and `n` a pointer to where the call puts a pointer or a size.

use crate::argument::Value;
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
    name: &'static str,
    form: u8,
    offset: usize,
}

pub struct Signature(Vec<Parameter>);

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
            Parameter { name, form, offset }
        };
        Self(parameters.split_terminator(' ').map(place).collect())
    }

    /// # Safety
    /// `block` is null, or holds the arguments of a call in progress that has this signature.
    pub unsafe fn arguments(&self, block: *const u8) -> Arguments<'_> {
        Arguments { parameters: if block.is_null() { &[] } else { &self.0 }, block }
    }
}

#[derive(Clone, Copy)]
pub struct Arguments<'a> {
    parameters: &'a [Parameter],
    block: *const u8,
}

impl Arguments<'_> {
    /// A number, pointer or handle. What the call puts somewhere means nothing before it returns.
    pub fn get(self, name: &str) -> Option<u64> {
        match self.read(self.parameters.iter().find(|parameter| parameter.name == name)?)? {
            Value::Unsigned(word) | Value::Address(word) => Some(word),
            Value::Signed(number) => Some(number as u64),
            _ => None,
        }
    }

    /// Gives the next event what was passed in or, at the call's end, what came out.
    pub fn write(self, outputs: bool, thread: &mut Thread) {
        for parameter in self
            .parameters
            .iter()
            .filter(|parameter| matches!(parameter.form, b'o' | b'n') == outputs)
        {
            if let Some(value) = self.read(parameter) {
                thread.argument(parameter.name, value);
            }
        }
    }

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
