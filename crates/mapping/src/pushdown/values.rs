//! Sets of a column's values.
//!
//! A value is held as bytes that sort as the engine compares it, so that [`KeyRanges`] does the algebra. Text and
//! BINARY are their own bytes. Any other value is an *ordinal*, an `i128` written big-endian with its sign flipped:
//! the number that Arrow holds, or for a float the bits of its magnitude with its sign.

use std::ops::RangeInclusive;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryArray, Decimal128Array, Int64Array, StringArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Decimal128Type, Float32Type, Float64Type, Int64Type};
use bytes::Bytes;
use skep_model::{KeyRange, KeyRanges};
use skep_types::{HiveType, string};

use super::Comparison;
use super::number_spelling::texts_of_dates;

/// An interval of up to so many ordinals is worth taking value by value.
pub const FEW_VALUES: u128 = 256;

impl Comparison {
    pub(super) fn negated(self) -> Self {
        match self {
            Self::Eq => Self::NotEq,
            Self::NotEq => Self::Eq,
            Self::Lt => Self::GtEq,
            Self::LtEq => Self::Gt,
            Self::Gt => Self::LtEq,
            Self::GtEq => Self::Lt,
        }
    }
}

/// The values that compare so with any of the constants; for `NotEq`, with all of them. `None` if that is not known.
pub fn compared(
    ty: &HiveType,
    leading: Option<usize>,
    comparison: Comparison,
    constants: &[ArrayRef],
) -> Option<KeyRanges> {
    if ty.is_text() && constants.first().is_some_and(|array| *array.data_type() == DataType::Date32) {
        return Some(texts_of_dates(&compared(&HiveType::Date, leading, comparison, constants)?));
    }
    let mut equal = Vec::new();
    for array in constants {
        push_equal_ranges(ty, leading, array, &mut equal)?;
    }
    let unsure = float_oddities(ty, comparison, &equal)?;
    let ranges = equal.into_iter().map(|KeyRange { start, end }| match comparison {
        Comparison::Eq | Comparison::NotEq => KeyRange { start, end },
        Comparison::Lt => KeyRange { start: Bytes::new(), end: Some(start) },
        Comparison::LtEq => KeyRange { start: Bytes::new(), end },
        Comparison::Gt => KeyRange { start: end.unwrap_or(start), end: None },
        Comparison::GtEq => KeyRange { start, end: None },
    });
    let set: KeyRanges = ranges.collect();
    Some(if comparison == Comparison::NotEq { set.complement() } else { set }.into_iter().chain(unsure).collect())
}

/// For each constant that is not NULL, the values that equal it. If there is none, an empty range marks its place.
fn push_equal_ranges(ty: &HiveType, leading: Option<usize>, array: &ArrayRef, out: &mut Vec<KeyRange>) -> Option<()> {
    let is_comparable = *array.data_type() == ty.to_arrow() || ty.is_integer() && array.data_type().is_signed_integer();
    if !is_comparable || leading.is_some_and(|length| length == 0 || !ty.is_text()) {
        return None;
    }
    let mut push_ordinals = |ordinals: &mut dyn Iterator<Item = i128>| out.extend(ordinals.map(ordinal_point));
    match array.data_type() {
        DataType::Utf8 => out.extend(array.as_string::<i32>().iter().flatten().map(|text| equal_text(text, leading))),
        DataType::Binary => out.extend(array.as_binary::<i32>().iter().flatten().map(KeyRange::point)),
        DataType::Decimal128(..) => push_ordinals(&mut array.as_primitive::<Decimal128Type>().iter().flatten()),
        DataType::Float32 => {
            let values = array.as_primitive::<Float32Type>().iter().flatten();
            push_ordinals(&mut values.map(|value| signed(value.abs().to_bits().into(), value < 0.0)));
        }
        DataType::Float64 => {
            let values = array.as_primitive::<Float64Type>().iter().flatten();
            push_ordinals(&mut values.map(|value| signed(value.abs().to_bits().into(), value < 0.0)));
        }
        _ if ty.is_primitive() => {
            let values = cast(array, &DataType::Int64).ok()?;
            push_ordinals(&mut values.as_primitive::<Int64Type>().iter().flatten().map(i128::from));
        }
        _ => return None,
    }
    Some(())
}

