//! STRING, VARCHAR and CHAR.
//!
//! A STRING is any bytes, while Arrow holds only UTF-8. So a byte `b` that is not part of a character is held as the
//! private code point U+10FF00 + `b`. Real code points from U+10FF80 up are held as their four bytes, each escaped
//! in that way, so that no two byte strings share a form.

use std::borrow::Cow;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BinaryArray, BinaryBuilder, StringArray};
use arrow::buffer::{Buffer, NullBuffer, OffsetBuffer};
use skep_model::{Error, Result};

use crate::HiveType;

const ESCAPE_BASE: u32 = 0x10_FF00;
/// The first byte of every escape in UTF-8. Real text almost never holds it.
const ESCAPE_LEAD: u8 = 0xF4;

/// Whether held text may differ from the bytes that it stands for. Ask once for a whole buffer.
#[inline]
pub fn may_hold_escapes(held: &[u8]) -> bool {
    memchr::memchr(ESCAPE_LEAD, held).is_some()
}

/// The form in which any bytes are held.
pub fn from_bytes(bytes: &[u8]) -> Cow<'_, str> {
    match simdutf8::basic::from_utf8(bytes) {
        Ok(text) if !may_hold_escapes(bytes) => Cow::Borrowed(text),
        _ => {
            let mut held = String::with_capacity(bytes.len());
            push_escaped(bytes, &mut held);
            Cow::Owned(held)
        }
    }
}

fn push_escaped(bytes: &[u8], held: &mut String) {
    let escape = |&byte: &u8| char::from_u32(ESCAPE_BASE + u32::from(byte));
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            match escaped_byte(character) {
                Some(_) => held.extend(character.encode_utf8(&mut [0; 4]).as_bytes().iter().filter_map(escape)),
                None => held.push(character),
            }
        }
        held.extend(chunk.invalid().iter().filter_map(escape));
    }
}

/// The byte that a character stands for, if it is an escape.
#[inline]
pub fn escaped_byte(character: char) -> Option<u8> {
    (u32::from(character) >= ESCAPE_BASE + 0x80).then_some(character as u8)
}

/// The bytes that held text stands for.
pub fn to_bytes(held: &str) -> Cow<'_, [u8]> {
    if !may_hold_escapes(held.as_bytes()) {
        return Cow::Borrowed(held.as_bytes());
    }
    let mut bytes = Vec::with_capacity(held.len());
    write_bytes(held, &mut bytes);
    Cow::Owned(bytes)
}

/// Appends the bytes that held text stands for.
pub fn write_bytes(held: &str, out: &mut Vec<u8>) {
    let mut copied = 0;
    for at in memchr::memchr_iter(ESCAPE_LEAD, held.as_bytes()) {
        if let Some(byte) = held[at..].chars().next().and_then(escaped_byte) {
            out.extend_from_slice(&held.as_bytes()[copied..at]);
            out.push(byte);
            copied = at + 4;
        }
    }
    out.extend_from_slice(&held.as_bytes()[copied..]);
}

/// Appends bytes as Hive prints them, with U+FFFD for what is not UTF-8.
pub fn write_lossy(bytes: &[u8], out: &mut Vec<u8>) {
    for chunk in bytes.utf8_chunks() {
        out.extend_from_slice(chunk.valid().as_bytes());
        if !chunk.invalid().is_empty() {
            out.extend_from_slice("\u{FFFD}".as_bytes());
        }
    }
}

/// Holds each value as a STRING. Nothing is copied if all are UTF-8.
pub fn array_from_bytes(array: &BinaryArray) -> Result<StringArray> {
    let (offsets, values, nulls) = array.clone().into_parts();
    if let Some(strings) = adopt_utf8(&offsets, &values, &nulls) {
        return Ok(strings);
    }
    let (mut held, mut lengths) = (String::with_capacity(values.len()), Vec::with_capacity(array.len()));
    for value in array.iter().map(Option::unwrap_or_default) {
        let start = held.len();
        match str::from_utf8(value) {
            Ok(text) if !may_hold_escapes(value) => held.push_str(text),
            _ => push_escaped(value, &mut held),
        }
        lengths.push(held.len() - start);
    }
    if i32::try_from(held.len()).is_err() {
        return Err(Error::Limit("a batch of strings is above 2 GiB".into()));
    }
    StringArray::try_new(OffsetBuffer::from_lengths(lengths), held.into_bytes().into(), nulls).map_err(Error::internal)
}

