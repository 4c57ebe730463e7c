//! One cell, in the layout of HBase's `KeyValue`. Plain HFile blocks and RPC cell blocks both hold it, so neither
//! is copied on the way to Arrow. Integers are big-endian.
//!
//! ```text
//! cell = i32 key length, i32 value length, key, value
//! key  = i16 row length, row, u8 family length, family, qualifier, i64 timestamp, u8 kind
//! ```

use std::cmp::Ordering;
use std::fmt;

use crate::Escaped;

pub const MAX_ROW_KEY_BYTES: usize = i16::MAX as usize;

/// The timestamp that asks the backend to stamp a cell as it arrives. It must never reach a file.
pub const SERVER_TIME: i64 = i64::MAX;

/// The timestamp and the kind, which end every key.
const KEY_TAIL: usize = 9;

/// HBase's type code. Within one column and timestamp, higher codes sort first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CellKind(pub u8);

impl CellKind {
    pub const PUT: Self = Self(4);
    /// Hides one column at exactly this timestamp.
    pub const DELETE: Self = Self(8);
    /// Hides every column of the family at exactly this timestamp.
    pub const DELETE_FAMILY_VERSION: Self = Self(10);
    /// Hides one column at or before this timestamp.
    pub const DELETE_COLUMN: Self = Self(12);
    /// Hides every column of the family at or before this timestamp.
    pub const DELETE_FAMILY: Self = Self(14);
    /// Only in seek and index keys.
    pub const MAXIMUM: Self = Self(255);
}

impl fmt::Display for CellKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::PUT => f.write_str("Put"),
            Self::DELETE => f.write_str("Delete"),
            Self::DELETE_FAMILY_VERSION => f.write_str("DeleteFamilyVersion"),
            Self::DELETE_COLUMN => f.write_str("DeleteColumn"),
            Self::DELETE_FAMILY => f.write_str("DeleteFamily"),
            Self::MAXIMUM => f.write_str("Maximum"),
            Self(code) => write!(f, "Type{code}"),
        }
    }
}

/// Where a cell is. Keys order as in HBase: row, family and qualifier ascend; timestamp and kind descend.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Key<'a> {
    pub row: &'a [u8],
    pub family: &'a [u8],
    pub qualifier: &'a [u8],
    pub timestamp: i64,
    pub kind: CellKind,
}

impl<'a> Key<'a> {
    /// Reads a key that fills `bytes`; `None` if its lengths do not fit.
    #[inline(always)]
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        let (row_length, rest) = bytes.split_first_chunk()?;
        let (rest, &[timestamp @ .., kind]) = rest.split_last_chunk::<KEY_TAIL>()?;
        let (row, rest) = rest.split_at_checked(u16::from_be_bytes(*row_length).into())?;
        let (&family_length, rest) = rest.split_first()?;
        let (family, qualifier) = rest.split_at_checked(family_length.into())?;
        Some(Self { row, family, qualifier, timestamp: i64::from_be_bytes(timestamp), kind: CellKind(kind) })
    }

    /// The key that sorts before every cell of `row`.
    pub fn first_on_row(row: &'a [u8]) -> Self {
        Self { row, family: &[], qualifier: &[], timestamp: i64::MAX, kind: CellKind::MAXIMUM }
    }

    #[inline]
    pub fn encoded_len(&self) -> usize {
        2 + self.row.len() + 1 + self.family.len() + self.qualifier.len() + KEY_TAIL
    }

    /// The row must not exceed [`MAX_ROW_KEY_BYTES`], nor the family 127 bytes.
    #[inline]
    pub fn encode(&self, out: &mut Vec<u8>) {
        debug_assert!(self.row.len() <= MAX_ROW_KEY_BYTES && self.family.len() <= i8::MAX as usize);
        out.extend_from_slice(&(self.row.len() as u16).to_be_bytes());
        out.extend_from_slice(self.row);
        out.push(self.family.len() as u8);
        out.extend_from_slice(self.family);
        out.extend_from_slice(self.qualifier);
        out.extend_from_slice(&self.timestamp.to_be_bytes());
        out.push(self.kind.0);
    }
}

impl Ord for Key<'_> {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        (self.row.cmp(other.row))
            .then_with(|| self.family.cmp(other.family))
            .then_with(|| self.qualifier.cmp(other.qualifier))
            .then_with(|| (other.timestamp, other.kind).cmp(&(self.timestamp, self.kind)))
    }
}

impl PartialOrd for Key<'_> {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Debug for Key<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { row, family, qualifier, timestamp, kind } = self;
        write!(f, "{}/{}:{}/{timestamp}/{kind}", Escaped(row), Escaped(family), Escaped(qualifier))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cell<'a> {
    pub key: Key<'a>,
    pub value: &'a [u8],
}

impl<'a> Cell<'a> {
    /// Reads the cell at the start of `bytes` and returns what follows it; `None` if its lengths do not fit.
    #[inline(always)]
    pub fn parse(bytes: &'a [u8]) -> Option<(Self, &'a [u8])> {
        let (key_length, rest) = bytes.split_first_chunk()?;
        let (value_length, rest) = rest.split_first_chunk()?;
        let (key, rest) = rest.split_at_checked(u32::from_be_bytes(*key_length) as usize)?;
        let (value, rest) = rest.split_at_checked(u32::from_be_bytes(*value_length) as usize)?;
        Some((Self { key: Key::parse(key)?, value }, rest))
    }

    #[inline]
    pub fn encoded_len(&self) -> usize {
        8 + self.key.encoded_len() + self.value.len()
    }

    #[inline]
    pub fn encode(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(&(self.key.encoded_len() as u32).to_be_bytes());
        out.extend_from_slice(&(self.value.len() as u32).to_be_bytes());
        self.key.encode(out);
        out.extend_from_slice(self.value);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key(row: &'static str, qualifier: &'static str, timestamp: i64, kind: CellKind) -> Key<'static> {
        Key { row: row.as_bytes(), family: b"f", qualifier: qualifier.as_bytes(), timestamp, kind }
    }

    #[test]
    fn newer_cells_and_markers_sort_first() {
        let sorted = [
            Key::first_on_row(b"a"),
            key("a", "", 1, CellKind::DELETE_FAMILY),
            key("a", "q", 2, CellKind::DELETE),
            key("a", "q", 2, CellKind::PUT),
            key("a", "q", 1, CellKind::PUT),
            key("a\0", "", 9, CellKind::PUT),
        ];
        assert!(sorted.is_sorted_by(|a, b| a < b));
    }

    #[test]
    fn a_cut_cell_does_not_parse() {
        let cell = Cell { key: key("row", "q", 7, CellKind::PUT), value: b"value" };
        let mut bytes = Vec::new();
        cell.encode(&mut bytes);
        assert_eq!(Cell::parse(&bytes), Some((cell, &[][..])));
        assert!((0..bytes.len()).all(|end| Cell::parse(&bytes[..end]).is_none()));
    }
}
