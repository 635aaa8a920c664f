//! The arguments of events.

use crate::names::Name;
use crate::thread::Thread;
use spanwise_wire::record::{Form, Record};

#[derive(Clone, Copy)]
pub enum Value<'a> {
    Unsigned(u64),
    Signed(i64),
    Float(f64),
    Bool(bool),
    Address(u64),
    Extent([u32; 3]),
    Text(Name<'a>),
}

impl Thread {
    /// Gives the next event an argument.
    pub fn argument(&mut self, key: impl AsRef<[u8]>, value: Value) {
        self.named_argument(Name::new(key.as_ref()), value);
    }

    /// The same for a key that was hashed beforehand.
    #[inline(always)]
    pub fn named_argument(&mut self, key: Name, value: Value) {
        let (form, value, third) = match value {
            Value::Unsigned(number) => (Form::Unsigned, number, 0),
            Value::Signed(number) => (Form::Signed, number as u64, 0),
            Value::Float(number) => (Form::Float, number.to_bits(), 0),
            Value::Bool(truth) => (Form::Bool, truth.into(), 0),
            Value::Address(address) => (Form::Address, address, 0),
            Value::Extent([x, y, z]) => (Form::Extent, u64::from(x) | u64::from(y) << 32, z),
            Value::Text(text) if self.write_named(text, |text| Record::Text { text }) => {
                (Form::Text, 0, 0)
            }
            Value::Text(_) => return,
        };
        self.write_named(key, |key| Record::Argument { key, form, value, third });
    }
}
