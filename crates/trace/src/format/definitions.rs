//! The payload of a definitions block: entries of a varint id, a varint length and that many bytes.
//! With an id they are that name; with zero they are a fact, as JSON, so that facts can gain fields.

use super::varint;
use crate::{Definition, NameId};

pub fn encode(definition: &Definition, out: &mut Vec<u8>) -> serde_json::Result<()> {
    match definition {
        Definition::Name(NameId(0), _) => {}
        Definition::Name(id, text) => {
            varint::put(out, id.0.into());
            varint::put_bytes(out, text);
        }
        Definition::Fact(fact) => {
            varint::put(out, 0);
            varint::put_bytes(out, &serde_json::to_vec(fact)?);
        }
    }
    Ok(())
}

/// Skips facts of a sort that it does not know.
pub fn decode(mut payload: &[u8], mut apply: impl FnMut(Definition)) -> Option<()> {
    while !payload.is_empty() {
        match (varint::take_u32(&mut payload)?, varint::take_bytes(&mut payload)?) {
            (0, json) => serde_json::from_slice(json)
                .into_iter()
                .for_each(|fact| apply(Definition::Fact(fact))),
            (id, text) => apply(Definition::Name(NameId(id), text.into())),
        }
    }
    Some(())
}
