//! Joining, padding and rewriting text.

use arrow::array::{Array, ArrayRef, AsArray};
use skep_model::Result;
use skep_types::{HiveType, string};

use super::push_character;
use super::search::find;
use crate::batch::{Batch, Texts};
use crate::build::{check_size, span};
use crate::call::{BIGINT, BINARY, Call, DOUBLE, Functions, INT, STRING, Signature};
use crate::pattern::Pattern;
use crate::{Bound, Value};

pub(crate) const FUNCTIONS: Functions = &[
    ("concat", concat),
    ("||", concat),
    ("concat_ws", concat_ws),
    ("upper", upper),
    ("ucase", upper),
    ("lower", lower),
    ("lcase", lower),
    ("reverse", |call| call.rewrites_text(reverse)),
    ("lpad", |call| pad(call, true)),
    ("rpad", |call| pad(call, false)),
    ("repeat", repeat),
    ("space", space),
    ("replace", replace),
    ("translate", translate),
    ("chr", chr),
    ("elt", elt),
];

fn concat(call: &Call) -> Result<Bound> {
    if call.len() > 0 && call.types().iter().all(|ty| *ty == BINARY) {
        return call.takes_unchanged(..)?.gives(BINARY, |batch| {
            let parts: Vec<_> = (0..batch.values.len()).map(|index| batch.bytes(index)).collect();
            batch.write(|row, out| parts.iter().for_each(|part| out.extend_from_slice(part.at(row))))
        });
    }
    call.takes_many(1, &STRING)?.gives(concatenated_type(&call.types()), |batch| {
        let parts: Vec<_> = (0..batch.values.len()).map(|index| batch.texts(index)).collect();
        batch.write(|row, out| parts.iter().for_each(|part| part.append(row, out)))
    })
}

/// CHARs and VARCHARs add their lengths, for as long as the sum is a valid one.
fn concatenated_type(types: &[HiveType]) -> HiveType {
    let length = |ty: &HiveType| match *ty {
        HiveType::Char(length) => Some(usize::from(length)),
        HiveType::Varchar(length) => Some(length.into()),
        _ => None,
    };
    let Some(total) = types.iter().map(length).sum::<Option<usize>>() else { return STRING };
    if types.iter().all(|ty| matches!(ty, HiveType::Char(_))) {
        return total.try_into().map_or(STRING, HiveType::Char);
    }
    total.try_into().map_or(STRING, HiveType::Varchar)
}

/// Skips a NULL argument. A NULL inside an array is written as `null`.
fn concat_ws(call: &Call) -> Result<Bound> {
    let parameter = |(index, ty): (usize, &HiveType)| match ty {
        HiveType::Array(_) if index > 0 => HiveType::array(STRING),
        _ => STRING,
    };
    call.expect_count(2..)?;
    call.takes(&call.types().iter().enumerate().map(parameter).collect::<Vec<_>>())?.gives(STRING, |batch| {
        let is_plain = batch.nulls.is_none() && batch.values.iter().all(|value| value.inner().data_type().is_string());
        if is_plain { join_all(&batch) } else { join_present(&batch.skipping_nulls_of(1)) }
    })
}

fn join_all(batch: &Batch) -> Result<ArrayRef> {
    let (separator, first) = (batch.texts(0), batch.texts(1));
    let others: Vec<Texts> = (2..batch.values.len()).map(|index| batch.texts(index)).collect();
    let byte = match (&batch.values[0], separator.at(0).as_bytes()) {
        (Value::Scalar(_), &[byte]) => Some(byte),
        _ => None,
    };
    batch.write(|row, out| {
        first.append(row, out);
        for part in &others {
            match byte {
                Some(byte) => out.push(byte),
                None => separator.append(row, out),
            }
            part.append(row, out);
        }
    })
}

fn join_present(batch: &Batch) -> Result<ArrayRef> {
    enum Part<'a> {
        Text(Texts<'a>),
        List(&'a arrow::array::ListArray, &'a arrow::array::StringArray, usize),
    }
    let separator = batch.texts(0);
    let part = |index: usize| match batch.values[index].inner().as_list_opt() {
        Some(lists) => Part::List(lists, lists.values().as_string(), batch.values[index].mask()),
        None => Part::Text(batch.texts(index)),
    };
    let parts: Vec<_> = (1..batch.values.len()).map(part).collect();
    batch.write(|row, out| {
        let mut is_first = true;
        let mut append = |text: &str| {
            if !std::mem::take(&mut is_first) {
                separator.append(row, out);
            }
            out.extend_from_slice(text.as_bytes());
        };
        for part in &parts {
            match *part {
                Part::Text(texts) => texts.get(row).into_iter().for_each(&mut append),
                Part::List(lists, items, mask) if lists.is_valid(row & mask) => span(lists.offsets(), row & mask)
                    .for_each(|item| append(if items.is_valid(item) { items.value(item) } else { "null" })),
                Part::List(..) => {}
            }
        }
    })
}

fn upper(call: &Call) -> Result<Bound> {
    change_case(call, u8::to_ascii_uppercase, str::to_uppercase)
}

fn lower(call: &Call) -> Result<Bound> {
    change_case(call, u8::to_ascii_lowercase, str::to_lowercase)
}

