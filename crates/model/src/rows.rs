//! Rows on their way into a table, packed so that a sort moves each key and value once.
//!
//! ```text
//! row  = u16 key length, key, leb timestamp + 1 (0: none), cell*
//! cell = leb column index, [leb length, rest of the qualifier: only for an open column], leb length, value
//! ```
//!
//! The form is never stored beyond one statement.

use bytes::Bytes;
use prost::encoding::{decode_varint, encode_varint};
use serde::{Deserialize, Serialize};

use crate::MAX_ROW_KEY_BYTES;

/// A place that packed cells name by index.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WriteColumn {
    pub family: String,
    pub qualifier: Bytes,
    /// Whether `qualifier` is only a prefix, which each cell completes.
    pub open: bool,
}

/// Packed rows in input order. Keys may repeat, and a row's cells come in any order.
#[derive(Debug, Default)]
pub struct RowBatch {
    bytes: Vec<u8>,
    row_ends: Vec<u32>,
}

impl RowBatch {
    pub fn with_capacity(rows: usize, bytes: usize) -> Self {
        Self { bytes: Vec::with_capacity(bytes), row_ends: Vec::with_capacity(rows) }
    }

    /// The key holds 1 to [`MAX_ROW_KEY_BYTES`] bytes and the timestamp is not negative.
    /// A row without a timestamp takes the statement's or the server's.
    #[inline]
    pub fn begin_row(&mut self, key: &[u8], timestamp: Option<i64>) {
        debug_assert!((1..=MAX_ROW_KEY_BYTES).contains(&key.len()) && timestamp.is_none_or(|time| time >= 0));
        self.bytes.extend_from_slice(&(key.len() as u16).to_le_bytes());
        self.bytes.extend_from_slice(key);
        self.push_number(timestamp.map_or(0, |time| time as u64 + 1));
    }

    #[inline]
    pub fn push_cell(&mut self, column: usize, value: &[u8]) {
        self.push_number(column as u64);
        self.push_slice(value);
    }

    #[inline]
    pub fn push_open_cell(&mut self, column: usize, qualifier_rest: &[u8], value: &[u8]) {
        self.push_number(column as u64);
        self.push_slice(qualifier_rest);
        self.push_slice(value);
    }

    #[inline]
    pub fn end_row(&mut self) {
        self.row_ends.push(self.bytes.len() as u32);
    }

    pub fn row_count(&self) -> usize {
        self.row_ends.len()
    }

    /// The packed rows, and the offset after each.
    pub fn into_parts(self) -> (Vec<u8>, Vec<u32>) {
        (self.bytes, self.row_ends)
    }

    pub fn rows(&self) -> impl Iterator<Item = PackedRow<'_>> {
        let starts = std::iter::once(&0).chain(&self.row_ends);
        starts.zip(&self.row_ends).map(|(&start, &end)| PackedRow(&self.bytes[start as usize..end as usize]))
    }

    #[inline]
    fn push_number(&mut self, number: u64) {
        if number < 0x80 { self.bytes.push(number as u8) } else { encode_varint(number, &mut self.bytes) }
    }

    #[inline]
    fn push_slice(&mut self, bytes: &[u8]) {
        self.push_number(bytes.len() as u64);
        self.bytes.extend_from_slice(bytes);
    }
}

/// The bytes of exactly one row of a [`RowBatch`].
#[derive(Clone, Copy)]
pub struct PackedRow<'a>(pub &'a [u8]);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PackedCell<'a> {
    pub column: usize,
    /// Empty unless the column is open.
    pub qualifier_rest: &'a [u8],
    pub value: &'a [u8],
}

impl<'a> PackedRow<'a> {
    #[inline]
    pub fn key(&self) -> &'a [u8] {
        &self.0[2..][..u16::from_le_bytes([self.0[0], self.0[1]]).into()]
    }

    #[inline]
    pub fn timestamp(&self) -> Option<i64> {
        take_number(&mut self.after_key()).checked_sub(1).map(|time| time as i64)
    }

    #[inline]
    pub fn cells(&self, columns: &'a [WriteColumn]) -> impl Iterator<Item = PackedCell<'a>> + use<'a> {
        let mut rest = self.after_key();
        take_number(&mut rest);
        std::iter::from_fn(
            #[inline(always)]
            move || {
                if rest.is_empty() {
                    return None;
                }
                let column = take_number(&mut rest) as usize;
                let qualifier_rest = if columns[column].open { take_slice(&mut rest) } else { &[] };
                Some(PackedCell { column, qualifier_rest, value: take_slice(&mut rest) })
            },
        )
    }

    #[inline]
    fn after_key(&self) -> &'a [u8] {
        &self.0[2 + self.key().len()..]
    }
}

#[inline(always)]
fn take_number(bytes: &mut &[u8]) -> u64 {
    let (number, rest) = match **bytes {
        [small @ ..0x80, ref rest @ ..] => (small.into(), rest),
        _ => split_long_number(bytes),
    };
    *bytes = rest;
    number
}

fn split_long_number(mut bytes: &[u8]) -> (u64, &[u8]) {
    (decode_varint(&mut bytes).expect("a packed row is whole"), bytes)
}

#[inline(always)]
fn take_slice<'a>(bytes: &mut &'a [u8]) -> &'a [u8] {
    let length = take_number(bytes) as usize;
    let (slice, rest) = bytes.split_at(length);
    *bytes = rest;
    slice
}
