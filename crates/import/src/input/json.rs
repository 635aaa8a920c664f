//! Walks a JSON document of any size. The outer arrays and objects are followed here; each record
//! in them is parsed by serde, in place, from a buffer that always holds the longest one allowed.

use super::text::Text;
use super::{Stream, mend};
use crate::limits::{NESTING, RECORD_BYTES};
use crate::problem::{Problem, Result};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use std::borrow::Cow;

const BUFFER_BYTES: usize = 4 * RECORD_BYTES;

pub struct Json {
    text: Text,
    buffer: String,
    /// The next byte in `buffer`.
    position: usize,
    /// That of the buffer's first byte.
    line: u64,
    depth: usize,
    holds_the_end: bool,
}

impl Json {
    pub fn new(stream: Stream) -> Self {
        let (text, buffer) = (Text::new(stream), String::new());
        Self { text, buffer, position: 0, line: 1, depth: 0, holds_the_end: false }
    }

    /// The first byte of what comes next.
    pub fn peek(&mut self) -> Result<u8> {
        loop {
            let rest = self.buffer.as_bytes()[self.position..].trim_ascii_start();
            self.position = self.buffer.len() - rest.len();
            if rest.len() > RECORD_BYTES || self.holds_the_end {
                // A file system may fill what a crash left unwritten with zeroes.
                return rest.first().copied().filter(|&byte| byte != 0).ok_or(Problem::Cut);
            }
            self.line = self.line_at(self.position);
            self.buffer.drain(..std::mem::take(&mut self.position));
            while self.buffer.len() < BUFFER_BYTES && !self.holds_the_end {
                self.holds_the_end = !self.text.append_to(&mut self.buffer)?;
            }
        }
    }

    /// `member` must consume the value of the key that it is given.
    pub fn object(&mut self, mut member: impl FnMut(&mut Self, &str) -> Result<()>) -> Result<()> {
        self.list(b'{', b'}', |json| {
            let key: String = json.record()?;
            json.expect(b':')?;
            member(json, &key)
        })
    }

    /// `element` must consume one value.
    pub fn array(&mut self, element: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        self.list(b'[', b']', element)
    }

    /// Passes over a value of any size.
    pub fn skip(&mut self) -> Result<()> {
        match self.peek()? {
            b'{' => self.object(|json, _| json.skip()),
            b'[' => self.array(Self::skip),
            _ => self.record::<IgnoredAny>().map(drop),
        }
    }

    pub fn record<'a, T: Deserialize<'a>>(&'a mut self) -> Result<T> {
        self.peek()?;
        let rest = &self.buffer[self.position..];
        let mut values = serde_json::Deserializer::from_str(rest).into_iter();
        let parsed = values.next().ok_or(Problem::Cut)?;
        let length =
            parsed.as_ref().map_or_else(|error| offset(rest, error), |_| values.byte_offset());
        let line = || self.line_at(self.position);
        if nests_deeper(&rest.as_bytes()[..length], NESTING - self.depth) {
            return Err(Problem::too_deep(line()));
        } else if length > RECORD_BYTES {
            return Err(Problem::too_long(&format!("the value on line {}", line())));
        }
        let is_last =
            || self.holds_the_end && length >= rest.trim_end_matches(['\0', '\n', '\r']).len();
        match parsed {
            // A number that ends the file may lack digits.
            Ok(_) if length == rest.len() && !rest.ends_with(['}', ']']) => Err(Problem::Cut),
            Ok(record) => {
                self.position += length;
                Ok(record)
            }
            Err(error) if error.is_eof() || error.is_syntax() && is_last() => Err(Problem::Cut),
            Err(error) => {
                let message = error.to_string();
                let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
                Err(self.invalid(self.position + length.saturating_sub(1), cause))
            }
        }
    }

    /// After a record has failed, overwrites its first fault if that is one that PyTorch commits:
    /// a bare `inf` or `nan`, a path's backslash, or a control character in a name.
    pub fn mend(&mut self) -> bool {
        let rest = &self.buffer[self.position..];
        let mut values = serde_json::Deserializer::from_str(rest).into_iter::<IgnoredAny>();
        let Some(Err(error)) = values.next() else { return false };
        let end = self.position + offset(rest, &error);
        let Some((place, mended)) = mend::fault_before(self.buffer.as_bytes(), end) else {
            return false;
        };
        self.buffer.replace_range(place, &mended);
        true
    }

    /// Checks that nothing follows the document, and that it was unpacked whole.
    pub fn finish(&mut self) -> Result<()> {
        match self.peek() {
            Ok(_) => Err(self.invalid(self.position, "more follows the end of the document")),
            Err(Problem::Cut) if !self.text.stream.is_cut => Ok(()),
            Err(problem) => Err(problem),
        }
    }

    fn list(
        &mut self,
        open: u8,
        close: u8,
        mut item: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        self.expect(open)?;
        if self.depth == NESTING {
            return Err(Problem::too_deep(self.line_at(self.position)));
        }
        self.depth += 1;
        // This lets a comma stand before the bracket, as it does once a last record is deleted.
        while self.peek()? != close {
            item(self)?;
            if self.peek()? != close {
                self.expect(b',')?;
            }
        }
        self.depth -= 1;
        self.expect(close)
    }

    fn expect(&mut self, byte: u8) -> Result<()> {
        if self.peek()? != byte {
            return Err(self.invalid(self.position, &format!("expected `{}`", char::from(byte))));
        }
        self.position += 1;
        Ok(())
    }

    fn line_at(&self, position: usize) -> u64 {
        self.line + memchr::memchr_iter(b'\n', &self.buffer.as_bytes()[..position]).count() as u64
    }

    /// Quotes the place, since the whole file may be one line.
    fn invalid(&self, position: usize, cause: &str) -> Problem {
        let around = position.saturating_sub(30)..self.buffer.len().min(position + 10);
        let near = String::from_utf8_lossy(&self.buffer.as_bytes()[around]);
        let near = near.split_whitespace().collect::<Vec<_>>().join(" ");
        Problem::Invalid(format!(
            "line {}, near `{near}`: {cause}; mend the JSON there, or export the trace again",
            self.line_at(position)
        ))
    }
}

/// A string's own text, or any other value as it is written.
pub fn text(value: &RawValue) -> Cow<'_, str> {
    let written = value.get();
    match written.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(inner) if inner.contains('\\') => {
            serde_json::from_str(written).map_or(inner.into(), Cow::Owned)
        }
        inner => inner.unwrap_or(written).into(),
    }
}

/// How much of the text was read before the error.
fn offset(text: &str, error: &serde_json::Error) -> usize {
    let earlier = text.split_inclusive('\n').take(error.line().saturating_sub(1));
    text.len().min(earlier.map(str::len).sum::<usize>() + error.column())
}

fn nests_deeper(json: &[u8], limit: usize) -> bool {
    if memchr::memchr2_iter(b'[', b'{', json).nth(limit).is_none() {
        return false;
    }
    let (mut depth, mut in_string, mut escaped) = (0usize, false, false);
    json.iter().any(|&byte| {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = true,
            b'"' => in_string = !in_string,
            b'[' | b'{' if !in_string => depth += 1,
            b']' | b'}' if !in_string => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth > limit
    })
}
