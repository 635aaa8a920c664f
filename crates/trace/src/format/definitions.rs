//! The payload of a definitions block: entries of a varint id, a varint length and that many bytes.
//! With an id they are that name. With zero they are a fact, as JSON, so that facts can gain fields;
//! or, if they do not open with a brace, a table of the numerous facts about [`code`].

use super::{code, varint};
use crate::{Definition, NameId};

/// Collects one block's definitions.
#[derive(Default)]
pub struct Encoder {
    entries: Vec<u8>,
    tables: code::Tables,
}

impl Encoder {
    pub fn add(&mut self, definition: &Definition) -> serde_json::Result<()> {
        match definition {
            Definition::Name(NameId(0), _) => {}
            Definition::Name(id, text) => {
                varint::put(&mut self.entries, id.0.into());
                varint::put_bytes(&mut self.entries, text);
            }
            Definition::Fact(fact) => {
                if !self.tables.add(fact) {
                    varint::put(&mut self.entries, 0);
                    varint::put_bytes(&mut self.entries, &serde_json::to_vec(fact)?);
                }
            }
        }
        Ok(())
    }

    pub fn bytes(&self) -> usize {
        self.entries.len() + self.tables.bytes()
    }

    pub fn finish(mut self, out: &mut Vec<u8>) {
        out.append(&mut self.entries);
        self.tables.write(out);
    }
}

/// Skips facts of a sort that it does not know.
pub fn decode(mut payload: &[u8], mut apply: impl FnMut(Definition)) -> Option<()> {
    while !payload.is_empty() {
        match (varint::take_u32(&mut payload)?, varint::take_bytes(&mut payload)?) {
            (0, [sort, rows @ ..]) if *sort != b'{' => {
                code::decode(*sort, rows).map(Definition::Fact).for_each(&mut apply)
            }
            (0, json) => {
                serde_json::from_slice(json).into_iter().map(Definition::Fact).for_each(&mut apply)
            }
            (id, text) => apply(Definition::Name(NameId(id), text.into())),
        }
    }
    Some(())
}
