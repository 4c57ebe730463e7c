//! TINYINT to BIGINT as text.

/// An optional sign and digits, with no blanks. A fraction must be zeros.
#[inline]
pub fn parse<T: TryFrom<i64>>(text: &[u8]) -> Option<T> {
    match parse_short(text) {
        Some(value) => value,
        None => parse_with_fraction(text).filter(|(_, fraction)| fraction.iter().all(|&digit| digit == b'0'))?.0,
    }
    .try_into()
    .ok()
}

/// As Hive reads a field: any fraction is cut off, so `1.9` is 1 and `.5` is 0.
#[inline]
pub fn parse_truncating<T: TryFrom<i64>>(text: &[u8]) -> Option<T> {
    parse_short(text).or_else(|| Some(parse_with_fraction(text)?.0))?.try_into().ok()
}

#[inline]
pub fn write(value: impl itoa::Integer, out: &mut Vec<u8>) {
    out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
}

/// Writes at least `width` digits.
pub fn write_padded(value: u64, width: usize, out: &mut Vec<u8>) {
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(value);
    out.resize(out.len() + width.saturating_sub(digits.len()), b'0');
    out.extend_from_slice(digits.as_bytes());
}

/// Whether the text is negative, and what follows its sign.
#[inline]
pub(crate) fn split_sign(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [b'-', rest @ ..] => (true, rest),
        [b'+', rest @ ..] => (false, rest),
        _ => (false, text),
    }
}

/// The leading digits, and the rest.
#[inline]
pub(crate) fn split_digits(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(text.iter().position(|byte| !byte.is_ascii_digit()).unwrap_or(text.len()))
}

/// The value of 1 to 18 digits, which cannot overflow.
#[inline]
pub(crate) fn parse_digits(digits: &[u8]) -> Option<i64> {
    if !(1..=18).contains(&digits.len()) {
        return None;
    }
    digits.iter().try_fold(0, |value, byte| {
        let digit = byte.wrapping_sub(b'0');
        (digit < 10).then(|| value * 10 + i64::from(digit))
    })
}

#[inline]
fn parse_short(text: &[u8]) -> Option<i64> {
    match text {
        [b'-', digits @ ..] => parse_digits(digits).map(|value| -value),
        _ => parse_digits(text),
    }
}

#[inline(never)]
fn parse_with_fraction(text: &[u8]) -> Option<(i64, &[u8])> {
    let (negative, unsigned) = split_sign(text);
    let (whole, fraction) = match split_digits(unsigned) {
        (whole @ [_, ..], []) => (whole, &[][..]),
        ([], b".") => return None,
        (whole, [b'.', fraction @ ..]) if fraction.iter().all(u8::is_ascii_digit) => (whole, fraction),
        _ => return None,
    };
    let below = whole.iter().try_fold(0i64, |sum, digit| sum.checked_mul(10)?.checked_sub((digit - b'0').into()))?;
    Some((if negative { below } else { below.checked_neg()? }, fraction))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_and_limits() {
        for (text, exact, cut) in [
            ("+007", Some(7), Some(7)),
            ("-1.00", Some(-1), Some(-1)),
            ("1.", Some(1), Some(1)),
            ("1.9", None, Some(1)),
            (".5", None, Some(0)),
            ("-9223372036854775808", Some(i64::MIN), Some(i64::MIN)),
            ("9223372036854775808", None, None),
            (" 1", None, None),
            ("1e3", None, None),
            ("-", None, None),
            ("-.", None, None),
            ("", None, None),
        ] {
            assert_eq!((parse(text.as_bytes()), parse_truncating(text.as_bytes())), (exact, cut), "{text}");
        }
        assert_eq!(parse::<i8>(b"128"), None);
    }
}
