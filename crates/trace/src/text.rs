//! Names are any bytes. These make them fit for an output without losing any.

use std::borrow::Cow;
use std::fmt::Write;

/// The text itself, with each byte that is not UTF-8 written as `\xNN`.
pub fn to_utf8(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = str::from_utf8(bytes) {
        return Cow::Borrowed(text);
    }
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        chunk.invalid().iter().for_each(|byte| _ = write!(text, "\\x{byte:02x}"));
    }
    Cow::Owned(text)
}

/// Whether a terminal would obey the character, or reorder the line for it, instead of showing it.
pub fn is_unprintable(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The text with escapes in place of what is unprintable.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unprintable) {
        return Cow::Borrowed(text);
    }
    let mut escaped = String::new();
    for character in text.chars() {
        match character {
            '\n' | '\r' | '\t' => escaped.extend(character.escape_default()),
            _ if character.is_ascii_control() => _ = write!(escaped, "\\x{:02x}", character as u8),
            _ if is_unprintable(character) => escaped.extend(character.escape_unicode()),
            _ => escaped.push(character),
        }
    }
    Cow::Owned(escaped)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_cannot_be_shown_is_escaped() {
        assert_eq!(to_utf8(b"caf\xc3\xa9 \xff\xc3 \n"), "café \\xff\\xc3 \n");
        assert_eq!(printable("é\u{1b}[2J\n\u{9b}\u{202e}\\"), r"é\x1b[2J\n\u{9b}\u{202e}\");
    }
}
