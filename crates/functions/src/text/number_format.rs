//! `format_number`, with the patterns of Java's `DecimalFormat`.

use std::io::Write;

use skep_model::{Error, Excerpt, Result};
use skep_types::{HiveType, integer};

use crate::Bound;
use crate::batch::{Batch, Numbers};
use crate::call::{BIGINT, Call, DOUBLE, Functions, INT, STRING};
use crate::coerce::decimal_digits;
use crate::digits::{Digits, Rounding};
use crate::pattern::Pattern;

pub(crate) const FUNCTIONS: Functions = &[("format_number", format_number)];

/// Java prints no more fraction digits than this.
const MOST_PLACES: usize = 340;

fn format_number(call: &Call) -> Result<Bound> {
    let ty = match call.ty(0) {
        ty @ HiveType::Decimal { .. } => ty.clone(),
        ty if ty.is_integer() => BIGINT,
        _ => DOUBLE,
    };
    let pattern = call.ty(1).is_text().then(|| Pattern::bind(call, 1, NumberFormat::compile)).transpose()?;
    call.takes(&[ty.clone(), if pattern.is_some() { STRING } else { INT }])?.gives(STRING, move |batch| {
        let (numbers, mut scratch) = (Operand::read(&batch, &ty), Vec::new());
        if let Some(pattern) = &pattern {
            let mut formats = pattern.read(&batch);
            return batch.try_write(|row, out| Ok(formats.at(row)?.write(numbers.at(row), &mut scratch, out)));
        }
        let (places, mut format) = (batch.numbers::<i32>(1), NumberFormat::compile("#,##0")?);
        batch.try_write(|row, out| {
            let places = usize::try_from(places.at(row))
                .map_err(|_| Error::Invalid("format_number needs a count of places that is not negative".into()))?;
            (format.least_places, format.most_places) = (places.min(MOST_PLACES), places.min(MOST_PLACES));
            Ok(format.write(numbers.at(row), &mut scratch, out))
        })
    })
}

enum Operand {
    Integer(Numbers<i64>),
    Decimal(Numbers<i128>, u8),
    Double(Numbers<f64>),
}

#[derive(Clone, Copy)]
enum Number {
    Exact(Digits),
    Double(f64),
}

impl Operand {
    fn read(batch: &Batch, ty: &HiveType) -> Self {
        match ty {
            HiveType::BigInt => Self::Integer(batch.numbers(0)),
            HiveType::Double => Self::Double(batch.numbers(0)),
            _ => Self::Decimal(batch.numbers(0), decimal_digits(ty).1),
        }
    }

    fn at(&self, row: usize) -> Number {
        match self {
            Self::Integer(values) => Number::Exact(Digits::new(values.at(row).into(), 0)),
            Self::Decimal(values, scale) => Number::Exact(Digits::new(values.at(row), *scale)),
            Self::Double(values) => Number::Double(values.at(row)),
        }
    }
}

#[derive(Clone, Default)]
struct NumberFormat {
    /// The text before and after the digits.
    positive: (String, String),
    negative: (String, String),
    least_whole: usize,
    group: usize,
    least_places: usize,
    most_places: usize,
    /// The power of ten that `%` or `‰` multiplies by.
    shift: i32,
    exponent_digits: Option<usize>,
}

/// The prefix, the digits' pattern and the suffix.
fn split_affixes(pattern: &str) -> (String, String, String) {
    let (mut parts, mut part, mut is_quoted) = ([const { String::new() }; 3], 0, false);
    for character in pattern.chars() {
        let is_digits = !is_quoted && ("#0,.".contains(character) || (character == 'E' && part == 1));
        part = match part {
            0 | 1 if is_digits => 1,
            1 => 2,
            _ => part,
        };
        match character {
            '\'' => is_quoted = !is_quoted,
            _ => parts[part].push(character),
        }
    }
    parts.into()
}