#[allow(unsafe_code)]
fn adopt_utf8(offsets: &OffsetBuffer<i32>, values: &Buffer, nulls: &Option<NullBuffer>) -> Option<StringArray> {
    let is_plain = values.is_ascii() || {
        let text = simdutf8::basic::from_utf8(values).ok()?;
        !may_hold_escapes(values) && offsets.iter().all(|&offset| text.is_char_boundary(offset as usize))
    };
    // SAFETY: the parts come from a valid binary array, the values are UTF-8 and no offset splits a character.
    is_plain.then(|| unsafe { StringArray::new_unchecked(offsets.clone(), values.clone(), nulls.clone()) })
}

/// Gives bytes the form of a STRING, VARCHAR or CHAR.
pub fn typed_from_bytes(bytes: &BinaryArray, ty: &HiveType) -> Result<ArrayRef> {
    let strings = array_from_bytes(bytes)?;
    let cut = |cut: fn(&str, usize) -> &str, length| {
        StringArray::from_iter(strings.iter().map(|text| text.map(|text| cut(text, length))))
    };
    Ok(Arc::new(match *ty {
        HiveType::Varchar(length) => cut(cut_varchar, length.into()),
        HiveType::Char(length) => cut(cut_char, length.into()),
        _ => strings,
    }))
}

/// The bytes that each value stands for. Nothing is copied if none is escaped.
pub fn array_to_bytes(array: &StringArray) -> BinaryArray {
    let used = used_bytes(array);
    if !may_hold_escapes(used) {
        return array.clone().into();
    }
    let mut builder = BinaryBuilder::with_capacity(array.len(), used.len());
    array.iter().for_each(|value| builder.append_option(value.map(to_bytes)));
    builder.finish()
}

/// The part of its buffer that an array, which may be a slice, refers to.
pub fn used_bytes(array: &StringArray) -> &[u8] {
    let offsets = array.value_offsets();
    &array.value_data()[offsets[0] as usize..offsets[array.len()] as usize]
}

/// The first `length` characters, as a VARCHAR holds them.
#[inline]
pub fn cut_varchar(text: &str, length: usize) -> &str {
    if text.len() <= length { text } else { text.char_indices().nth(length).map_or(text, |(end, _)| &text[..end]) }
}

/// The first `length` characters without trailing spaces, as a CHAR holds them.
#[inline]
pub fn cut_char(text: &str, length: usize) -> &str {
    cut_varchar(text, length).trim_end_matches(' ')
}

/// Appends the spaces that a CHAR of this length lacks.
#[inline]
pub fn write_padding(held: &str, length: usize, out: &mut Vec<u8>) {
    out.resize(out.len() + length.saturating_sub(held.chars().count()), b' ');
}

/// As Java's `trim`, which drops spaces and control bytes.
#[inline]
pub fn trim(mut text: &[u8]) -> &[u8] {
    while let [0..=b' ', rest @ ..] | [rest @ .., 0..=b' '] = text {
        text = rest;
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_bytes_come_back() {
        let values: [&[u8]; 7] =
            [b"", b"\xFF\xFE\n", b"\xC3", b"\xA9", "é\u{10FF7F}".as_bytes(), "\u{10FFFF}".as_bytes(), b"\xF4\x8F\xBF"];
        for some in [&values[..], &values[2..4], &values[5..6]] {
            let bytes = BinaryArray::from_iter(some.iter().map(Some).chain([None]));
            let held = array_from_bytes(&bytes).unwrap();
            held.to_data().validate_full().unwrap();
            assert_eq!(array_to_bytes(&held), bytes);
            assert!(some.iter().enumerate().all(|(index, value)| from_bytes(value) == held.value(index)));
        }
    }

    #[test]
    fn lengths_count_characters() {
        assert_eq!((cut_varchar("é日 x", 3), cut_char("é日 x", 3)), ("é日 ", "é日"));
    }
}
