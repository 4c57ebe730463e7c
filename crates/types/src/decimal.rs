//! DECIMAL as an unscaled `i128`. Rounding is half away from zero.

use crate::integer::{parse_digits, split_digits, split_sign};

pub const MAX_PRECISION: u8 = 38;

const POWERS_OF_TEN: [i128; MAX_PRECISION as usize + 1] = {
    let mut powers = [1; MAX_PRECISION as usize + 1];
    let mut exponent = 1;
    while exponent < powers.len() {
        powers[exponent] = powers[exponent - 1] * 10;
        exponent += 1;
    }
    powers
};

/// The exponent is at most [`MAX_PRECISION`].
#[inline]
pub fn power_of_ten(exponent: u8) -> i128 {
    POWERS_OF_TEN[usize::from(exponent)]
}

#[inline]
pub fn fits(value: i128, precision: u8) -> bool {
    value.unsigned_abs() < power_of_ten(precision) as u128
}

/// The same number at another scale; `None` on overflow. Follow it with [`fits`].
#[inline]
pub fn rescale(value: i128, from: i32, to: i32) -> Option<i128> {
    let factor = POWERS_OF_TEN.get(to.abs_diff(from) as usize);
    if to >= from {
        return if value == 0 { Some(0) } else { value.checked_mul(*factor?) };
    }
    Some(factor.map_or(0, |&factor| divide_rounding(value, factor)))
}

/// The divisor is not zero.
#[inline]
pub fn divide_rounding(dividend: i128, divisor: i128) -> i128 {
    let quotient = dividend / divisor;
    let remainder = (dividend - quotient * divisor).unsigned_abs();
    let rounds_away = remainder >= divisor.unsigned_abs() - remainder;
    quotient + if rounds_away { dividend.signum() * divisor.signum() } else { 0 }
}

/// The value and scale without trailing fraction zeros.
pub fn normalize(mut value: i128, mut scale: u8) -> (i128, u8) {
    while scale > 0 && value % 10 == 0 {
        value /= 10;
        scale -= 1;
    }
    (value, scale)
}

/// A sign, digits with a point, and an exponent, with no blanks. `None` too if the rounded value does not fit.
#[inline]
pub fn parse(text: &[u8], precision: u8, scale: u8) -> Option<i128> {
    Spelling::scan(text)?.at_scale(scale).filter(|&value| fits(value, precision))
}

/// The value and scale that the text itself has, without trailing fraction zeros and rounded to 38 digits.
pub fn parse_unconstrained(text: &[u8]) -> Option<(i128, u8)> {
    let spelling = Spelling::scan(text)?;
    let finest = (spelling.fraction.len() as i64 - spelling.exponent).clamp(0, MAX_PRECISION.into()) as u8;
    (0..=finest).rev().find_map(|scale| {
        spelling.at_scale(scale).filter(|&value| fits(value, MAX_PRECISION)).map(|value| normalize(value, scale))
    })
}

/// Plain digits, padded to the scale.
pub fn write(value: i128, scale: u8, out: &mut Vec<u8>) {
    let mut buffer = itoa::Buffer::new();
    let digits = match u64::try_from(value.unsigned_abs()) {
        Ok(small) => buffer.format(small),
        Err(_) => buffer.format(value.unsigned_abs()),
    };
    let (whole, fraction) = digits.as_bytes().split_at(digits.len().saturating_sub(scale.into()));
    if value < 0 {
        out.push(b'-');
    }
    out.extend_from_slice(if whole.is_empty() { b"0" } else { whole });
    if scale > 0 {
        out.push(b'.');
        out.resize(out.len() + usize::from(scale) - fraction.len(), b'0');
        out.extend_from_slice(fraction);
    }
}

/// Without trailing fraction zeros, as Hive prints a decimal inside a nested value.
pub fn write_trimmed(value: i128, scale: u8, out: &mut Vec<u8>) {
    write(value, scale, out);
    if scale > 0 {
        while out.pop_if(|last| *last == b'0').is_some() {}
        out.pop_if(|last| *last == b'.');
    }
}

struct Spelling<'a> {
    negative: bool,
    whole: &'a [u8],
    fraction: &'a [u8],
    exponent: i64,
}

impl<'a> Spelling<'a> {
    #[inline]
    fn scan(text: &'a [u8]) -> Option<Self> {
        let (negative, unsigned) = split_sign(text);
        let (whole, rest) = split_digits(unsigned);
        let (fraction, rest) = rest.strip_prefix(b".").map_or((&[][..], rest), split_digits);
        let exponent = match rest {
            [] => 0,
            [b'e' | b'E', exponent @ ..] => match split_sign(exponent) {
                (true, digits) => -parse_digits(digits)?,
                (false, digits) => parse_digits(digits)?,
            },
            _ => return None,
        };
        (whole.len() + fraction.len() > 0).then_some(Self { negative, whole, fraction, exponent })
    }

    #[inline]
    fn at_scale(&self, scale: u8) -> Option<i128> {
        let count = self.whole.len() + self.fraction.len();
        let Ok(kept) = usize::try_from(self.whole.len() as i64 + self.exponent + i64::from(scale)) else {
            return Some(0);
        };
        let mut digits = self.whole.iter().chain(self.fraction).map(|digit| digit - b'0');
        let magnitude = if count <= kept && kept <= 18 {
            let value = digits.fold(0, |value, digit| value * 10 + i64::from(digit));
            i128::from(value * POWERS_OF_TEN[kept - count] as i64)
        } else {
            let append = |value: i128, digit: u8| value.checked_mul(10)?.checked_add(digit.into());
            let value = digits.by_ref().take(kept).try_fold(0, append)?;
            match digits.next() {
                Some(dropped) => value.checked_add((dropped >= 5).into())?,
                None => rescale(value, 0, (kept - count).try_into().unwrap_or(i32::MAX))?,
            }
        };
        Some(if self.negative { -magnitude } else { magnitude })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_rounded_to_the_scale_and_must_fit() {
        for (text, expected) in [
            ("2.2", Some(220)),
            ("-0.005", Some(-1)),
            ("+.5e1", Some(500)),
            ("999.994", Some(99999)),
            ("999.995", None),
            ("5e-3", Some(1)),
            ("5e-99", Some(0)),
            ("0e999999999999", Some(0)),
            ("1e99", None),
            (" 1", None),
            (".", None),
            ("1e", None),
        ] {
            assert_eq!(parse(text.as_bytes(), 5, 2), expected, "{text}");
        }
        assert_eq!(parse_unconstrained(b"12.500"), Some((125, 1)));
        assert_eq!((rescale(-25, 1, 0), rescale(1, 0, 39), rescale(7, 60, 0)), (Some(-3), None, Some(0)));
    }

    #[test]
    fn printing_pads_or_trims() {
        for (value, scale, padded, trimmed) in [(-1, 2, "-0.01", "-0.01"), (0, 2, "0.00", "0"), (100, 0, "100", "100")]
        {
            let mut out = Vec::new();
            write(value, scale, &mut out);
            write_trimmed(value, scale, &mut out);
            assert_eq!(out, [padded, trimmed].concat().as_bytes());
        }
    }
}