fn change_case(
    call: &Call,
    of_ascii: impl Fn(&u8) -> u8 + Send + Sync + 'static,
    of_unicode: fn(&str) -> String,
) -> Result<Bound> {
    let result = if call.ty(0).is_text() { call.ty(0).clone() } else { STRING };
    call.takes(&[STRING])?.gives(result, move |batch| {
        let texts = batch.texts(0);
        let changed = batch.write(|row, out| match texts.at(row) {
            text if text.is_ascii() => out.extend(text.as_bytes().iter().map(&of_ascii)),
            text => out.extend_from_slice(of_unicode(text).as_bytes()),
        });
        crate::cast::text::cut(changed?, batch.result)
    })
}

fn reverse(text: &str, out: &mut Vec<u8>) {
    if text.is_ascii() {
        out.extend(text.bytes().rev());
    } else {
        text.chars().rev().for_each(|character| push_character(character, out));
    }
}

/// Cuts text that is too long. An empty filler or a negative length gives NULL.
fn pad(call: &Call, on_left: bool) -> Result<Bound> {
    call.takes(&[STRING, INT, STRING])?.gives(STRING, move |batch| {
        let (texts, lengths, fillers) = (batch.texts(0), batch.numbers::<i32>(1), batch.texts(2));
        batch.try_write(|row, out| {
            let Some(length) = usize::try_from(lengths.at(row)).ok().filter(|_| !fillers.at(row).is_empty()) else {
                return Ok(None);
            };
            check_size(out.len() + length)?;
            let text = string::cut_varchar(texts.at(row), length);
            let (before, after) = if on_left { ("", text) } else { (text, "") };
            out.extend_from_slice(before.as_bytes());
            let filling = fillers.at(row).chars().cycle().take(length - text.chars().count());
            filling.for_each(|character| push_character(character, out));
            out.extend_from_slice(after.as_bytes());
            Ok(Some(()))
        })
    })
}

fn write_repeated(text: &str, times: i32, out: &mut Vec<u8>) -> Result<Option<()>> {
    let times = if text.is_empty() { 0 } else { usize::try_from(times).unwrap_or(0) };
    check_size(out.len() + text.len() * times)?;
    (0..times).for_each(|_| out.extend_from_slice(text.as_bytes()));
    Ok(Some(()))
}

fn repeat(call: &Call) -> Result<Bound> {
    call.takes(&[STRING, INT])?.gives(STRING, |batch| {
        let (texts, times) = (batch.texts(0), batch.numbers(1));
        batch.try_write(|row, out| write_repeated(texts.at(row), times.at(row), out))
    })
}

fn space(call: &Call) -> Result<Bound> {
    call.takes(&[INT])?.gives(STRING, |batch| {
        let times = batch.numbers(0);
        batch.try_write(|row, out| write_repeated(" ", times.at(row), out))
    })
}

fn replace(call: &Call) -> Result<Bound> {
    call.takes(&[STRING, STRING, STRING])?.gives(STRING, |batch| {
        let [texts, olds, news] = [0, 1, 2].map(|index| batch.texts(index));
        batch.try_write(|row, out| {
            let (mut rest, old) = (texts.at(row).as_bytes(), olds.at(row).as_bytes());
            if old.is_empty() {
                // As in Java, the empty string is found around every character.
                check_size(out.len() + (rest.len() + 1) * news.at(row).len())?;
                for character in texts.at(row).chars() {
                    news.append(row, out);
                    push_character(character, out);
                }
                news.append(row, out);
                return Ok(Some(()));
            }
            while let Some(at) = find(rest, old) {
                out.extend_from_slice(&rest[..at]);
                news.append(row, out);
                check_size(out.len())?;
                rest = &rest[at + old.len()..];
            }
            out.extend_from_slice(rest);
            Ok(Some(()))
        })
    })
}

/// A character with no counterpart is dropped.
fn translate(call: &Call) -> Result<Bound> {
    let letters = |index| Pattern::bind(call, index, |text| Ok(text.chars().collect::<Vec<_>>()));
    let (from, to) = (letters(1)?, letters(2)?);
    call.takes(&[STRING, STRING, STRING])?.gives(STRING, move |batch| {
        let (texts, mut from, mut to) = (batch.texts(0), from.read(&batch), to.read(&batch));
        batch.try_write(|row, out| {
            let (from, to) = (from.at(row)?, to.at(row)?);
            let translated = texts.at(row).chars().filter_map(|character| {
                from.iter().position(|&known| known == character).map_or(Some(character), |at| to.get(at).copied())
            });
            translated.for_each(|character| push_character(character, out));
            Ok(Some(()))
        })
    })
}

fn chr(call: &Call) -> Result<Bound> {
    call.takes(&[DOUBLE])?;
    Signature(vec![BIGINT]).gives(STRING, |batch| {
        let codes = batch.numbers::<i64>(0);
        batch.write(|row, out| {
            if codes.at(row) >= 0 {
                push_character(char::from(codes.at(row) as u8), out);
            }
        })
    })
}

fn elt(call: &Call) -> Result<Bound> {
    let parameters: Vec<_> = (0..call.len().max(2)).map(|index| if index == 0 { INT } else { STRING }).collect();
    call.takes(&parameters)?.gives(STRING, |batch| {
        let (batch, places) = (batch.clone().skipping_nulls_of(1), batch.numbers::<i32>(0));
        let choices: Vec<_> = (1..batch.values.len()).map(|index| batch.texts(index)).collect();
        batch.copy(|row| choices.get(usize::try_from(places.at(row)).ok()?.checked_sub(1)?)?.get(row))
    })
}
