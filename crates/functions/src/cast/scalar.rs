//! Conversions among numbers, booleans, dates and timestamps.

use std::ops::RangeInclusive;

use arrow::array::ArrayRef;
use arrow::datatypes::ArrowNativeType;
use skep_model::Result;
use skep_types::HiveType::{self, Boolean, Date, Decimal, Double, Float, Timestamp};
use skep_types::datetime::{NANOS_PER_DAY, NANOS_PER_MILLI, TIMESTAMPS, date_of, split_seconds};
use skep_types::{decimal, float};

use super::{Fit, text};
use crate::Bound;
use crate::batch::Batch;
use crate::digits::{Digits, Rounding};

pub(super) fn convert(from: &HiveType, to: &HiveType, fit: Fit) -> Option<Bound> {
    if from.is_text() || to.is_text() {
        return text::convert(from, to, fit);
    }
    let (types, result) = (vec![from.clone()], to.clone());
    let is_number = |ty: &HiveType| ty.is_numeric() || matches!(ty, Boolean | Timestamp);
    Some(match *from {
        Date if *to == Timestamp => {
            Bound::new(types, result, |batch| map(&batch, |days: i32| Some(i128::from(days) * NANOS_PER_DAY)))
        }
        Timestamp if *to == Date => Bound::new(types, result, |batch| map(&batch, |at: i128| Some(date_of(at)))),
        _ if !is_number(to) => return None,
        Date => Bound::always_null(types, result),
        _ if !is_number(from) => return None,
        Float => Bound::new(types, result, move |batch| from_float::<f32>(&batch, fit)),
        Double => Bound::new(types, result, move |batch| from_float::<f64>(&batch, fit)),
        Decimal { scale, .. } => Bound::new(types, result, move |batch| from_decimal(&batch, scale)),
        Timestamp => Bound::new(types, result, |batch| from_timestamp(&batch)),
        _ => Bound::new(types, result, move |batch| from_integer(&batch, fit)),
    })
}

fn map<A: ArrowNativeType, B: ArrowNativeType>(
    batch: &Batch,
    mut convert: impl FnMut(A) -> Option<B>,
) -> Result<ArrayRef> {
    let values = batch.numbers(0);
    batch.fill(|row| convert(values.at(row)))
}

pub(super) fn range_of(integer: &HiveType) -> RangeInclusive<i64> {
    match integer {
        HiveType::TinyInt => i8::MIN.into()..=i8::MAX.into(),
        HiveType::SmallInt => i16::MIN.into()..=i16::MAX.into(),
        HiveType::Int => i32::MIN.into()..=i32::MAX.into(),
        _ => i64::MIN..=i64::MAX,
    }
}

fn to_decimal(value: i128, from: i32, precision: u8, scale: u8) -> Option<i128> {
    decimal::rescale(value, from, scale.into()).filter(|&value| decimal::fits(value, precision))
}

/// A BOOLEAN counts as 0 or 1, and an integer is a TIMESTAMP's milliseconds.
fn from_integer(batch: &Batch, fit: Fit) -> Result<ArrayRef> {
    let values = batch.integers(0);
    match *batch.result {
        Boolean => batch.test(|row| Some(values.at(row) != 0)),
        Float => batch.fill(|row| Some(values.at(row) as f32)),
        Double => batch.fill(|row| Some(values.at(row) as f64)),
        Decimal { precision, scale } => batch.fill(|row| to_decimal(values.at(row).into(), 0, precision, scale)),
        Timestamp => {
            batch.fill(|row| Some(i128::from(values.at(row)) * NANOS_PER_MILLI).filter(|at| TIMESTAMPS.contains(at)))
        }
        _ => {
            let range = range_of(if fit == Fit::Exact { batch.result } else { &HiveType::BigInt });
            batch.fill_integers(|row| Some(values.at(row)).filter(|value| range.contains(value)))
        }
    }
}

/// Hive takes a float for the decimal that Java prints for it, and for a TIMESTAMP's seconds.
fn from_float<T: float::Float + ArrowNativeType>(batch: &Batch, fit: Fit) -> Result<ArrayRef> {
    let (values, mut scratch) = (batch.numbers::<T>(0), Vec::new());
    let wide = |row| -> f64 { values.at(row).into() };
    match *batch.result {
        Boolean => batch.test(|row| Some(wide(row) != 0.0)),
        Float => batch.fill(|row| {
            Some(wide(row) as f32).filter(|narrow| fit == Fit::Loose || narrow.is_finite() == wide(row).is_finite())
        }),
        Double => batch.fill(|row| Some(wide(row))),
        Decimal { precision, scale } => batch.fill(|row| {
            let digits = Digits::of_float(values.at(row), &mut scratch)?;
            to_decimal(digits.value, digits.scale, precision, scale)
        }),
        Timestamp => batch.fill(|row| seconds_to_timestamp(Digits::of_float(wide(row), &mut scratch)?)),
        _ if fit == Fit::Exact => {
            let range = range_of(batch.result);
            let whole = |row| i64::try_from(wide(row) as i128).ok().filter(|_| !wide(row).is_nan());
            batch.fill_integers(|row| whole(row).filter(|value| range.contains(value)))
        }
        HiveType::BigInt => batch.fill(|row| Some(wide(row) as i64)),
        _ => batch.fill_integers(|row| Some((wide(row) as i32).into())),
    }
}

fn seconds_to_timestamp(seconds: Digits) -> Option<i128> {
    seconds.round(9, Rounding::Down).at_scale(9).filter(|at| TIMESTAMPS.contains(at))
}

fn from_decimal(batch: &Batch, from: u8) -> Result<ArrayRef> {
    let (values, mut scratch) = (batch.numbers::<i128>(0), Vec::new());
    let digits = |row| Digits::new(values.at(row), from);
    match *batch.result {
        Boolean => batch.test(|row| Some(values.at(row) != 0)),
        Float => batch.fill(|row| Some(digits(row).parse::<f32>(&mut scratch))),
        Double => batch.fill(|row| Some(digits(row).to_double(&mut scratch))),
        Decimal { precision, scale } => batch.fill(|row| to_decimal(values.at(row), from.into(), precision, scale)),
        Timestamp => batch.fill(|row| seconds_to_timestamp(digits(row))),
        _ => {
            let (range, unit) = (range_of(batch.result), decimal::power_of_ten(from));
            batch.fill_integers(|row| i64::try_from(values.at(row) / unit).ok().filter(|value| range.contains(value)))
        }
    }
}

/// A TIMESTAMP counts as its seconds since 1970.
fn from_timestamp(batch: &Batch) -> Result<ArrayRef> {
    let (values, mut scratch) = (batch.numbers::<i128>(0), Vec::new());
    let seconds = |row| {
        let (whole, nanos) = split_seconds(values.at(row));
        whole as f64 + f64::from(nanos) / 1e9
    };
    match *batch.result {
        Boolean => batch.test(|row| Some(values.at(row) != 0)),
        Float | Double => batch.fill_floats(|row| Some(seconds(row))),
        Decimal { precision, scale } => batch.fill(|row| {
            let digits = Digits::of_float(seconds(row), &mut scratch)?;
            to_decimal(digits.value, digits.scale, precision, scale)
        }),
        _ => {
            let range = range_of(batch.result);
            batch.fill_integers(|row| Some(split_seconds(values.at(row)).0).filter(|value| range.contains(value)))
        }
    }
}
