//! The ways in which real PyTorch traces fail to be JSON.

use std::ops::Range;

const NOT_NUMBERS: [&str; 6] = ["inf", "-inf", "nan", "-nan", "Infinity", "-Infinity"];

/// `end` is where the parser stopped. Returns ASCII bytes near there, and as many to put instead.
pub fn fault_before(json: &[u8], end: usize) -> Option<(Range<usize>, String)> {
    let last = end.checked_sub(1)?;
    let in_word = |byte: &&u8| byte.is_ascii_alphabetic() || **byte == b'-';
    let start = end - json[..end].iter().rev().take_while(in_word).count();
    let word = start..start + json[start..].iter().take_while(in_word).count();
    if last > 0 && json[last - 1] == b'\\' {
        Some((last - 1..last, "/".into()))
    } else if NOT_NUMBERS
        .iter()
        .any(|known| json[word.clone()].eq_ignore_ascii_case(known.as_bytes()))
    {
        let width = word.len();
        Some((word, format!("{:width$}", "\"\"")))
    } else {
        // A line's end more likely means that a quote is missing.
        let is_control =
            |&at: &usize| json.get(at).is_some_and(|byte| matches!(byte, 1..=9 | 11..32));
        [last, end].into_iter().find(is_control).map(|at| (at..at + 1, " ".into()))
    }
}
