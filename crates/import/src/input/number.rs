//! Decimal numbers, read without floating point: an `f64` cannot hold a timestamp's nanoseconds.

/// The number times ten to the power of `scale`, to the nearest whole number.
pub fn scaled(text: &str, scale: i32) -> Option<u64> {
    Decimal::parse(text)?.scaled(scale)
}

struct Decimal {
    digits: u128,
    /// Of the last digit.
    exponent: i32,
}

impl Decimal {
    fn parse(text: &str) -> Option<Self> {
        let (mut digits, mut exponent, mut in_fraction, mut has_digit) =
            (0u128, 0i32, false, false);
        for (index, byte) in text.bytes().enumerate() {
            match byte {
                b'0'..=b'9' if digits < 1 << 120 => {
                    digits = digits * 10 + u128::from(byte - b'0');
                    exponent -= i32::from(in_fraction);
                    has_digit = true;
                }
                b'0'..=b'9' if in_fraction => {}
                b'.' if !in_fraction => in_fraction = true,
                b'e' | b'E' => {
                    exponent = exponent.checked_add(text[index + 1..].parse().ok()?)?;
                    break;
                }
                _ => return None,
            }
        }
        has_digit.then_some(Self { digits, exponent })
    }

    fn scaled(&self, scale: i32) -> Option<u64> {
        let exponent = self.exponent.checked_add(scale)?;
        let value = match 10u128.checked_pow(exponent.unsigned_abs()) {
            Some(power) if exponent >= 0 => self.digits.checked_mul(power)?,
            Some(power) => (self.digits + power / 2) / power,
            None if exponent < 0 => 0,
            None => return None,
        };
        value.try_into().ok()
    }
}

#[derive(Debug, PartialEq)]
pub enum Flaw {
    NotANumber,
    /// Scientific notation that leaves out the last digits.
    Rounded,
}

/// A whole number, in any form that a spreadsheet gives it. `mark` is the decimal mark that the
/// file is likely to use; it decides only what could be read both ways, such as `24.000`.
pub fn whole(cell: &str, mark: char) -> Result<u64, Flaw> {
    if let Ok(number) = cell.parse() {
        return Ok(number);
    }
    if let Some(hexadecimal) = cell.strip_prefix("0x").or(cell.strip_prefix("0X")) {
        return u64::from_str_radix(hexadecimal, 16).or(Err(Flaw::NotANumber));
    }
    let exact = |mark| {
        let decimal = Decimal::parse(&plain(cell, mark)?)?;
        let unit = 10u128.checked_pow(decimal.exponent.unsigned_abs())?;
        match decimal.exponent {
            1.. => Some(Err(Flaw::Rounded)),
            _ => decimal.scaled(0).filter(|_| decimal.digits % unit == 0).map(Ok),
        }
    };
    exact(mark).or_else(|| exact(other(mark))).unwrap_or(Err(Flaw::NotANumber))
}

/// The same for a number that may have a fraction.
pub fn real(cell: &str, mark: char) -> Option<f64> {
    [mark, other(mark)].into_iter().find_map(|mark| plain(cell, mark)?.parse().ok())
}

fn other(mark: char) -> char {
    if mark == '.' { ',' } else { '.' }
}

/// With a point for `mark`, and without the separators of thousands, if those are in place.
fn plain(cell: &str, mark: char) -> Option<String> {
    let (integer, fraction) = cell.split_once(mark).unzip();
    let separators = [other(mark), ' ', '\u{a0}', '\u{202f}', '\'', '’'];
    let mut groups = integer.unwrap_or(cell).split(separators);
    let first = groups.next()?;
    let mut plain = first.to_owned();
    for group in groups {
        let fits = group.len() == 3 && (1..=3).contains(&first.trim_start_matches('-').len());
        plain += fits.then_some(group)?;
    }
    plain.extend(fraction.into_iter().flat_map(|fraction| [".", fraction]));
    Some(plain)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn microseconds_since_1970_keep_their_nanoseconds() {
        assert_eq!(scaled("1682725898236567.123", 3), Some(1_682_725_898_236_567_123));
        assert_eq!(scaled("1.682725898236567e15", 3), Some(1_682_725_898_236_567_000));
        assert_eq!(scaled("0.76899999999999999999999999999999999999999999", 3), Some(769));
        assert_eq!(scaled("5e-400", 3), Some(0));
        for wrong in ["", ".", "-1", "1e400", "1e", "null", "99999999999999999999", "1e2147483647"]
        {
            assert_eq!(scaled(wrong, 3), None, "{wrong}");
        }
    }

    #[test]
    fn whole_numbers_survive_a_spreadsheets_formats() {
        for cell in ["1,234,567", "1.234.567", "1 234 567,00", "1234567.0", "1.234567E+06"] {
            assert_eq!([whole(cell, '.'), whole(cell, ',')], [Ok(1_234_567), Ok(1_234_567)]);
        }
        assert_eq!([whole("24.000", '.'), whole("24.000", ',')], [Ok(24), Ok(24_000)]);
        assert_eq!(whole("3,42331E+14", ','), Err(Flaw::Rounded));
        assert_eq!(whole("12,34", '.'), Err(Flaw::NotANumber));
        assert_eq!([real("10,625000", '.'), real("1.024,5", ',')], [Some(10.625), Some(1024.5)]);
    }
}
