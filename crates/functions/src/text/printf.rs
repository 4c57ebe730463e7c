//! `printf`, with the formats of Java's `Formatter`.

use std::cell::OnceCell;

use arrow::array::{ArrayRef, AsArray};
use skep_model::{Error, Excerpt, Result};
use skep_types::{HiveType, boolean, integer, string};

use super::codec::{LOWER_DIGITS, write_in_radix};
use super::number_format::write_grouped;
use super::push_character;
use crate::batch::Numbers;
use crate::call::{Call, DOUBLE, Functions, STRING};
use crate::digits::{Digits, Rounding};
use crate::pattern::Pattern;
use crate::{Bound, Value, cast};

pub(crate) const FUNCTIONS: Functions = &[("printf", printf)];

fn printf(call: &Call) -> Result<Bound> {
    call.expect_count(1..)?;
    let parameter = |(index, ty): (usize, HiveType)| match ty {
        _ if index == 0 || !(ty.is_numeric() || ty == HiveType::Boolean) => STRING,
        HiveType::Decimal { .. } => DOUBLE,
        ty => ty,
    };
    let types: Vec<_> = call.types().into_iter().enumerate().map(parameter).collect();
    let printers = types.iter().map(|ty| cast(ty, &STRING, call.context)).collect::<Result<Vec<_>>>()?;
    let format = Pattern::bind(call, 0, compile)?;
    call.takes(&types)?.gives(STRING, move |batch| {
        let batch = batch.skipping_nulls_of(1);
        let operand = |index: usize| Operand {
            value: &batch.values[index],
            printer: &printers[index],
            printed: OnceCell::new(),
            kind: match types[index] {
                HiveType::Boolean => Kind::Boolean(batch.integers(index)),
                HiveType::Float => Kind::Float(batch.numbers(index)),
                HiveType::Double => Kind::Double(batch.numbers(index)),
                HiveType::String => Kind::Text,
                _ => Kind::Integer(batch.integers(index)),
            },
        };
        let operands: Vec<_> = (1..types.len()).map(operand).collect();
        let (mut formats, mut scratch) = (format.read(&batch), Vec::new());
        batch.try_write(|row, out| {
            for piece in formats.at(row)?.iter() {
                match piece {
                    Piece::Text(text) => out.extend_from_slice(text.as_bytes()),
                    Piece::Field(field) => field.write(operands.get(field.argument), row, &mut scratch, out)?,
                }
            }
            Ok(Some(()))
        })
    })
}

struct Operand<'a> {
    value: &'a Value,
    kind: Kind,
    printer: &'a Bound,
    /// The whole column as text, made when a `%s` first asks.
    printed: OnceCell<Option<ArrayRef>>,
}

enum Kind {
    Boolean(Numbers<i64>),
    Integer(Numbers<i64>),
    Float(Numbers<f32>),
    Double(Numbers<f64>),
    Text,
}

impl Operand<'_> {
    fn text(&self, row: usize) -> Option<&str> {
        let print = || self.printer.evaluate(std::slice::from_ref(self.value), self.value.inner().len()).ok();
        Some(self.printed.get_or_init(print).as_ref()?.as_string::<i32>().value(row & self.value.mask()))
    }
}

#[derive(Clone)]
enum Piece {
    Text(String),
    Field(Field),
}

/// `%[argument$][flags][width][.precision]conversion`
#[derive(Clone)]
struct Field {
    argument: usize,
    flags: String,
    width: usize,
    precision: Option<usize>,
    conversion: char,
}

fn compile(format: &str) -> Result<Vec<Piece>> {
    let invalid = || Error::Invalid(format!("printf cannot use the format {}", Excerpt(format.as_bytes())));
    let number = |digits: &str| digits.parse::<u16>().map(usize::from).map_err(|_| invalid());
    let (mut pieces, mut rest, mut next, mut last) = (Vec::new(), format, 0, 0);
    while let Some((text, after)) = rest.split_once('%') {
        let (options, tail) = after.split_at(after.find(|c| !"0123456789$-#+ ,(<.".contains(c)).ok_or_else(invalid)?);
        let conversion = tail.chars().next().filter(|&c| "sSbBcdoxXfeEgG%n".contains(c)).ok_or_else(invalid)?;
        rest = &tail[1..];
        pieces.push(Piece::Text(text.into()));
        if let '%' | 'n' = conversion {
            pieces.push(Piece::Text(if conversion == 'n' { "\n" } else { "%" }.into()));
            continue;
        }
        let (position, options) = options.split_once('$').map_or((None, options), |(at, rest)| (Some(at), rest));
        let (options, precision) = options.split_once('.').map_or((options, None), |(a, b)| (a, Some(b)));
        let (flags, width) = options.split_at(options.find(|c| ('1'..='9').contains(&c)).unwrap_or(options.len()));
        last = match position {
            Some(position) => number(position)?.saturating_sub(1),
            None if flags.contains('<') => last,
            None => {
                next += 1;
                next - 1
            }
        };
        let (width, precision) =
            (if width.is_empty() { 0 } else { number(width)? }, precision.map(number).transpose()?);
        pieces.push(Piece::Field(Field { argument: last, flags: flags.into(), width, precision, conversion }));
    }
    pieces.push(Piece::Text(rest.into()));
    Ok(pieces)
}

impl Field {
    fn has(&self, flag: u8) -> bool {
        self.flags.bytes().any(|own| own == flag)
    }

