//! Text as editors save it: UTF-8 or UTF-16 with a byte-order mark, or Windows' own code page.

use super::Stream;
use encoding_rs::{Decoder, DecoderResult, UTF_8, WINDOWS_1252};
use std::io::{self, Read};

const CHUNK_BYTES: u64 = 128 << 10;

pub struct Text {
    pub stream: Stream,
    decoder: Decoder,
    chunk: Vec<u8>,
}

impl Text {
    pub fn new(stream: Stream) -> Self {
        Self { stream, decoder: UTF_8.new_decoder(), chunk: Vec::new() }
    }

    /// Returns false at the end.
    pub fn append_to(&mut self, text: &mut String) -> io::Result<bool> {
        self.chunk.clear();
        self.stream.by_ref().take(CHUNK_BYTES).read_to_end(&mut self.chunk)?;
        decode(&mut self.decoder, &self.chunk, text);
        Ok(!self.chunk.is_empty())
    }
}

pub fn decode_head(bytes: &[u8]) -> String {
    let mut text = String::new();
    decode(&mut UTF_8.new_decoder(), bytes, &mut text);
    text
}

/// Bytes that are not UTF-8 are taken as Windows-1252, which is what a spreadsheet's plain "CSV" is.
fn decode(decoder: &mut Decoder, mut bytes: &[u8], text: &mut String) {
    // The decoder touches all the spare room of its output on each call, so that is kept small.
    let mut piece = [0; 8 << 10];
    let Ok(piece) = str::from_utf8_mut(&mut piece) else { return };
    while !bytes.is_empty() {
        let (result, read, written) =
            decoder.decode_to_str_without_replacement(bytes, piece, false);
        text.push_str(&piece[..written]);
        if let DecoderResult::Malformed(length, after) = result {
            let end = read.saturating_sub(after.into());
            match end.checked_sub(length.into()).filter(|_| decoder.encoding() == UTF_8) {
                Some(start) => {
                    text.push_str(&WINDOWS_1252.decode_without_bom_handling(&bytes[start..end]).0)
                }
                None => text.push(char::REPLACEMENT_CHARACTER),
            }
        }
        bytes = &bytes[read..];
    }
}
