//! Stacks, locations and symbols as rows of varints. A sampled run defines several for each sample,
//! and as JSON they would outweigh the samples many times.
//!
//! A table is a byte that gives its sort, and then rows. Each row opens with its id, as the
//! difference from that of the row before.

use super::varint::{self, put, take, take_u32, unzigzag, zigzag};
use crate::code::{Frame, Location, Symbol};
use crate::{Fact, LocationId, ModuleId, NameId, StackId};

const LOCATIONS: u8 = 1;
const SYMBOLS: u8 = 2;
const STACKS: u8 = 3;

/// The rows that are to go into one block.
#[derive(Default)]
pub struct Tables {
    locations: Table,
    symbols: Table,
    stacks: Table,
}

#[derive(Default)]
struct Table {
    rows: Vec<u8>,
    id: u32,
    /// The latest id of another sort in the rows. New ones are mostly the next after it.
    reference: u32,
}

impl Tables {
    /// Returns false if the fact is of another sort.
    pub fn add(&mut self, fact: &Fact) -> bool {
        match fact {
            Fact::Location(id, Location { module, address }) => {
                let rows = self.locations.begin_row(id.0);
                put(rows, module.map_or(0, |module| u64::from(module.0) + 1));
                put(rows, *address);
            }
            Fact::Symbols(id, symbols) => {
                put(self.symbols.begin_row(id.0), symbols.len() as u64);
                for Symbol { function, file, line } in symbols {
                    self.symbols.refer_to(function.0);
                    put(&mut self.symbols.rows, file.0.into());
                    put(&mut self.symbols.rows, (*line).into());
                }
            }
            Fact::Stack(id, Frame(location, caller)) => {
                put(self.stacks.begin_row(id.0), step(caller.0, id.0));
                self.stacks.refer_to(location.0);
            }
            _ => return false,
        }
        true
    }

    pub fn bytes(&self) -> usize {
        self.locations.rows.len() + self.symbols.rows.len() + self.stacks.rows.len()
    }

    /// Writes an entry of a definitions block for each table that has rows.
    pub fn write(self, out: &mut Vec<u8>) {
        let tables = [(LOCATIONS, self.locations), (SYMBOLS, self.symbols), (STACKS, self.stacks)];
        for (sort, table) in tables.into_iter().filter(|(_, table)| !table.rows.is_empty()) {
            put(out, 0);
            varint::put_bytes(out, &[&[sort], &table.rows[..]].concat());
        }
    }
}

impl Table {
    fn begin_row(&mut self, id: u32) -> &mut Vec<u8> {
        put(&mut self.rows, step(std::mem::replace(&mut self.id, id), id));
        &mut self.rows
    }

    fn refer_to(&mut self, id: u32) {
        put(&mut self.rows, step(std::mem::replace(&mut self.reference, id), id));
    }
}

fn step(from: u32, to: u32) -> u64 {
    zigzag(to.wrapping_sub(from).cast_signed().into())
}

fn take_step(rows: &mut &[u8]) -> Option<u32> {
    Some(unzigzag(take(rows)?) as u32)
}

/// Gives nothing for a sort that it does not know.
pub fn decode(sort: u8, mut rows: &[u8]) -> impl Iterator<Item = Fact> {
    let (mut id, mut reference) = (0u32, 0u32);
    std::iter::from_fn(move || {
        let rows = &mut rows;
        id = id.wrapping_add(take_step(rows)?);
        let mut take_reference = |rows: &mut &[u8]| {
            reference = reference.wrapping_add(take_step(rows)?);
            Some(reference)
        };
        Some(match sort {
            LOCATIONS => {
                let module = take(rows)?.checked_sub(1).map(|module| ModuleId(module as u32));
                Fact::Location(LocationId(id), Location { module, address: take(rows)? })
            }
            SYMBOLS => {
                let symbols = (0..take(rows)?).map(|_| {
                    let function = NameId(take_reference(rows)?);
                    Some(Symbol { function, file: NameId(take_u32(rows)?), line: take_u32(rows)? })
                });
                Fact::Symbols(LocationId(id), symbols.collect::<Option<_>>()?)
            }
            STACKS => {
                let caller = StackId(id.wrapping_sub(take_step(rows)?));
                Fact::Stack(StackId(id), Frame(LocationId(take_reference(rows)?), caller))
            }
            _ => return None,
        })
    })
}

#[cfg(test)]
mod tests {
    use super::super::definitions::{self, Encoder};
    use super::*;
    use crate::Definition;

    #[test]
    fn facts_come_back_as_they_were_and_a_cut_table_invents_none() {
        let symbol = |function, line| Symbol { function: NameId(function), file: NameId(3), line };
        let facts = [
            Fact::Location(
                LocationId(7),
                Location { module: Some(ModuleId(0)), address: u64::MAX },
            ),
            Fact::Location(LocationId(u32::MAX), Location::default()),
            Fact::Symbols(LocationId(7), vec![symbol(900, 12), symbol(2, u32::MAX)]),
            Fact::Symbols(LocationId(1), Vec::new()),
            Fact::Stack(StackId(300), Frame(LocationId(u32::MAX), StackId(0))),
            Fact::Stack(StackId(2), Frame(LocationId(7), StackId(300))),
        ];
        let (mut encoder, mut payload) = (Encoder::default(), Vec::new());
        let given = facts.clone().map(Definition::Fact);
        given.iter().for_each(|definition| encoder.add(definition).unwrap());
        encoder.finish(&mut payload);
        let mut read = Vec::new();
        definitions::decode(&payload, |definition| read.push(definition)).unwrap();
        assert_eq!(read, given);

        let mut tables = Tables::default();
        assert!(tables.add(&facts[2]));
        let rows = &tables.symbols.rows;
        assert!((0..rows.len()).all(|length| decode(SYMBOLS, &rows[..length]).next().is_none()));
    }
}
