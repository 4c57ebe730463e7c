//! Splits keys into the parts of a template, and builds them from columns.

use arrow::array::{Array, BinaryArray, BinaryBuilder, RecordBatch};
use serde::{Deserialize, Serialize};
use skep_model::{Error, Excerpt, Result, Stride};
use skep_types::{FieldCodec, HiveType, Storage};

use super::{KeyExpressions, Salt};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Template {
    pub text: String,
    pub parts: Vec<Part>,
    /// Where each part ends.
    ends: Vec<End>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Part {
    Literal(Vec<u8>),
    Column(ColumnPart),
    Salt(Salt),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ColumnPart {
    pub column: usize,
    pub name: String,
    pub codec: FieldCodec,
    pub width: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum End {
    Width(usize),
    /// At the first occurrence of the literal that follows.
    Separator(Vec<u8>),
    /// So many bytes before the end of the key.
    Tail(usize),
}

impl Part {
    fn width(&self) -> Option<usize> {
        match self {
            Self::Literal(literal) => Some(literal.len()),
            Self::Column(part) => part.width,
            Self::Salt(salt) => salt.width,
        }
    }

    fn label(&self) -> String {
        match self {
            Self::Literal(literal) => Excerpt(literal).to_string(),
            Self::Column(part) => format!("{{{}}}", part.name),
            Self::Salt(salt) => format!("{{={}}}", salt.text),
        }
    }
}

impl ColumnPart {
    /// Whether it is an integer that fills its width with zeros in front. Other text has spaces behind.
    pub fn is_zero_padded(&self) -> bool {
        self.is_padded() && self.codec.ty().is_integer()
    }

    pub fn is_padded(&self) -> bool {
        self.width.is_some() && self.codec.storage() == Storage::Text
    }

    /// The field within the part's bytes. A padded integer has one spelling only, so that ranges on it are exact.
    #[inline]
    fn unpad<'a>(&self, bytes: &'a [u8]) -> Option<&'a [u8]> {
        if self.is_zero_padded() {
            let digits = bytes.strip_prefix(b"-").filter(|digits| digits.iter().any(|&digit| digit != b'0'));
            return digits.unwrap_or(bytes).iter().all(u8::is_ascii_digit).then_some(bytes);
        }
        let padding = bytes.iter().rev().take_while(|&&byte| self.is_padded() && byte == b' ').count();
        Some(&bytes[..bytes.len() - padding])
    }

    /// Appends the field with its padding. The caller checks the width.
    pub fn pad(&self, field: &[u8], out: &mut Vec<u8>) {
        let missing = self.width.filter(|_| self.is_padded()).map_or(0, |width| width.saturating_sub(field.len()));
        let (at, filler) = match self.is_zero_padded() {
            true => (usize::from(field.starts_with(b"-")), b'0'),
            false => (field.len(), b' '),
        };
        out.extend_from_slice(&field[..at]);
        out.resize(out.len() + missing, filler);
        out.extend_from_slice(&field[at..]);
    }
}

impl Template {
    /// Fails if a key could not be split again.
    pub(super) fn new(text: &str, parts: Vec<Part>) -> Result<Self, String> {
        let end = |(index, part): (usize, &Part)| match (part.width(), &parts[index + 1..]) {
            (Some(width), _) => Ok(End::Width(width)),
            (None, [Part::Literal(separator), ..]) => Ok(End::Separator(separator.clone())),
            (None, later) => later.iter().map(Part::width).sum::<Option<_>>().map(End::Tail).ok_or_else(|| {
                format!("nothing tells where {} ends: put a separator after it, or give it a :width", part.label())
            }),
        };
        let ends = parts.iter().enumerate().map(end).collect::<Result<_, _>>()?;
        Ok(Self { text: text.into(), parts, ends })
    }

    pub fn expressions(&self) -> impl Iterator<Item = &Salt> {
        self.parts.iter().filter_map(|part| if let Part::Salt(salt) = part { Some(salt) } else { None })
    }

    /// The way past the parts before `position`, as [`split`](Self::split) goes.
    pub fn lead(&self, position: usize) -> Vec<Stride> {
        let (mut lead, mut ends) = (Vec::new(), self.ends[..position].iter());
        while let Some(end) = ends.next() {
            match (end, lead.last_mut()) {
                (End::Width(width), Some(Stride::Bytes(count))) => *count += width,
                (End::Width(width), _) => lead.push(Stride::Bytes(*width)),
                (End::Tail(tail), _) => lead.push(Stride::AllBut(*tail)),
                (End::Separator(separator), _) => {
                    lead.push(Stride::Through(separator.clone().into()));
                    ends.next();
                }
            }
        }
        lead
    }

    /// Calls `found` with the index and field of each part but the literals. `None` if the key does not fit.
    #[inline]
    pub fn split<'a>(&self, mut key: &'a [u8], mut found: impl FnMut(usize, &'a [u8])) -> Option<()> {
        for (index, (part, end)) in self.parts.iter().zip(&self.ends).enumerate() {
            let length = match end {
                End::Width(width) => *width,
                End::Separator(separator) => find(key, separator)?,
                End::Tail(tail) => key.len().checked_sub(*tail)?,
            };
            let bytes = key.split_off(..length)?;
            match part {
                Part::Literal(literal) => bytes.iter().zip(literal).all(|(a, b)| a == b).then_some(())?,
                Part::Column(part) => found(index, part.unpad(bytes)?),
                Part::Salt(_) => found(index, bytes),
            }
        }
        key.is_empty().then_some(())
    }

    /// The key of each row. Values that the key would not give back are errors.
    pub fn build(&self, table: &str, batch: &RecordBatch, expressions: &KeyExpressions) -> Result<BinaryArray> {
        let place = |part: &Part| format!("table {table}, part {} of the key {}", part.label(), self.text);
        let fields = self.parts.iter().map(|part| match part {
            Part::Literal(_) => Ok(BinaryArray::new_null(0)),
            Part::Column(column) => column.codec.encode(batch.column(column.column), &|_| place(part)),
            Part::Salt(salt) => salt.evaluate(expressions, batch.num_rows(), |input| Ok(batch.column(input).clone())),
        });
        let fields = fields.collect::<Result<Vec<_>>>()?;
        // A NULL column is named before the salt that it makes NULL.
        let with_nulls = self.parts.iter().zip(&fields).filter(|(_, fields)| fields.null_count() > 0);
        if let Some((part, _)) = with_nulls.min_by_key(|(part, _)| matches!(part, Part::Salt(_))) {
            return Err(Error::BadValue(format!("{}: the value is NULL", place(part))));
        }

        let (mut keys, mut key) = (BinaryBuilder::with_capacity(batch.num_rows(), batch.num_rows() * 32), Vec::new());
        for row in 0..batch.num_rows() {
            key.clear();
            for ((part, end), fields) in self.parts.iter().zip(&self.ends).zip(&fields) {
                if let Part::Literal(literal) = part {
                    key.extend_from_slice(literal);
                } else if let Err(problem) = append(part, end, fields.value(row), &mut key) {
                    return Err(Error::BadValue(format!("{}: {} {problem}", place(part), Excerpt(fields.value(row)))));
                }
            }
            keys.append_value(&key);
        }
        Ok(keys.finish())
    }
}

#[inline]
fn append(part: &Part, end: &End, field: &[u8], key: &mut Vec<u8>) -> Result<(), String> {
    let start = key.len();
    if let Part::Column(column) = part {
        if column.codec.storage() == Storage::Text && column.codec.options().is_null(field) {
            return Err("would be read back as NULL".into());
        }
        if column.is_padded() && field.ends_with(b" ") && !matches!(column.codec.ty(), HiveType::Char(_)) {
            return Err("ends in a space, which would be taken for padding".into());
        }
        column.pad(field, key);
    } else {
        key.extend_from_slice(field);
    }
    let length = key.len() - start;
    match end {
        End::Width(width) if length != *width => return Err(format!("has {length} bytes, and the width is {width}")),
        End::Separator(separator) => {
            // The separator may also begin in the value and end in itself.
            key.extend_from_slice(separator);
            if find(&key[start..], separator) != Some(length) {
                return Err(format!("holds the separator {} that follows it", Excerpt(separator)));
            }
            key.truncate(start + length);
        }
        _ => {}
    }
    Ok(())
}

#[inline]
fn find(bytes: &[u8], separator: &[u8]) -> Option<usize> {
    match separator {
        &[byte] => memchr::memchr(byte, bytes),
        _ => bytes.windows(separator.len()).position(|window| window == separator),
    }
}
