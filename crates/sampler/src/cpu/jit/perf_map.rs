//! `/tmp/perf-PID.map`, as Node.js, the JVM, .NET and Python write it: lines of `START SIZE name`.

use super::Compiled;
use crate::procfs::hex;

/// Returns how many bytes were whole lines.
pub fn parse(bytes: &[u8], mut add: impl FnMut(Compiled)) -> usize {
    let used = bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1);
    String::from_utf8_lossy(&bytes[..used]).lines().filter_map(entry).for_each(&mut add);
    used
}

fn entry(line: &str) -> Option<Compiled> {
    let (start, rest) = line.trim().split_once(' ')?;
    let (size, name) = rest.trim_start().split_once(' ')?;
    Some(Compiled { start: hex(start)?, size: hex(size)?, name: name.trim_start().to_owned() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bad_lines_are_skipped_and_half_a_line_waits() {
        let mut found = Vec::new();
        let text = b"7f00 1a a name\nnonsense\n\n0x10  0x2 \xff\r\n30 4 hal";
        let used = parse(text, |it| found.push((it.start, it.size, it.name)));
        assert_eq!(found, [(0x7f00, 0x1a, "a name".into()), (0x10, 2, "\u{fffd}".into())]);
        assert_eq!(&text[used..], b"30 4 hal");
    }
}
