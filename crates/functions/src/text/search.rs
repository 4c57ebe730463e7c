//! Measuring text, finding in it and taking parts of it.

use std::ops::Range;

use arrow::array::make_comparator;
use arrow::compute::SortOptions;
use skep_model::{Error, Result};
use skep_types::{HiveType, string};

use super::{find_byte, skip_characters};
use crate::call::{BINARY, Call, Functions, INT, STRING};
use crate::{Bound, common_type};

pub(crate) const FUNCTIONS: Functions = &[
    ("length", length),
    ("char_length", character_length),
    ("character_length", character_length),
    ("octet_length", |call| of_bytes(call, |bytes| bytes.len() as i32)),
    ("ascii", |call| of_bytes(call, |bytes| bytes.first().map_or(0, |&first| (first as i8).into()))),
    ("substr", substr),
    ("substring", substr),
    ("substring_index", substring_index),
    ("trim", |call| part(call, |text| text.trim_matches(' '))),
    ("ltrim", |call| part(call, |text| text.trim_start_matches(' '))),
    ("rtrim", |call| part(call, |text| text.trim_end_matches(' '))),
    ("instr", instr),
    ("locate", locate),
    ("find_in_set", find_in_set),
    ("field", field),
];

#[inline]
pub(super) fn find(text: &[u8], wanted: &[u8]) -> Option<usize> {
    if let [byte] = wanted { find_byte(*byte, text) } else { memchr::memmem::find(text, wanted) }
}

#[inline]
fn find_last(text: &[u8], wanted: &[u8]) -> Option<usize> {
    if let [byte] = wanted { memchr::memrchr(*byte, text) } else { memchr::memmem::rfind(text, wanted) }
}

fn of_bytes(call: &Call, measure: impl Fn(&[u8]) -> i32 + Send + Sync + 'static) -> Result<Bound> {
    call.takes(&[BINARY])?.gives(INT, move |batch| {
        let bytes = batch.bytes(0);
        batch.fill(|row| Some(measure(bytes.at(row))))
    })
}

fn length(call: &Call) -> Result<Bound> {
    if *call.ty(0) == BINARY {
        return of_bytes(call, |bytes| bytes.len() as i32);
    }
    character_length(call)
}

fn character_length(call: &Call) -> Result<Bound> {
    call.takes(&[STRING])?.gives(INT, |batch| {
        let texts = batch.texts(0);
        let is_ascii = texts.is_ascii();
        // Hive counts the bytes that may start a character, whether the text is UTF-8 or not.
        let starts = |character: &char| !matches!(string::escaped_byte(*character), Some(0x80..0xC0));
        batch.fill(|row| match texts.at(row) {
            text if is_ascii || text.is_ascii() => Some(text.len() as i32),
            text => Some(text.chars().filter(starts).count() as i32),
        })
    })
}

fn part(call: &Call, take: impl Fn(&str) -> &str + Send + Sync + 'static) -> Result<Bound> {
    call.rewrites_text(move |text, out| out.extend_from_slice(take(text).as_bytes()))
}

/// The first position is 1, or 0. A negative one counts from the end.
#[inline]
fn substring_range(total: usize, position: i32, length: i32) -> Range<usize> {
    let distance = position.unsigned_abs() as usize;
    if length <= 0 || distance > total {
        return 0..0;
    }
    let start = if position < 0 { total - distance } else { distance.saturating_sub(1) };
    start..total.min(start + length as usize)
}

fn substr(call: &Call) -> Result<Bound> {
    let ty = if *call.ty(0) == BINARY { BINARY } else { STRING };
    call.takes_at_least(2, &[ty.clone(), INT, INT])?.gives(ty, |batch| {
        let (positions, lengths) = (batch.numbers(1), batch.numbers_or(2, i32::MAX));
        let range = |total, row| substring_range(total, positions.at(row), lengths.at(row));
        if *batch.result == BINARY {
            let bytes = batch.bytes(0);
            return batch.write(|row, out| out.extend_from_slice(&bytes.at(row)[range(bytes.at(row).len(), row)]));
        }
        let texts = batch.texts(0);
        let is_ascii = texts.is_ascii();
        batch.write(|row, out| match texts.at(row) {
            text if is_ascii || text.is_ascii() => texts.append_part(row, range(text.len(), row), out),
            text => {
                let characters = range(text.chars().count(), row);
                let start = skip_characters(text, characters.start);
                texts.append_part(row, start..start + skip_characters(&text[start..], characters.len()), out);
            }
        })
    })
}

