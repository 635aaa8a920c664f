//! Builds scripts for the simulated SDK from tests/rocprofiler/layouts.txt.

use crate::harness::source;
use std::collections::BTreeMap;

/// In the order of the file's columns.
pub const VERSIONS: [&str; 5] = ["0.4", "0.5", "0.6", "1.0", "1.2"];

pub const ENTER: u32 = 1;
pub const EXIT: u32 = 2;
/// The handles of the agents that every script has, for the KFD nodes 0, 1 and 2.
pub const AGENTS: [u64; 3] = [0xa5, 0xa3, 0xa9];

/// What a member holds.
#[derive(Clone, Copy)]
pub enum Field<'a> {
    Word(u64),
    Half(u32),
    Extent([u32; 3]),
    /// A word in one of the script's other forms.
    Written(&'a str),
}

/// The words of a structure, as a script has them. What is not set is a pattern that shows.
pub fn words(size: usize, fields: &[(usize, Field)]) -> String {
    let (mut halves, mut written) = (vec![0xeeee_eeee; size.div_ceil(8) * 2], BTreeMap::new());
    for &(offset, field) in [(0, Field::Word(size as u64))].iter().chain(fields) {
        let at = &mut halves[offset / 4..];
        match field {
            Field::Word(word) => at[..2].copy_from_slice(&[word as u32, (word >> 32) as u32]),
            Field::Half(half) => at[0] = half,
            Field::Extent(extent) => at[..3].copy_from_slice(&extent),
            Field::Written(text) => _ = written.insert(offset / 8, text),
        }
    }
    let word = |(index, pair): (usize, &[u32])| match written.get(&index) {
        Some(&text) => text.to_owned(),
        None => format!("{:x}{:08x}", pair[1], pair[0]),
    };
    halves.chunks(2).enumerate().map(word).collect::<Vec<_>>().join(" ")
}

pub struct Script {
    pub text: String,
    version: &'static str,
    layouts: String,
}

impl Script {
    /// Has the version, its kinds and the agents; HSA and HIP have registered.
    pub fn new(version: &'static str) -> Self {
        let layouts = std::fs::read_to_string(source("tests/rocprofiler/layouts.txt")).unwrap();
        let mut script = Self { text: String::new(), version, layouts };
        let number = version.replace('.', "0").parse::<u32>().unwrap() * 100;
        script.line(&format!("version {number} {}", script.offset("client_id_t", "name")));
        let record = "callback_tracing_record_t";
        let offsets = ["kind", "operation", "phase", "payload"]
            .map(|member| script.offset(record, member).to_string());
        script.line(&format!("record {} {}", script.size(record), offsets.join(" ")));
        for (step, prefix) in [("kind", "CALLBACK_TRACING_"), ("buffer_kind", "BUFFER_TRACING_")] {
            for (name, number) in script.enumerators(prefix) {
                script.line(&format!("{step} {number} {name}"));
            }
        }
        for (node, handle) in (0..).zip(AGENTS) {
            let kind = Field::Half(if node == 0 { 1 } else { 2 });
            let members =
                [("id", Field::Word(handle)), ("type", kind), ("node_id", Field::Half(node))];
            let agent = words(script.size("agent_v0_t"), &script.place("agent_v0_t", 0, &members));
            script.line(&format!("agent {agent}"));
        }
        script.line("register 1\nregister 2");
        script
    }

    pub fn line(&mut self, line: &str) {
        self.text += line;
        self.text.push('\n');
    }

    /// The number of an enumerator, such as `CALLBACK_TRACING_CODE_OBJECT`.
    pub fn number(&self, name: &str) -> Option<u32> {
        self.enumerators(name).remove("")
    }

    /// The payload is the structure `callback_tracing_NAME_data_t`.
    pub fn payload(
        &self,
        name: &str,
        members: &[(&str, Field)],
        inner: &[(usize, Field)],
    ) -> String {
        let structure = format!("callback_tracing_{name}_data_t");
        words(self.size(&structure), &[&self.place(&structure, 0, members), inner].concat())
    }

    /// `(operation, phase)` for each callback that has this slot and payload.
    pub fn callbacks(&mut self, kind: &str, steps: &[(u32, u32)], slot: u32, payload: &str) {
        let kind = self.number(&format!("CALLBACK_TRACING_{kind}")).unwrap();
        for (operation, phase) in steps {
            self.line(&format!("callback {kind} {operation} {phase} {slot} {payload}"));
        }
    }

    /// The members' offsets, for a structure that begins at `start`.
    pub fn place<'a>(
        &self,
        structure: &str,
        start: usize,
        members: &[(&str, Field<'a>)],
    ) -> Vec<(usize, Field<'a>)> {
        members.iter().map(|&(name, field)| (start + self.offset(structure, name), field)).collect()
    }

    pub fn size(&self, structure: &str) -> usize {
        self.rows(structure).last().unwrap()[1].parse().unwrap()
    }

    /// A later row lists only what has changed.
    pub fn offset(&self, structure: &str, member: &str) -> usize {
        let members = self.rows(structure).concat();
        let offset =
            members.iter().rev().find_map(|word| word.strip_prefix(member)?.strip_prefix('@'));
        offset.unwrap_or_else(|| panic!("no {member} in {structure}")).parse().unwrap()
    }

    /// Those up to this version.
    fn rows(&self, structure: &str) -> Vec<Vec<&str>> {
        let lines =
            self.layouts.lines().skip_while(|line| line.split(' ').next() != Some(structure));
        let rows = lines.skip(1).take_while(|line| line.starts_with(' '));
        let rows = rows.map(|row| row.split_whitespace().collect::<Vec<_>>());
        rows.filter(|row| row[0] <= self.version).collect()
    }

    /// Those that this version has, without the prefix.
    fn enumerators(&self, prefix: &str) -> BTreeMap<String, u32> {
        let column = VERSIONS.iter().position(|&version| version == self.version).unwrap();
        let enumerator = |line: &str| {
            let mut words = line.strip_prefix(prefix)?.split(' ');
            Some((words.next()?.to_owned(), words.nth(column)?.parse().ok()?))
        };
        self.layouts.lines().filter_map(enumerator).collect()
    }
}
