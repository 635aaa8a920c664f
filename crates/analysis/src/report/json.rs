//! The report as JSON.

use super::Report;
use spanwise_trace::text::is_unprintable;
use std::io::{self, Write};

impl Report {
    pub fn write_json(&self, out: &mut impl Write) -> io::Result<()> {
        write_json(self, out)
    }
}

pub fn write_json(value: &impl serde::Serialize, out: &mut impl Write) -> io::Result<()> {
    // JSON lets some control characters through that a terminal would obey. In the finished
    // text they can only be inside strings, where an escape means the same.
    for part in serde_json::to_string_pretty(value)?.split_inclusive(needs_escape) {
        match part.char_indices().next_back().filter(|&(_, last)| needs_escape(last)) {
            Some((index, last)) => write!(out, "{}\\u{:04x}", &part[..index], u32::from(last))?,
            None => out.write_all(part.as_bytes())?,
        }
    }
    writeln!(out)
}

fn needs_escape(character: char) -> bool {
    character != '\n' && is_unprintable(character)
}