    fn write(&self, operand: Option<&Operand>, row: usize, scratch: &mut Vec<u8>, out: &mut Vec<u8>) -> Result<()> {
        let operand = operand.ok_or_else(|| Error::Invalid("printf has too few arguments for its format".into()))?;
        let start = out.len();
        let digits_start = self.write_value(operand, row, scratch, out).ok_or_else(|| {
            let ty = &operand.printer.argument_types[0];
            Error::Invalid(format!("printf cannot write a value of type {ty} with %{}", self.conversion))
        })?;
        if self.conversion.is_ascii_uppercase() {
            let upper = String::from_utf8_lossy(&out[start..]).to_uppercase();
            out.splice(start.., upper.into_bytes());
        }
        let missing = self.width.saturating_sub(out[start..].iter().filter(|&&byte| byte & 0xC0 != 0x80).count());
        let (at, filler) = match digits_start {
            _ if self.has(b'-') => (out.len(), b' '),
            Some(at) if self.has(b'0') => (at, b'0'),
            _ => (start, b' '),
        };
        out.resize(out.len() + missing, filler);
        out[at..].rotate_right(missing);
        Ok(())
    }

    /// `None` if the type does not suit the conversion. Otherwise, for a number, where leading zeros would go.
    fn write_value(
        &self,
        operand: &Operand,
        row: usize,
        scratch: &mut Vec<u8>,
        out: &mut Vec<u8>,
    ) -> Option<Option<usize>> {
        let is_null = operand.value.inner().is_null(row & operand.value.mask());
        let mut text = |text: &str| {
            out.extend_from_slice(string::cut_varchar(text, self.precision.unwrap_or(usize::MAX)).as_bytes());
        };
        match (self.conversion.to_ascii_lowercase(), &operand.kind) {
            ('b', _) if is_null => text("false"),
            _ if is_null => text("null"),
            ('b' | 's', Kind::Boolean(values)) => boolean::write(values.at(row) != 0, out),
            ('b', _) => text("true"),
            ('s', _) => text(operand.text(row)?),
            ('c', Kind::Integer(codes)) => push_character(char::from_u32(codes.at(row).try_into().ok()?)?, out),
            ('d', Kind::Integer(values)) => {
                scratch.clear();
                integer::write(values.at(row).unsigned_abs(), scratch);
                return Some(Some(self.signed(values.at(row) < 0, out, |out| self.write_whole(scratch, out))));
            }
            (conversion @ ('x' | 'o'), Kind::Integer(values)) => {
                let (radix, prefix) = if conversion == 'x' { (16, "0x") } else { (8, "0") };
                text(if self.has(b'#') { prefix } else { "" });
                let (start, bytes) = (out.len(), operand.value.inner().data_type().primitive_width()?);
                write_in_radix(values.at(row) as u64 & u64::MAX >> (64 - 8 * bytes), radix, LOWER_DIGITS, out);
                return Some(Some(start));
            }
            ('f' | 'e' | 'g', Kind::Float(values)) => {
                return Some(self.write_float(values.at(row).into(), scratch, out));
            }
            ('f' | 'e' | 'g', Kind::Double(values)) => return Some(self.write_float(values.at(row), scratch, out)),
            _ => return None,
        }
        Some(None)
    }

    /// Returns where the digits start.
    fn signed(&self, is_negative: bool, out: &mut Vec<u8>, magnitude: impl FnOnce(&mut Vec<u8>)) -> usize {
        let is_bracketed = is_negative && self.has(b'(');
        match is_negative {
            true => out.push(if is_bracketed { b'(' } else { b'-' }),
            false => out.extend([b'+', b' '].into_iter().find(|&flag| self.has(flag))),
        }
        let start = out.len();
        magnitude(out);
        out.extend(is_bracketed.then_some(b')'));
        start
    }

    fn write_whole(&self, digits: &[u8], out: &mut Vec<u8>) {
        write_grouped(digits, if self.has(b',') { 3 } else { 0 }, out);
    }

    fn write_float(&self, x: f64, scratch: &mut Vec<u8>, out: &mut Vec<u8>) -> Option<usize> {
        if x.is_nan() {
            out.extend_from_slice(b"NaN");
            return None;
        }
        let Some(digits) = Digits::of_float(x, scratch) else {
            self.signed(x < 0.0, out, |out| out.extend_from_slice(b"Infinity"));
            return None;
        };
        let (precision, conversion) = (self.precision.unwrap_or(6) as i32, self.conversion.to_ascii_lowercase());
        let exponent_of = |digits: Digits| if digits.value == 0 { 0 } else { digits.count() - digits.scale - 1 };
        let after_first = if conversion == 'g' { precision.max(1) - 1 } else { precision };
        let kept = if conversion == 'f' { precision } else { after_first - exponent_of(digits) };
        let rounded = digits.round(kept, Rounding::HalfUp);
        let (places, exponent) = match (conversion, exponent_of(rounded)) {
            ('f', _) => (precision, None),
            ('g', exponent) if (-4..=after_first).contains(&exponent) => (after_first - exponent, None),
            (_, exponent) => (after_first, Some(exponent)),
        };
        scratch.clear();
        let shown = Digits { scale: rounded.scale + exponent.unwrap_or(0), ..rounded }.round(places, Rounding::Down);
        shown.write_unscaled(places as usize, 1, scratch);
        let (whole, fraction) = scratch.split_at(scratch.len() - places as usize);
        Some(self.signed(x.is_sign_negative(), out, |out| {
            self.write_whole(whole, out);
            out.extend((places > 0).then_some(b'.'));
            out.extend_from_slice(fraction);
            if let Some(exponent) = exponent {
                out.extend_from_slice(if exponent < 0 { b"e-" } else { b"e+" });
                integer::write_padded(exponent.unsigned_abs().into(), 2, out);
            }
        }))
    }
}
