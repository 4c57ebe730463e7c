//! Compares a cell's column with a wanted one, in place and eight bytes at a time. This is most of a scan's work.
//!
//! ```text
//! cell = i32 key length, i32 value length, i16 row length, row, name, i64 timestamp, u8 kind, value
//! name = u8 family length, family, qualifier
//! ```
//!
//! The timestamp makes it safe to load a whole word from anywhere in the name.

use std::cmp::Ordering;

const HEADER: usize = 10;
const TIMESTAMP_AND_KIND: usize = 9;

/// A whole encoded cell, read only as far as its name.
#[derive(Clone, Copy)]
pub struct NamedCell<'a> {
    /// From the name on.
    bytes: &'a [u8],
    name_length: usize,
    value_length: usize,
}

impl<'a> NamedCell<'a> {
    #[inline(always)]
    pub fn new(encoded: &'a [u8]) -> Self {
        let &[k0, k1, k2, k3, v0, v1, v2, v3, r0, r1] = encoded.first_chunk::<HEADER>().expect("a cell is whole");
        let row_length = usize::from(u16::from_be_bytes([r0, r1]));
        Self {
            bytes: &encoded[HEADER + row_length..],
            name_length: u32::from_be_bytes([k0, k1, k2, k3]) as usize - 2 - row_length - TIMESTAMP_AND_KIND,
            value_length: u32::from_be_bytes([v0, v1, v2, v3]) as usize,
        }
    }

    #[inline(always)]
    pub fn qualifier(self) -> &'a [u8] {
        &self.bytes[1 + usize::from(self.bytes[0])..self.name_length]
    }

    #[inline(always)]
    pub fn timestamp(self) -> i64 {
        word(&self.bytes[self.name_length..], 8) as i64
    }

    #[inline(always)]
    pub fn value(self) -> &'a [u8] {
        &self.bytes[self.name_length + TIMESTAMP_AND_KIND..][..self.value_length]
    }
}

/// The first `length` of eight bytes, big-endian, with zeros for the others.
#[inline(always)]
fn word(bytes: &[u8], length: usize) -> u64 {
    const MASKS: [u64; 9] = [0, !0 << 56, !0 << 48, !0 << 40, !0 << 32, !0 << 24, !0 << 16, !0 << 8, !0];
    u64::from_be_bytes(*bytes.first_chunk().expect("a cell is whole")) & MASKS[length.min(8)]
}

#[derive(PartialEq)]
pub struct Name {
    words: [u64; 2],
    bytes: Vec<u8>,
}

impl Name {
    pub fn new(family: &str, qualifier: &[u8]) -> Self {
        let bytes = [&[family.len() as u8], family.as_bytes(), qualifier].concat();
        let padded = [&bytes[..], &[0; 16]].concat();
        Self { words: [word(&padded, 8), word(&padded[8..], 8)], bytes }
    }

    /// The family and the qualifier.
    pub fn parts(&self) -> (&[u8], &[u8]) {
        self.bytes[1..].split_at(self.bytes[0].into())
    }

    /// How this column sorts against the cell's.
    #[inline(always)]
    pub fn order(&self, cell: NamedCell<'_>) -> Ordering {
        self.order_first(cell.bytes, cell.name_length)
    }

    /// The same, but `Equal` for every qualifier that starts with this one.
    #[inline(always)]
    pub fn order_as_prefix(&self, cell: NamedCell<'_>) -> Ordering {
        self.order_first(cell.bytes, cell.name_length.min(self.bytes.len()))
    }

    #[inline(always)]
    fn order_first(&self, other: &[u8], length: usize) -> Ordering {
        let first = word(other, length);
        if first != self.words[0] {
            // Names sort as their bytes do only if their families are of one length.
            return if (first ^ self.words[0]) >> 56 == 0 {
                self.words[0].cmp(&first)
            } else {
                self.order_family(other)
            };
        }
        if length > 8 {
            let second = word(&other[8..], length - 8);
            if second != self.words[1] {
                return self.words[1].cmp(&second);
            }
            if length > 16 {
                return self.bytes[..].cmp(&other[..length]);
            }
        }
        self.bytes.len().cmp(&length)
    }

    #[inline(never)]
    fn order_family(&self, other: &[u8]) -> Ordering {
        self.parts().0.iter().cmp(&other[1..=other[0].into()])
    }
}

#[cfg(test)]
mod tests {
    use skep_model::{Cell, CellKind, Key};

    use super::*;

    #[test]
    fn names_sort_as_hbase_sorts_columns() {
        let qualifiers =
            (0..18).flat_map(|length| [&[][..], &[0], &[0xFF]].map(|last| [&vec![1; length], last].concat()));
        let columns: Vec<_> =
            qualifiers.flat_map(|name| ["b", "ab", "bb"].map(|family| (family, name.clone()))).collect();
        for (family, qualifier) in &columns {
            let key = Key { row: b"row", family: family.as_bytes(), qualifier, timestamp: -2, kind: CellKind::PUT };
            let mut encoded = Vec::new();
            Cell { key, value: b"v" }.encode(&mut encoded);
            let cell = NamedCell::new(&encoded);
            assert_eq!((cell.qualifier(), cell.timestamp(), cell.value()), (&qualifier[..], -2, &b"v"[..]));
            for wanted in &columns {
                let (name, order) = (Name::new(wanted.0, &wanted.1), (wanted.0, &wanted.1).cmp(&(family, qualifier)));
                let is_prefix = wanted.0 == *family && qualifier.starts_with(&wanted.1);
                assert_eq!(name.order(cell), order);
                assert_eq!(name.order_as_prefix(cell), if is_prefix { Ordering::Equal } else { order });
            }
        }
    }
}
