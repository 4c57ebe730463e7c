//! FLOAT and DOUBLE as Java reads and prints them.

mod digits;

use std::ops::Neg;
use std::str::FromStr;

use self::digits::Digits;
use crate::integer::{self, split_sign};
use crate::string::trim;

/// `f32` or `f64`.
pub trait Float: ryu::Float + FromStr + Into<f64> + Neg<Output = Self> {
    /// The bits of a normal value's significand, the hidden one included.
    const PRECISION: i32;
    /// The power of two of the smallest value above zero.
    const LEAST_EXPONENT: i32;

    fn from_f64(value: f64) -> Self;
}

impl Float for f32 {
    const PRECISION: i32 = 24;
    const LEAST_EXPONENT: i32 = -149;

    fn from_f64(value: f64) -> Self {
        value as Self
    }
}

impl Float for f64 {
    const PRECISION: i32 = 53;
    const LEAST_EXPONENT: i32 = -1074;

    fn from_f64(value: f64) -> Self {
        value
    }
}

/// As Java's parser: blanks around it, an exponent, a trailing `f` or `d`, hex floats, `NaN` and `Infinity`.
#[inline]
pub fn parse<T: Float>(text: &[u8]) -> Option<T> {
    let (negative, unsigned) = split_sign(trim(text));
    let number = match unsigned {
        [number @ .., b'f' | b'F' | b'd' | b'D'] => number,
        _ => unsigned,
    };
    let magnitude = match number {
        [b'0', b'x' | b'X', hex @ ..] => parse_hex(hex)?,
        [b'0'..=b'9' | b'.', ..] => str::from_utf8(number).ok()?.parse().ok()?,
        _ if unsigned == b"NaN" => return Some(T::from_f64(f64::NAN)),
        _ if unsigned == b"Infinity" => T::from_f64(f64::INFINITY),
        _ => return None,
    };
    Some(if negative { -magnitude } else { magnitude })
}

/// Hex digits with an optional point, then `p` and a power of two.
#[cold]
fn parse_hex<T: Float>(text: &[u8]) -> Option<T> {
    let (digits, exponent) = str::from_utf8(text).ok()?.split_once(['p', 'P'])?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let mut exponent = i64::from(exponent.parse::<i32>().ok()?) - 4 * fraction.len() as i64;
    let mut significand = 0u128;
    for digit in whole.chars().chain(fraction.chars()) {
        let digit = u128::from(digit.to_digit(16)?);
        if significand >> 100 == 0 {
            significand = significand << 4 | digit;
        } else {
            // Far below the precision, a digit can only break a tie.
            significand |= u128::from(digit != 0);
            exponent += 4;
        }
    }
    let width = i64::from(128 - significand.leading_zeros());
    let dropped = (width - i64::from(T::PRECISION)).max(i64::from(T::LEAST_EXPONENT) - exponent).max(0);
    if dropped > 0 {
        let shift = dropped.min(120);
        significand = (significand + (1 << (shift - 1)) - 1 + (significand >> shift & 1)) >> shift;
    }
    // Two steps keep each factor finite and normal.
    let exponent = (exponent + dropped).min(2000) as i32;
    let value = significand as f64 * 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2);
    (whole.len() + fraction.len() > 0).then(|| T::from_f64(value))
}

/// As `toString` up to Java 18: plain from 0.001 to below 10^7, else with an exponent, and always with a fraction digit.
pub fn write<T: Float>(value: T, out: &mut Vec<u8>) {
    let wide: f64 = value.into();
    if wide.is_nan() {
        return out.extend_from_slice(b"NaN");
    }
    if wide == 0.0 || (1e-3..1e7).contains(&wide.abs()) {
        return out.extend_from_slice(ryu::Buffer::new().format_finite(value).as_bytes());
    }
    if wide < 0.0 {
        out.push(b'-');
    }
    if wide.is_infinite() {
        return out.extend_from_slice(b"Infinity");
    }
    let Digits { value, exponent } = Digits::of(if wide < 0.0 { -value } else { value });
    let mut buffer = itoa::Buffer::new();
    let (first, rest) = buffer.format(value).split_at(1);
    let fraction = rest.trim_end_matches('0');
    for part in [first, ".", if fraction.is_empty() { "0" } else { fraction }, "E"] {
        out.extend_from_slice(part.as_bytes());
    }
    integer::write(exponent + rest.len() as i32, out);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(value: impl Float) -> String {
        let mut out = Vec::new();
        write(value, &mut out);
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn prints_as_java_does() {
        for expected in ["-0.0", "0.001", "9.9E-4", "9999999.0", "1.0E7", "4.9E-324", "1.9999999999999998E23", "NaN"] {
            assert_eq!(text(parse::<f64>(expected.as_bytes()).unwrap()), expected);
        }
        for expected in ["0.1", "0.001", "1.4E-45", "-3.4028235E38", "2.14748365E9", "1.23456792E8", "-Infinity"] {
            assert_eq!(text(parse::<f32>(expected.as_bytes()).unwrap()), expected);
        }
    }

    #[test]
    fn reads_what_java_reads() {
        for (text, value) in
            [(" 1.5f\n", 1.5), ("+1.e2", 100.0), ("-.5D", -0.5), ("0x1.8p1", 3.0), ("0x1p-1074", 5e-324)]
        {
            assert_eq!(parse(text.as_bytes()), Some(value), "{text}");
        }
        for text in ["", "inf", "nan", "NaNf", "1ff", "--1", "0x10", "0xp1", ".", "1_0"] {
            assert_eq!(parse::<f64>(text.as_bytes()), None, "{text}");
        }
    }
}
