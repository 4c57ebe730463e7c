//! Conversions from and to STRING, VARCHAR and CHAR.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::ArrowNativeType;
use skep_model::Result;
use skep_types::HiveType::{self, Binary, Boolean, Char, Date, Decimal, Double, Float, Timestamp, Varchar};
use skep_types::datetime::{self, NANOS_PER_DAY};
use skep_types::string::{self, trim};
use skep_types::{boolean, decimal, float, integer, interval};

use super::Fit;
use super::scalar::range_of;
use crate::batch::Batch;
use crate::time::zone::Zone;
use crate::{Bound, Value};

pub(super) fn convert(from: &HiveType, to: &HiveType, fit: Fit) -> Option<Bound> {
    let (types, result, source) = (vec![from.clone()], to.clone(), from.clone());
    Some(match to {
        HiveType::Void => return None,
        _ if to.is_text() => Bound::new(types, result, move |batch| cut(print(&batch, &source)?, batch.result)),
        Binary => Bound::new(types, result, move |batch| to_bytes(&batch, &source)),
        _ => Bound::new(types, result, move |batch| parse(&batch, fit)),
    })
}

fn print(batch: &Batch, from: &HiveType) -> Result<ArrayRef> {
    fn each<T: ArrowNativeType>(batch: &Batch, write: impl Fn(T, &mut Vec<u8>)) -> Result<ArrayRef> {
        let values = batch.numbers(0);
        batch.write(|row, out| write(values.at(row), out))
    }
    match *from {
        _ if from.is_text() => batch.array(0),
        Binary => Ok(Arc::new(string::array_from_bytes(batch.array(0)?.as_binary())?)),
        Boolean => {
            let values = batch.integers(0);
            batch.copy(|row| Some(if values.at(row) == 0 { "FALSE" } else { "TRUE" }))
        }
        Float => each::<f32>(batch, float::write),
        Double => each::<f64>(batch, float::write),
        Decimal { scale, .. } => each(batch, |value, out| decimal::write_trimmed(value, scale, out)),
        Date => each(batch, datetime::write_date),
        Timestamp => each(batch, datetime::write_timestamp),
        HiveType::IntervalYearMonth => each(batch, interval::write_year_month),
        HiveType::IntervalDayTime => each(batch, interval::write_day_time),
        _ => {
            let values = batch.integers(0);
            batch.write(|row, out| integer::write(values.at(row), out))
        }
    }
}

/// Cuts text to the length of a VARCHAR or CHAR.
pub(crate) fn cut(text: ArrayRef, to: &HiveType) -> Result<ArrayRef> {
    let values = [Value::Array(text.clone())];
    let batch = Batch::new(&values, text.len(), to);
    let texts = batch.texts(0);
    match *to {
        Varchar(length) => batch.copy(|row| Some(string::cut_varchar(texts.at(row), length.into()))),
        Char(length) => batch.copy(|row| Some(string::cut_char(texts.at(row), length.into()))),
        _ => Ok(text),
    }
}

fn to_bytes(batch: &Batch, from: &HiveType) -> Result<ArrayRef> {
    let Char(length) = *from else { return Ok(Arc::new(string::array_to_bytes(batch.array(0)?.as_string()))) };
    let texts = batch.texts(0);
    batch.write(|row, out| {
        string::write_bytes(texts.at(row), out);
        string::write_padding(texts.at(row), length.into(), out);
    })
}

fn parse(batch: &Batch, fit: Fit) -> Result<ArrayRef> {
    let texts = batch.texts(0);
    let text = |row| texts.at(row).as_bytes();
    match *batch.result {
        Boolean => batch.test(|row| parse_boolean(text(row), fit)),
        Float => batch.fill(|row| parse_float::<f32>(text(row), fit)),
        Double => batch.fill(|row| parse_float::<f64>(text(row), fit)),
        Decimal { precision, scale } => {
            batch.fill(|row| decimal::parse(texts.at(row).trim_matches(' ').as_bytes(), precision, scale))
        }
        Date => batch.fill(|row| {
            datetime::parse_date(text(row)).or_else(|| parse_timestamp(texts.at(row), fit).map(datetime::date_of))
        }),
        Timestamp => batch.fill(|row| parse_timestamp(texts.at(row), fit)),
        HiveType::IntervalYearMonth => batch.fill(|row| interval::parse_year_month(text(row))),
        HiveType::IntervalDayTime => batch.fill(|row| interval::parse_day_time(text(row))),
        _ => {
            let range = range_of(batch.result);
            batch.fill_integers(|row| {
                let digits = trim(text(row));
                let value = if fit == Fit::Exact { integer::parse(digits) } else { integer::parse_truncating(digits) };
                value.filter(|value| range.contains(value) && digits != b".")
            })
        }
    }
}

fn parse_float<T: float::Float>(text: &[u8], fit: Fit) -> Option<T> {
    let overflowed = |value: T| value.into().is_infinite() && !trim(text).ends_with(b"Infinity");
    float::parse(text).filter(|&value| fit == Fit::Loose || !overflowed(value))
}

fn parse_boolean(text: &[u8], fit: Fit) -> Option<bool> {
    let is_any = |words: &[&str]| words.iter().any(|word| text.eq_ignore_ascii_case(word.as_bytes()));
    match fit {
        Fit::Loose => Some(!is_any(&["", "false", "0", "no", "off"])),
        Fit::Exact if is_any(&["1", "yes", "on", "t", "y"]) => Some(true),
        Fit::Exact if is_any(&["0", "no", "off"]) => Some(false),
        Fit::Exact => boolean::parse(text),
    }
}

#[inline]
fn parse_timestamp(text: &str, fit: Fit) -> Option<i128> {
    datetime::parse_timestamp(text.as_bytes()).or_else(|| parse_unusual_timestamp(text.trim_ascii(), fit))
}

/// A date alone, an ISO time with no seconds, a tenth fraction digit, or a zone, which is ignored.
/// Failing those, Hive keeps the date and drops whatever follows its space.
fn parse_unusual_timestamp(text: &str, fit: Fit) -> Option<i128> {
    let midnight = |date: &str| datetime::parse_date(date.as_bytes()).map(|days| i128::from(days) * NANOS_PER_DAY);
    let Some((date, time)) = text.split_once([' ', 'T']) else { return midnight(text) };
    let start = midnight(date)?;
    if let (b'T', &[h0, h1, b':', m0, m1]) = (text.as_bytes()[date.len()], time.as_bytes()) {
        let (hour, minute) = (integer::parse::<u8>(&[h0, h1])?, integer::parse::<u8>(&[m0, m1])?);
        let seconds = i128::from(hour) * 3600 + i128::from(minute) * 60;
        return (hour < 24 && minute < 60).then_some(start + seconds * datetime::NANOS_PER_SECOND);
    }
    let zone = time.trim_start_matches(|c: char| c.is_ascii_digit() || c == ':' || c == '.');
    let local = &text.as_bytes()[..text.len() - zone.len()];
    let local = &local[..memchr::memchr(b'.', local).map_or(local.len(), |point| local.len().min(point + 10))];
    let is_spaced = text.as_bytes()[date.len()] == b' ';
    let is_whole = zone.is_empty() || (is_spaced && Zone::find(zone.trim_ascii()).is_some());
    let has_seconds = time.matches(':').count() >= 2;
    match datetime::parse_timestamp(local) {
        Some(at) if is_whole => Some(at),
        None if has_seconds => None,
        _ => (fit == Fit::Loose && is_spaced).then_some(start),
    }
}