fn substring_index(call: &Call) -> Result<Bound> {
    call.takes(&[STRING, STRING, INT])?.gives(STRING, |batch| {
        let (texts, delimiters, counts) = (batch.texts(0), batch.texts(1), batch.numbers::<i32>(2));
        batch.write(|row, out| {
            let (text, delimiter) = (texts.at(row), delimiters.at(row));
            let range = delimited(text, delimiter, counts.at(row)).unwrap_or(0..text.len());
            texts.append_part(row, range, out);
        })
    })
}

/// `None` if there are too few delimiters. As in Hive, they may overlap, and counting from the right drops
/// only the first character of the one that it stops at.
#[inline]
fn delimited(text: &str, delimiter: &str, count: i32) -> Option<Range<usize>> {
    let (bytes, wanted) = (text.as_bytes(), delimiter.as_bytes());
    if count == 0 || wanted.is_empty() {
        return Some(0..0);
    }
    if count > 0 {
        let after = (0..count).try_fold(0, |from, _| Some(from + find(&bytes[from..], wanted)? + 1))?;
        return Some(0..after - 1);
    }
    let before = |at: usize, _| find_last(&bytes[..bytes.len().min(at + wanted.len() - 1)], wanted);
    Some((count..0).try_fold(bytes.len(), before)? + skip_characters(delimiter, 1)..bytes.len())
}

/// Positions start at 1, and 0 means that there is none.
fn position(text: &str, wanted: &str, from: i32) -> i32 {
    let Some(skipped) = usize::try_from(from).ok().and_then(|from| from.checked_sub(1)) else { return 0 };
    let start = if wanted.is_empty() { 0 } else { skip_characters(text, skipped) };
    find(&text.as_bytes()[start..], wanted.as_bytes()).map_or(0, |at| text[..start + at].chars().count() as i32 + 1)
}

fn instr(call: &Call) -> Result<Bound> {
    call.takes(&[STRING, STRING])?.gives(INT, |batch| {
        let (texts, wanted) = (batch.texts(0), batch.texts(1));
        batch.fill(|row| Some(position(texts.at(row), wanted.at(row), 1)))
    })
}

/// A NULL start gives 0.
fn locate(call: &Call) -> Result<Bound> {
    call.takes_at_least(2, &[STRING, STRING, INT])?.gives(INT, |batch| {
        let (wanted, texts, starts) = (batch.texts(0), batch.texts(1), batch.numbers_or(2, 1));
        let start = |row| if batch.skips(row) { 0 } else { starts.at(row) };
        batch.clone().skipping_nulls_of(2).fill(|row| Some(position(texts.at(row), wanted.at(row), start(row))))
    })
}

fn find_in_set(call: &Call) -> Result<Bound> {
    call.takes(&[STRING, STRING])?.gives(INT, |batch| {
        let (wanted, lists) = (batch.texts(0), batch.texts(1));
        batch.fill(|row| {
            Some(lists.at(row).split(',').position(|item| item == wanted.at(row)).map_or(0, |at| at as i32 + 1))
        })
    })
}

/// The place of the first argument among the others, or 0.
fn field(call: &Call) -> Result<Bound> {
    call.expect_count(2..)?;
    let ty = call.types().iter().try_fold(HiveType::Void, |common, ty| common_type(&common, ty)).unwrap_or(STRING);
    call.takes_many(2, &ty)?.gives(INT, |batch| {
        let (wanted, known) = (batch.array(0)?, batch.clone().skipping_nulls_of(1));
        let comparator =
            |index| make_comparator(&wanted, &batch.array(index)?, SortOptions::default()).map_err(Error::internal);
        let others = (1..batch.values.len()).map(comparator).collect::<Result<Vec<_>>>()?;
        batch.clone().seeing_nulls().fill(|row| {
            let place = others.iter().position(|compare| compare(row, row).is_eq()).filter(|_| !known.skips(row));
            Some(place.map_or(0, |at| at as i32 + 1))
        })
    })
}
