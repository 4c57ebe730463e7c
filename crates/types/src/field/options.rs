//! The table properties that shape a value's text, and the splitting and escaping that follow from them.

use serde::{Deserialize, Serialize};
use skep_model::{Error, Result};

use super::timestamp_format::TimestampFormat;
use crate::{HiveType, Properties};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TextOptions {
    separators: Vec<u8>,
    escape: Option<u8>,
    null_sequence: Vec<u8>,
    last_takes_rest: bool,
    pub(super) escape_line_ends: bool,
    pub(super) timestamp_formats: Vec<TimestampFormat>,
    pub(super) extended_booleans: bool,
    pub(super) base64: bool,
}

impl Default for TextOptions {
    fn default() -> Self {
        Self::from_properties(&Properties::new()).expect("the defaults are valid")
    }
}

impl TextOptions {
    /// `hive.lazysimple.extended_boolean_literal` is a setting in Hive, so the caller copies it among the properties.
    pub fn from_properties(properties: &Properties) -> Result<Self> {
        let get = |name: &str| properties.get(name).map(String::as_str);
        let flag = |name| get(name).map(|value| value.eq_ignore_ascii_case("true"));
        let levels = if flag("hive.serialization.extend.additional.nesting.levels") == Some(true) {
            154
        } else if flag("hive.serialization.extend.nesting.levels") == Some(true) {
            24
        } else {
            8
        };
        let all = (0x01..=0x08).chain([0x0B]).chain(0x0E..=0x1A).chain(0x1C..=0x1F).chain(0x80..=0xFF);
        let mut separators: Vec<u8> = all.take(levels).collect();
        let chosen = [
            get("field.delim").or(get("serialization.format")),
            get("collection.delim").or(get("colelction.delim")),
            get("mapkey.delim"),
        ];
        for (separator, value) in separators.iter_mut().zip(chosen) {
            *separator = value.and_then(delimiter).unwrap_or(*separator);
        }
        Ok(Self {
            separators,
            escape: get("escape.delim").map(|value| delimiter(value).unwrap_or(b'\\')),
            null_sequence: get("serialization.null.format").unwrap_or("\\N").into(),
            last_takes_rest: flag("serialization.last.column.takes.rest").unwrap_or(false),
            escape_line_ends: flag("serialization.escape.crlf").unwrap_or(false),
            timestamp_formats: TimestampFormat::parse_list(get("timestamp.formats").unwrap_or(""))?,
            extended_booleans: flag("hive.lazysimple.extended_boolean_literal").unwrap_or(false),
            base64: flag("hive.serialization.decode.binary.as.base64").unwrap_or(true),
        })
    }

    /// Level 0 parts the fields of a line, 1 the items of a collection, and 2 a map's keys from its values.
    #[inline]
    pub fn separator(&self, level: usize) -> u8 {
        self.separators[level]
    }

    #[inline]
    pub fn escape(&self) -> Option<u8> {
        self.escape
    }

    #[inline]
    pub fn null_sequence(&self) -> &[u8] {
        &self.null_sequence
    }

    /// Whether the last column of a line, or field of a struct, keeps surplus parts.
    pub fn last_takes_rest(&self) -> bool {
        self.last_takes_rest
    }

    pub fn has_timestamp_formats(&self) -> bool {
        !self.timestamp_formats.is_empty()
    }

    #[inline]
    pub fn is_null(&self, field: &[u8]) -> bool {
        // The first bytes nearly always settle it, without a call to compare.
        field.len() == self.null_sequence.len()
            && field.first() == self.null_sequence.first()
            && field == self.null_sequence
    }

    /// What comes before the first separator that is not escaped, and what follows it if there is one.
    #[inline]
    pub fn split_once<'a>(&self, text: &'a [u8], separator: u8) -> (&'a [u8], Option<&'a [u8]>) {
        let found = match self.escape {
            None if text.len() < 16 => text.iter().position(|&byte| byte == separator),
            None => memchr::memchr(separator, text),
            Some(escape) => find_unescaped(text, separator, escape),
        };
        found.map_or((text, None), |at| (&text[..at], Some(&text[at + 1..])))
    }

    /// The bytes that are written with the escape byte before them. There are none without one.
    pub fn escaped_bytes(&self) -> impl Iterator<Item = u8> {
        let line_ends = if self.escape_line_ends { &b"\r\n"[..] } else { &[] };
        self.escape.iter().flat_map(move |escape| self.separators.iter().chain(line_ends).chain([escape])).copied()
    }

    /// Appends the bytes that a string's field stands for.
    pub(super) fn unescape(&self, mut field: &[u8], out: &mut Vec<u8>) {
        while let Some(at) = self.escape.and_then(|escape| memchr::memchr(escape, field))
            && let Some(&next) = field.get(at + 1)
        {
            out.extend_from_slice(&field[..at]);
            out.push(match next {
                b'r' => b'\r',
                b'n' => b'\n',
                _ => next,
            });
            field = &field[at + 2..];
        }
        out.extend_from_slice(field);
    }

    pub(super) fn check_depth(&self, ty: &HiveType, level: usize) -> Result<()> {
        let (needed, available) = (level + depth(ty), self.separators.len());
        if needed > available {
            return Err(Error::Invalid(format!(
                "{ty} is nested too deeply for text: it needs {needed} separators and the table has {available}; \
                 hive.serialization.extend.additional.nesting.levels=true gives 154"
            )));
        }
        Ok(())
    }
}

/// A number from -128 to 127 is that byte. Otherwise Java's first `char` is cut to a byte.
fn delimiter(value: &str) -> Option<u8> {
    value.parse::<i8>().map(|byte| byte as u8).ok().or_else(|| value.encode_utf16().next().map(|unit| unit as u8))
}

fn find_unescaped(text: &[u8], separator: u8, escape: u8) -> Option<usize> {
    let mut from = 0;
    loop {
        let at = from + memchr::memchr2(separator, escape, text.get(from..)?)?;
        if text[at] == separator {
            return Some(at);
        }
        from = at + 2;
    }
}

fn depth(ty: &HiveType) -> usize {
    match ty {
        HiveType::Array(element) => 1 + depth(element),
        HiveType::Map(key, value) => 2 + depth(key).max(depth(value)),
        HiveType::Struct(fields) => 1 + fields.iter().map(|field| depth(&field.ty)).max().unwrap_or(0),
        _ => 0,
    }
}