impl NumberFormat {
    fn compile(pattern: &str) -> Result<Self> {
        let (positive, negative) = pattern.split_once(';').map_or((pattern, None), |(a, b)| (a, Some(b)));
        let (prefix, digits, suffix) = split_affixes(positive);
        let (significand, exponent) = digits.split_once('E').map_or((&*digits, None), |(a, b)| (a, Some(b.len())));
        let (whole, fraction) = significand.split_once('.').unwrap_or((significand, ""));
        if digits.is_empty() || fraction.contains(['.', ',']) || fraction.len() > MOST_PLACES {
            return Err(Error::Invalid(format!("the number pattern {} is invalid", Excerpt(pattern.as_bytes()))));
        }
        let has = |sign| prefix.contains(sign) || suffix.contains(sign);
        // With no zero at all, Java takes the digit next to the point for one.
        let implied = usize::from(!significand.contains('0') && significand.contains('.'));
        Ok(Self {
            least_whole: whole.matches('0').count().max(implied.min(whole.len())),
            group: whole.rsplit_once(',').map_or(0, |(_, last)| last.len()),
            least_places: fraction.matches('0').count().max(if whole.is_empty() { implied } else { 0 }),
            most_places: fraction.len(),
            shift: 2 * i32::from(has('%')) + 3 * i32::from(has('‰')),
            exponent_digits: exponent,
            negative: negative.map(split_affixes).map_or((format!("-{prefix}"), suffix.clone()), |(a, _, b)| (a, b)),
            positive: (prefix, suffix),
        })
    }

    fn write(&self, number: Number, scratch: &mut Vec<u8>, out: &mut Vec<u8>) -> Option<()> {
        let (number, is_negative) = match number {
            Number::Exact(digits) => {
                (Number::Exact(Digits { scale: digits.scale - self.shift, ..digits }), digits.value < 0)
            }
            Number::Double(x) => (Number::Double(x * 10f64.powi(self.shift)), x.is_sign_negative()),
        };
        let (prefix, suffix) = if is_negative { &self.negative } else { &self.positive };
        match number {
            Number::Double(x) if x.is_nan() => out.extend_from_slice("\u{FFFD}".as_bytes()),
            Number::Double(x) if x.is_infinite() => write!(out, "{prefix}∞{suffix}").ok()?,
            _ => {
                out.extend_from_slice(prefix.as_bytes());
                self.write_finite(number, scratch, out)?;
                out.extend_from_slice(suffix.as_bytes());
            }
        }
        Some(())
    }

    fn write_finite(&self, number: Number, scratch: &mut Vec<u8>, out: &mut Vec<u8>) -> Option<()> {
        let digits = match number {
            Number::Exact(digits) => digits,
            Number::Double(x) => Digits::of_float(x, scratch)?,
        };
        let exponent_of = |digits: Digits| match self.exponent_digits {
            Some(_) if digits.value != 0 => digits.count() - digits.scale - self.least_whole.max(1) as i32,
            _ => 0,
        };
        let places = self.most_places as i32 - exponent_of(digits);
        let rounded = digits.round(places, tie_break(number, digits, places, scratch));
        let exponent = exponent_of(rounded);
        let shown =
            Digits { scale: rounded.scale + exponent, ..rounded }.round(self.most_places as i32, Rounding::Down);

        scratch.clear();
        shown.write_unscaled(self.most_places, self.least_whole, scratch);
        let (whole, mut fraction) = scratch.split_at(scratch.len() - self.most_places);
        while fraction.len() > self.least_places
            && let [rest @ .., b'0'] = fraction
        {
            fraction = rest;
        }
        write_grouped(if whole.is_empty() && fraction.is_empty() { b"0" } else { whole }, self.group, out);
        if !fraction.is_empty() {
            out.push(b'.');
            out.extend_from_slice(fraction);
        }
        if let Some(width) = self.exponent_digits {
            out.extend_from_slice(if exponent < 0 { b"E-" } else { b"E" });
            integer::write_padded(exponent.unsigned_abs().into(), width, out);
        }
        Some(())
    }
}

/// A double whose digits end in a tie is seldom exactly there, and goes the way that it leans.
fn tie_break(number: Number, digits: Digits, places: i32, scratch: &mut Vec<u8>) -> Rounding {
    let (Number::Double(x), Ok(kept)) = (number, usize::try_from(places)) else { return Rounding::HalfEven };
    if digits.scale != places + 1 || digits.value.abs() % 10 != 5 {
        return Rounding::HalfEven;
    }
    scratch.clear();
    let _ = write!(scratch, "{x:.kept$}");
    if scratch.last() == Some(&(b'0' + (digits.value.abs() / 10 % 10) as u8)) {
        Rounding::Down
    } else {
        Rounding::HalfUp
    }
}

/// A `group` of 0 writes no commas.
pub(super) fn write_grouped(digits: &[u8], group: usize, out: &mut Vec<u8>) {
    for (index, chunk) in digits.rchunks(if group == 0 { usize::MAX } else { group }).rev().enumerate() {
        if index > 0 {
            out.push(b',');
        }
        out.extend_from_slice(chunk);
    }
}
