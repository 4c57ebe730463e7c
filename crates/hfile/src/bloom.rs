//! Bloom filters (`CompoundBloomFilter`). A filter is cut by key into chunks, each a bare array of bits.
//!
//! ```text
//! metadata = i32 version, i64 bytes, i32 probes, i32 hash type, i64 keys, i64 capacity, i32 chunks,
//!            vlong length, comparator name (only for ROWCOL), a root index entry with each chunk's first key
//! ```

use std::cmp::Ordering;
use std::fmt;

use bytes::Bytes;
use skep_model::Key;

use crate::hash::Hash;
use crate::index::{Entries, IndexBlock};
use crate::input::{Input, put_sized};
use crate::trailer::CELL_COMPARATOR;

const VERSION: u32 = 3;
const MAX_PROBES: u32 = 1024;
/// These give under 1% of false positives, which is HBase's default.
const BITS_PER_KEY: usize = 10;
const PROBES: u32 = 7;

/// What a filter hashes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BloomKind {
    Row,
    /// The row and the qualifier, as the first key of that column with an empty family.
    RowColumn,
    /// So many leading bytes of the row.
    RowPrefix(usize),
}

impl BloomKind {
    /// From HBase's name for it. `None` for NONE, an unknown name, or a prefix that lacks its length.
    pub(crate) fn from_name(name: &[u8], prefix_length: Option<i32>) -> Option<Self> {
        match name {
            b"ROW" => Some(Self::Row),
            b"ROWCOL" => Some(Self::RowColumn),
            b"ROWPREFIX_FIXED_LENGTH" => Some(Self::RowPrefix(prefix_length.filter(|&length| length > 0)? as usize)),
            _ => None,
        }
    }

    /// The bytes that stand for a column in the filter.
    #[inline]
    pub(crate) fn key<'a>(self, row: &'a [u8], qualifier: &[u8], scratch: &'a mut Vec<u8>) -> &'a [u8] {
        match self {
            Self::Row => row,
            Self::RowPrefix(length) => &row[..length.min(row.len())],
            Self::RowColumn => {
                scratch.clear();
                Key { qualifier, ..Key::first_on_row(row) }.encode(scratch);
                scratch
            }
        }
    }

    #[inline]
    pub(crate) fn compare(self, a: &[u8], b: &[u8]) -> Ordering {
        if self == Self::RowColumn { Key::parse(a).cmp(&Key::parse(b)) } else { a.cmp(b) }
    }
}

impl fmt::Display for BloomKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Row => "ROW",
            Self::RowColumn => "ROWCOL",
            Self::RowPrefix(_) => "ROWPREFIX_FIXED_LENGTH",
        })
    }
}

/// The metadata of a filter.
pub(crate) struct Bloom {
    pub kind: BloomKind,
    pub keys: u64,
    pub chunks: IndexBlock,
    hash: Hash,
    probes: u32,
}

impl Bloom {
    pub fn parse(payload: &Bytes, kind: BloomKind) -> Option<Self> {
        let mut input = Input(payload);
        let (version, _bytes, probes) = (input.u32()?, input.u64()?, input.u32()?);
        let hash = Hash::from_number(input.u32()?)?;
        let (keys, _capacity, chunks, _comparator) = (input.u64()?, input.u64()?, input.u32()?, input.sized()?);
        let chunks = IndexBlock::parse_root(payload.slice_ref(input.0), chunks, 0)?;
        (version == VERSION && probes <= MAX_PROBES).then_some(Self { kind, keys, chunks, hash, probes })
    }

    pub fn encode(kind: BloomKind, bytes: u64, keys: u64, chunks: &Entries) -> Vec<u8> {
        let mut out = Vec::new();
        out.extend(VERSION.to_be_bytes());
        out.extend(bytes.to_be_bytes());
        out.extend(PROBES.to_be_bytes());
        out.extend((Hash::Murmur2 as u32).to_be_bytes());
        out.extend([keys, keys].map(u64::to_be_bytes).as_flattened());
        out.extend((chunks.len() as u32).to_be_bytes());
        put_sized(&mut out, if kind == BloomKind::RowColumn { CELL_COMPARATOR.as_bytes() } else { b"" });
        chunks.put_root(&mut out);
        out
    }

    #[inline]
    pub fn chunk_holds(&self, bits: &[u8], modulus: Modulus, key: &[u8]) -> bool {
        modulus.positions(self.hash.pair(key), self.probes).all(|bit| bits[bit / 8] & 1 << (bit % 8) != 0)
    }
}

/// The bits of a chunk that holds keys with these hashes.
pub(crate) fn build_chunk(hashes: &[[u32; 2]]) -> Vec<u8> {
    let mut bits = vec![0; (hashes.len() * BITS_PER_KEY).div_ceil(64) * 8];
    let modulus = Modulus::new(bits.len());
    for &pair in hashes {
        modulus.positions(pair, PROBES).for_each(|bit| bits[bit / 8] |= 1 << (bit % 8));
    }
    bits
}

/// Takes remainders by a chunk's number of bits with two multiplications, since a division costs more than a probe.
#[derive(Clone, Copy)]
pub(crate) struct Modulus {
    bits: u64,
    inverse: u64,
}

impl Modulus {
    /// The chunk is not empty.
    pub fn new(chunk_bytes: usize) -> Self {
        let bits = 8 * chunk_bytes as u64;
        Self { bits, inverse: u64::MAX / bits + 1 }
    }

    #[inline(always)]
    fn positions(self, [first, step]: [u32; 2], probes: u32) -> impl Iterator<Item = usize> {
        (0..probes).map(move |probe| {
            let magnitude = (first.wrapping_add(probe.wrapping_mul(step)) as i32).unsigned_abs();
            ((u128::from(self.inverse.wrapping_mul(magnitude.into())) * u128::from(self.bits)) >> 64) as usize
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_position_is_the_size_of_the_signed_remainder() {
        for bytes in [1, 24, 65_528, 131_072, 256 << 20] {
            for hash in [0, 1, -1, 123_456_789, -987_654_321, i32::MAX, i32::MIN] {
                let expected = (i64::from(hash) % (8 * bytes as i64)).unsigned_abs() as usize;
                assert_eq!(Modulus::new(bytes).positions([hash as u32, 0], 1).next(), Some(expected));
            }
        }
    }
}
