//! One event of Chrome's trace format. Its values stay as they are written until they are needed,
//! because producers disagree on their types, and because a timestamp must not become a float.

use crate::input::{json, number};
use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;
use spanwise_trace::Nanos;
use std::borrow::Cow;
use std::fmt;

pub type Field<'a> = Option<&'a RawValue>;

#[derive(Deserialize)]
#[serde(expecting = "an event")]
pub struct Record<'a> {
    #[serde(borrow)]
    pub ph: Field<'a>,
    pub cat: Field<'a>,
    pub name: Field<'a>,
    pub pid: Field<'a>,
    pub tid: Field<'a>,
    pub id: Field<'a>,
    ts: Field<'a>,
    dur: Field<'a>,
    args: Option<Args<'a>>,
}

impl<'a> Record<'a> {
    pub fn start(&self) -> Option<Nanos> {
        number::scaled(&text(self.ts), 3)
    }

    pub fn times(&self) -> Option<(Nanos, Nanos)> {
        let start = self.start()?;
        Some((start, start.checked_add(number::scaled(&text(self.dur), 3)?)?))
    }

    pub fn args(&self) -> &[(Cow<'a, str>, &'a RawValue)] {
        self.args.as_ref().map_or(&[], |args| &args.0)
    }

    pub fn arg(&self, key: &str) -> Field<'a> {
        self.args().iter().find(|(known, _)| known == key).map(|(_, value)| *value)
    }

    pub fn number(&self, key: &str) -> Option<u64> {
        number::scaled(&text(self.arg(key)), 0)
    }
}

/// Empty for a field that is not there.
pub fn text(field: Field<'_>) -> Cow<'_, str> {
    field.map(json::text).unwrap_or_default()
}

struct Args<'a>(Vec<(Cow<'a, str>, &'a RawValue)>);

impl<'de: 'a, 'a> Deserialize<'de> for Args<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Args(Vec::with_capacity(16)))
    }
}

impl<'de: 'a, 'a> Visitor<'de> for Args<'a> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object of arguments")
    }

    fn visit_map<M: MapAccess<'de>>(mut self, mut map: M) -> Result<Self, M::Error> {
        #[derive(Deserialize)]
        struct Key<'a>(#[serde(borrow)] Cow<'a, str>);
        while let Some((Key(key), value)) = map.next_entry()? {
            self.0.push((key, value));
        }
        Ok(self)
    }
}