fn equal_text(text: &str, leading: Option<usize>) -> KeyRange {
    match leading {
        Some(length) if text.chars().count() == length => KeyRange::prefix(text.as_bytes()),
        Some(length) if text.chars().count() > length => {
            let after = KeyRange::prefix(string::cut_varchar(text, length).as_bytes()).end;
            KeyRange { start: after.clone().expect("UTF-8 has no byte 0xFF"), end: after }
        }
        _ => KeyRange::point(text.as_bytes()),
    }
}

/// What a comparison of floats may also admit, however NaN and the two zeros are ordered. `None` for a NaN constant.
fn float_oddities(ty: &HiveType, comparison: Comparison, equal: &[KeyRange]) -> Option<Vec<KeyRange>> {
    let infinity = match ty {
        HiveType::Float => i128::from(f32::INFINITY.to_bits()),
        HiveType::Double => i128::from(f64::INFINITY.to_bits()),
        _ => return Some(Vec::new()),
    };
    let numbers = KeyRange { start: ordinal_point(-infinity).start, end: ordinal_point(infinity).end };
    if !equal.iter().all(|constant| numbers.contains(&constant.start)) {
        return None;
    }
    let zero = Some(ordinal_point(0)).filter(|zero| equal.contains(zero));
    let nans = KeyRanges::from(numbers).complement().into_iter().filter(|_| comparison != Comparison::Eq);
    Some(nans.chain(zero).collect())
}

fn signed(magnitude: i128, negative: bool) -> i128 {
    if negative { -magnitude } else { magnitude }
}

fn ordinal_point(ordinal: i128) -> KeyRange {
    KeyRange::point(&(ordinal ^ i128::MIN).to_be_bytes())
}

/// The set's ordinals that are within `bounds`.
pub fn intervals(set: &KeyRanges, bounds: RangeInclusive<i128>) -> impl Iterator<Item = RangeInclusive<i128>> {
    // A bound with a seventeenth byte lies just after its ordinal.
    let first_from = |bound: &[u8]| {
        let (ordinal, after) = bound.split_first_chunk()?;
        Some((i128::from_be_bytes(*ordinal) ^ i128::MIN) + i128::from(!after.is_empty()))
    };
    set.iter().filter_map(move |range| {
        let first = first_from(&range.start).unwrap_or(i128::MIN).max(*bounds.start());
        let last = range.end.as_deref().and_then(first_from).map_or(i128::MAX, |end| end - 1).min(*bounds.end());
        (first <= last).then_some(first..=last)
    })
}

pub fn integer_bounds(ty: &HiveType) -> RangeInclusive<i128> {
    let end = 1 << (8 * ty.to_arrow().primitive_width().unwrap_or(8).min(8) - 1);
    -end..=end - 1
}

/// Each value of the set, as an array and as a set of its own, if they can be listed.
pub fn list(ty: &HiveType, set: &KeyRanges) -> Option<(ArrayRef, Vec<KeyRanges>)> {
    if ty.is_text() || *ty == HiveType::Binary {
        let points = set.iter().map(KeyRange::as_point).collect::<Option<Vec<_>>>()?;
        let bytes = BinaryArray::from_iter_values(points);
        let array: ArrayRef =
            if ty.is_text() { Arc::new(StringArray::try_from_binary(bytes).ok()?) } else { Arc::new(bytes) };
        return Some((array, set.iter().cloned().map(KeyRanges::from).collect()));
    }
    let bounds = match ty {
        HiveType::Boolean => 0..=1,
        HiveType::Decimal { .. } | HiveType::Timestamp => i128::MIN..=i128::MAX,
        _ if ty.is_integer() || *ty == HiveType::Date => integer_bounds(ty),
        _ => return None,
    };
    let mut ordinals = Vec::new();
    for interval in intervals(set, bounds) {
        ordinals.extend(Some(interval).filter(|interval| interval.end().abs_diff(*interval.start()) < FEW_VALUES)?);
    }
    let array: ArrayRef = match ty.to_arrow() {
        decimal @ DataType::Decimal128(..) => Arc::new(Decimal128Array::from(ordinals.clone()).with_data_type(decimal)),
        other => cast(&Int64Array::from_iter_values(ordinals.iter().map(|&ordinal| ordinal as i64)), &other).ok()?,
    };
    Some((array, ordinals.into_iter().map(|ordinal| ordinal_point(ordinal).into()).collect()))
}
