//! Decodes `co_linetable`. An instruction is given by its index, in units of two bytes.

/// `None` for an instruction that belongs to no line.
pub fn line_of(minor: u8, table: &[u8], first_line: u32, instruction: u64) -> Option<u32> {
    let offset =
        if minor == 10 { by_pairs(table, instruction) } else { by_locations(table, instruction) };
    first_line.checked_add_signed(offset?)
}

/// 3.10: pairs of a length in bytes and a change of line.
fn by_pairs(table: &[u8], instruction: u64) -> Option<i32> {
    const NO_LINE: i8 = -128;
    let (mut end, mut line) = (0, 0);
    for &[length, change] in table.as_chunks().0 {
        let change = Some(change as i8).filter(|&change| change != NO_LINE);
        line += i32::from(change.unwrap_or(0));
        end += u64::from(length);
        if instruction < end / 2 {
            return change.map(|_| line);
        }
    }
    None
}

/// Later versions: the first byte of an entry, and no other, has its top bit set. It holds a form
/// in four bits and a length in three.
fn by_locations(table: &[u8], instruction: u64) -> Option<i32> {
    const NO_LINE: u8 = 15;
    let (mut end, mut line) = (0, 0_i32);
    for entry in table.chunk_by(|_, next| next & 0x80 == 0) {
        let form = entry[0] >> 3 & 15;
        line = line.checked_add(match form {
            10..=12 => i32::from(form - 10),
            13 | 14 => signed_varint(&entry[1..]),
            _ => 0,
        })?;
        end += u64::from(entry[0] & 7) + 1;
        if instruction < end {
            return (form != NO_LINE).then_some(line);
        }
    }
    None
}

/// Six bits to a byte, the lowest first, and the lowest of all is the sign.
fn signed_varint(bytes: &[u8]) -> i32 {
    let mut value = 0;
    for (index, byte) in bytes.iter().take(5).enumerate() {
        value |= i32::from(byte & 63) << (6 * index);
        if byte & 64 == 0 {
            break;
        }
    }
    if value & 1 == 0 { value >> 1 } else { -(value >> 1) }
}
