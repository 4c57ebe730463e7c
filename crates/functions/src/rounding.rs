//! `round`, `bround`, `floor`, `ceil` and the numeric `trunc`.

use skep_model::Result;
use skep_types::HiveType;
use skep_types::decimal::{MAX_PRECISION, fits, power_of_ten};

use crate::Bound;
use crate::call::{BIGINT, Call, DOUBLE, Functions, INT};
use crate::digits::{Digits, Rounding};
use crate::operators::number_type;

pub(crate) const FUNCTIONS: Functions = &[
    ("round", |call| round(call, Rounding::HalfUp)),
    ("bround", |call| round(call, Rounding::HalfEven)),
    ("floor", |call| to_whole(call, Rounding::Floor)),
    ("ceil", |call| to_whole(call, Rounding::Ceiling)),
    ("ceiling", |call| to_whole(call, Rounding::Ceiling)),
    ("trunc", truncate),
];

fn round(call: &Call, rounding: Rounding) -> Result<Bound> {
    let HiveType::Decimal { precision, scale } = *call.ty(0) else { return to_places(call, rounding, None) };
    let places = if call.len() > 1 { call.required_int(1)? } else { 0 };
    // Dropping digits may carry into a new one.
    let whole = precision - scale + u8::from(places < scale.into());
    let scale = places.clamp(0, MAX_PRECISION.into()) as u8;
    to_places(call, rounding, Some(HiveType::Decimal { precision: (whole + scale).min(MAX_PRECISION), scale }))
}

fn truncate(call: &Call) -> Result<Bound> {
    match call.ty(0) {
        HiveType::Decimal { .. } => {
            to_places(call, Rounding::Down, Some(HiveType::Decimal { precision: MAX_PRECISION, scale: 18 }))
        }
        ty if ty.is_numeric() => to_places(call, Rounding::Down, None),
        _ => crate::time::truncate(call),
    }
}

fn to_whole(call: &Call, rounding: Rounding) -> Result<Bound> {
    if let HiveType::Decimal { precision, scale } = *call.ty(0) {
        call.expect_count(1..=1)?;
        let result = HiveType::Decimal { precision: (precision - scale + 1).min(MAX_PRECISION), scale: 0 };
        return to_places(call, rounding, Some(result));
    }
    call.takes(&[DOUBLE])?.gives(BIGINT, move |batch| {
        let x = batch.numbers::<f64>(0);
        batch.fill(|row| Some(if rounding == Rounding::Floor { x.at(row).floor() } else { x.at(row).ceil() } as i64))
    })
}

/// Only a DECIMAL changes its type, to `decimal_result`.
fn to_places(call: &Call, rounding: Rounding, decimal_result: Option<HiveType>) -> Result<Bound> {
    let from = number_type(call, 0)?;
    let signature = call.takes_at_least(1, &[from.clone(), INT])?;
    signature.gives(decimal_result.unwrap_or(from.clone()), move |batch| {
        let (places, mut scratch) = (batch.numbers_or(1, 0), Vec::new());
        match (&from, batch.result) {
            (HiveType::Void, _) => batch.array(0),
            (&HiveType::Decimal { scale: old, .. }, &HiveType::Decimal { precision, scale }) => {
                let values = batch.numbers(0);
                batch.fill(|row| {
                    let rounded = Digits::new(values.at(row), old).round(places.at(row), rounding);
                    rounded.at_scale(scale).filter(|&value| fits(value, precision))
                })
            }
            (HiveType::Float, _) => {
                let x = batch.numbers::<f32>(0);
                batch.fill(|row| Some(round_double(x.at(row).into(), places.at(row), rounding, &mut scratch) as f32))
            }
            (HiveType::Double, _) => {
                let x = batch.numbers(0);
                batch.fill(|row| Some(round_double(x.at(row), places.at(row), rounding, &mut scratch)))
            }
            _ => {
                let values = batch.integers(0);
                let rounded = |row| Digits::new(values.at(row).into(), 0).round(places.at(row), rounding);
                batch.fill_integers(|row| Some(rounded(row).at_scale(0)? as i64))
            }
        }
    })
}

/// Rounds the digits that Java prints, so 2.345 goes up although the double is a little less. Never gives -0.
pub(crate) fn round_double(x: f64, places: i32, rounding: Rounding, scratch: &mut Vec<u8>) -> f64 {
    // Far from a tie, the double and its digits round the same way.
    if let (Rounding::HalfUp | Rounding::HalfEven, Ok(exponent @ 0..=15)) = (rounding, u8::try_from(places)) {
        let unit = power_of_ten(exponent) as i64 as f64;
        let scaled = x * unit;
        let nearest = (scaled + 0.5f64.copysign(scaled)) as i64 as f64;
        if scaled.abs() < 1e12 && (scaled - nearest).abs() < 0.499 {
            return nearest / unit;
        }
    }
    Digits::of_float(x, scratch).map_or(x, |digits| digits.round(places, rounding).to_double(scratch))
}
