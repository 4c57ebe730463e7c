//! The bytes that may be read as a set's values: here for text and BINARY.

use bytes::Bytes;
use skep_model::{KeyRange, KeyRanges};
use skep_types::{FieldCodec, HiveType, Storage, TextOptions, string};

use super::number_spelling;
use crate::key::ColumnPart;

/// A bound is widened to this many bytes, since the work on it grows with the square of its length.
const MAX_BOUND_BYTES: usize = 256;
/// The first of the characters that stand for bytes outside UTF-8.
const LEAST_ESCAPE: &str = "\u{10FF80}";

/// How one part of a key is read.
#[derive(Clone, Copy)]
pub struct Reading<'a> {
    pub ty: &'a HiveType,
    pub storage: Storage,
    pub options: &'a TextOptions,
    /// Set if the part is filled to a width.
    pub padded: Option<&'a ColumnPart>,
    /// Whether the part is the rest of the key, however long.
    pub is_last: bool,
    /// Whether bad values get Hive's answers, which may pass a filter.
    pub is_lenient: bool,
    /// Whether a span of padded numbers is spelled as prefixes of digits, which a server can seek to.
    pub wants_prefixes: bool,
}

#[derive(Default)]
pub struct Spellings {
    /// Whole fields, after which the next part starts.
    pub exact: Vec<Vec<u8>>,
    /// Ranges of a field together with all that follows it in the key.
    pub open: Vec<KeyRange>,
}

impl Spellings {
    pub fn push_prefix(&mut self, prefix: &[u8]) {
        self.open.push(KeyRange::prefix(prefix));
    }

    /// From `first` to all that starts with `last`.
    pub fn push_span(&mut self, first: &[u8], last: &[u8]) {
        self.open.push(KeyRange { start: Bytes::copy_from_slice(first), end: KeyRange::prefix(last).end });
    }

    pub fn len(&self) -> usize {
        self.exact.len() + self.open.len()
    }

    /// One range that holds them all, if there are any.
    pub fn hull(&self) -> Option<KeyRange> {
        let ranges = self.exact.iter().map(|field| KeyRange::prefix(field)).chain(self.open.iter().cloned());
        ranges.reduce(|a, b| KeyRange { start: a.start.min(b.start), end: a.end.zip(b.end).map(|(a, b)| a.max(b)) })
    }
}

impl<'a> Reading<'a> {
    pub fn of(codec: &'a FieldCodec, is_last: bool, is_lenient: bool) -> Self {
        let (ty, storage, options) = (codec.ty(), codec.storage(), codec.options());
        Self { ty, storage, options, padded: None, is_last, is_lenient, wants_prefixes: false }
    }

    /// `None` if any bytes might be among them.
    pub fn spell(&self, set: &KeyRanges) -> Option<Spellings> {
        let mut out = Spellings::default();
        if self.ty.is_text() || *self.ty == HiveType::Binary && self.storage == Storage::Binary {
            set.iter().for_each(|range| self.spell_range(range, &mut out));
        } else {
            number_spelling::spell(self, set, &mut out)?;
        }
        if let Some(part) = self.padded {
            out.exact.retain_mut(|field| {
                part.pad(&std::mem::take(field), field);
                Some(field.len()) == part.width
            });
        }
        out.exact.sort_unstable();
        out.exact.dedup();
        out.open = out.open.into_iter().collect::<KeyRanges>().into_iter().collect();
        Some(out)
    }

    fn spell_range(&self, range: &KeyRange, out: &mut Spellings) {
        if let Some(value) = range.as_point() {
            return self.spell_value(value, out);
        }
        let start = range.start.slice(..range.start.len().min(MAX_BOUND_BYTES));
        let end = range.end.clone().and_then(|end| match end.len() {
            ..=MAX_BOUND_BYTES => Some(end),
            _ => KeyRange::prefix(&end[..MAX_BOUND_BYTES]).end,
        });
        // A value that is a prefix of the end may pass it once more bytes follow, as `u1|` does `u10`.
        if let Some(end) = &end
            && !(self.is_last && matches!(self.ty, HiveType::String | HiveType::Binary))
        {
            let prefixes = (0..end.len()).map(|length| &end[..length]).filter(|prefix| **prefix >= *start);
            prefixes.for_each(|value| self.spell_value(value, out));
        }
        let range = if self.ty.is_text() { stored_range(start, end) } else { KeyRange { start, end } };
        self.push_escaped(&range.start, out);
        self.push_escaped(range.end.as_deref().unwrap_or_default(), out);
        out.open.push(range);
    }

    fn spell_value(&self, value: &[u8], out: &mut Spellings) {
        if !self.ty.is_text() {
            return out.exact.push(value.into());
        }
        let Ok(text) = str::from_utf8(value) else { return };
        let field = string::to_bytes(text);
        self.push_escaped(&field, out);
        // Longer text is cut to the type's length, and a CHAR loses its spaces.
        match *self.ty {
            HiveType::Varchar(length) if text.chars().count() >= length.into() => out.push_prefix(&field),
            HiveType::Char(length) if text.chars().count() >= length.into() => out.push_prefix(&field),
            HiveType::Char(_) if self.is_last => out.push_span(&field, &[&field, &b" "[..]].concat()),
            HiveType::Char(_) => {
                out.push_prefix(&[&field, &b" "[..]].concat());
                out.exact.push(field.into());
            }
            _ => out.exact.push(field.into()),
        }
    }

    /// Any byte may be stored behind the escape byte. Adds the fields that part from `bytes` in that way.
    fn push_escaped(&self, bytes: &[u8], out: &mut Spellings) {
        let Some(escape) = self.options.escape().filter(|_| self.ty.is_text()) else { return };
        for length in 0..=bytes.len() {
            if length > MAX_BOUND_BYTES {
                return out.push_prefix(&bytes[..length]);
            }
            out.push_prefix(&[&bytes[..length], &[escape]].concat());
        }
    }
}

/// The stored bytes of the text in a range. A byte outside UTF-8 is compared as a character above all real ones, so
/// text that has one where the start has its first non-ASCII character may be in the range and yet be stored below it.
fn stored_range(start: Bytes, end: Option<Bytes>) -> KeyRange {
    let escape_fits =
        |at: usize| end.as_ref().is_none_or(|end| [&start[..at], LEAST_ESCAPE.as_bytes()].concat() < *end);
    let start = match (0..start.len()).find(|&at| start[at] >= 0xC0 && escape_fits(at)) {
        Some(at) => [&start[..at], &[0x80]].concat().into(),
        None => start.clone(),
    };
    let end = end.and_then(|end| match end.iter().position(|&byte| byte >= LEAST_ESCAPE.as_bytes()[0]) {
        Some(at) => KeyRange::prefix(&end[..at]).end,
        None => Some(end),
    });
    KeyRange { start, end }
}
