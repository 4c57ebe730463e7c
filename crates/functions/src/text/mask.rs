//! The `mask` family, which hides text, integers and dates, and gives NULL for other types.

use std::ops::Range;

use sha2::Sha256;
use skep_model::Result;
use skep_types::datetime::{civil_from_days, days_from_civil};
use skep_types::{HiveType, integer};

use super::push_character;
use crate::Bound;
use crate::call::{Call, DATE, Functions, STRING};

pub(crate) const FUNCTIONS: Functions = &[
    ("mask", |call| mask(call, None)),
    ("mask_first_n", |call| mask(call, Some(|n, _| 0..n))),
    ("mask_last_n", |call| mask(call, Some(|n, total| total.saturating_sub(n)..total))),
    ("mask_show_first_n", |call| mask(call, Some(|n, total| n..total))),
    ("mask_show_last_n", |call| mask(call, Some(|n, total| 0..total.saturating_sub(n)))),
    ("mask_hash", |call| match call.ty(0) {
        ty if ty.is_text() => crate::digest::hex_digest::<Sha256>(call),
        ty => Ok(Bound::always_null(call.takes_unchanged(1..=1)?.0, ty.clone())),
    }),
];

/// Which characters to hide, given the count asked for and their total.
type Hidden = fn(usize, usize) -> Range<usize>;

/// What an option of -1 leaves as it is.
const KEEP: i32 = -1;

/// The options, all constant, are: a count unless `part` is `None`; what stands for an upper-case letter, a lower-case
/// one, a digit and anything else; a number's digit; and a date's day, month from 0, and year.
fn mask(call: &Call, part: Option<Hidden>) -> Result<Bound> {
    let first = 1 + usize::from(part.is_some());
    let signature = call.takes_unchanged(1..=first + 8)?;
    if let Some(index) = (1..call.len()).find(|&index| call.arguments[index].constant.is_none()) {
        return Err(call.wrong_type(index, "constant"));
    }
    let number = |index, default| Ok(call.constant_int(index)?.unwrap_or(default));
    let count = if part.is_some() { number(1, 4)?.max(0) as usize } else { 0 };
    let hidden = move |total| part.map_or(0..total, |part| part(count, total));
    let ty = call.ty(0).clone();
    if ty.is_text() {
        let [upper, lower, digit, other] = [(0, Some('X')), (1, Some('x')), (2, Some('n')), (3, None)]
            .map(|(at, usual)| symbol(call, first + at, usual));
        let (upper, lower, digit, other) = (upper?, lower?, digit?, other?);
        signature.gives(if ty == STRING { STRING } else { HiveType::Varchar(u16::MAX) }, move |batch| {
            let batch = batch.skipping_nulls_of(1);
            let texts = batch.texts(0);
            batch.write(|row, out| {
                let hidden = hidden(texts.at(row).chars().count());
                for (index, character) in texts.at(row).chars().enumerate() {
                    let symbol = match character {
                        _ if !hidden.contains(&index) => None,
                        _ if character.is_uppercase() => upper,
                        _ if character.is_lowercase() => lower,
                        _ if character.is_numeric() => digit,
                        _ => other,
                    };
                    push_character(symbol.unwrap_or(character), out);
                }
            })
        })
    } else if ty.is_integer() {
        let symbol = Some(number(first + 4, 1)?).filter(|digit| (0..=9).contains(digit)).unwrap_or(1);
        signature.gives(ty, move |batch| {
            let batch = batch.skipping_nulls_of(1);
            let (values, mut digits) = (batch.integers(0), Vec::new());
            batch.fill_integers(|row| {
                digits.clear();
                integer::write(values.at(row).unsigned_abs(), &mut digits);
                let hidden = hidden(digits.len());
                let masked = digits.iter().enumerate().fold(0i64, |sum, (index, digit)| {
                    sum.wrapping_mul(10).wrapping_add(if hidden.contains(&index) {
                        symbol.into()
                    } else {
                        (digit - b'0').into()
                    })
                });
                Some(masked.wrapping_mul(values.at(row).signum()))
            })
        })
    } else if ty == DATE {
        let options: [Result<i32>; 3] = [number(first + 5, 1), number(first + 6, 0), number(first + 7, 1)];
        let [day, month, year] = options.map(|option| option.map(|value| Some(value).filter(|&value| value != KEEP)));
        let (day, month, year) = (day?, month?, year?);
        signature.gives(ty, move |batch| {
            let batch = batch.skipping_nulls_of(1);
            let dates = batch.numbers(0);
            batch.fill(|row| {
                let old = civil_from_days(dates.at(row));
                let month = month.map_or(old.1, |month| (month as u32).wrapping_add(1));
                days_from_civil(year.unwrap_or(old.0), month, day.map_or(old.2, i32::cast_unsigned))
            })
        })
    } else {
        Ok(Bound::always_null(signature.0, ty))
    }
}

/// An option's first character, or the one with its code. `None` keeps the original.
fn symbol(call: &Call, index: usize, usual: Option<char>) -> Result<Option<char>> {
    if call.ty(index).is_integer() {
        return Ok(call.constant_int(index)?.map_or(usual, |code| char::from_u32(code.cast_unsigned())));
    }
    Ok(call.constant_text(index)?.and_then(|text| text.chars().next()).or(usual))
}
