//! Data block encodings (`DataBlockEncoding`). Each is undone, and done, a block of plain cells at a time.
//!
//! ```text
//! PREFIX, DIFF, FAST_DIFF = u16 id, i32 size as plain cells, [DIFF: u8 length, family], delta cell*
//! ROW_INDEX_V1            = u16 id, plain cells, i32 rows, i32 offset of each row, i32 size of the cells
//!
//! PREFIX    = leb length of the key's rest, leb value length, leb shared, the key's rest, value, extras
//! DIFF      = flags, [leb key length], [leb value length], leb shared, rest, timestamp, [kind], value, extras
//! FAST_DIFF = flags, [leb key length], [leb value length], leb shared, rest, timestamp, [kind], [value], extras
//! extras    = [leb tags length, tags], [vlong sequence id]
//! ```
//!
//! *Shared* counts the leading bytes that a key has in common with the one before it. In DIFF and FAST_DIFF, *rest* is
//! what remains of the row length, the row and the qualifier. The family is left out, but for FAST_DIFF's first cell.

mod decode;
mod encode;
mod tag_dictionary;

use std::fmt;
use std::str::FromStr;

pub(crate) use decode::decode;
pub(crate) use encode::encode;
use skep_model::{Error, Result};

/// The flags of DIFF. Its timestamp is little-endian, and may be what to subtract from the previous one.
mod diff {
    pub const SAME_KEY_LENGTH: u8 = 0x01;
    pub const SAME_VALUE_LENGTH: u8 = 0x02;
    pub const SAME_KIND: u8 = 0x04;
    pub const TIMESTAMP_IS_DELTA: u8 = 0x08;
    /// Three bits from here hold the timestamp's width less one.
    pub const TIMESTAMP_WIDTH_SHIFT: u8 = 4;
    pub const TIMESTAMP_IS_NEGATIVE: u8 = 0x80;
}

/// The flags of FAST_DIFF.
mod fast_diff {
    /// How many leading bytes the timestamp has in common with the previous one.
    pub const TIMESTAMP_SHARED: u8 = 0x07;
    pub const SAME_KEY_LENGTH: u8 = 0x08;
    pub const SAME_VALUE_LENGTH: u8 = 0x10;
    pub const SAME_KIND: u8 = 0x20;
    pub const SAME_VALUE: u8 = 0x40;
}

/// The numbers are the ids in encoded blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    None = 0,
    Prefix = 2,
    Diff = 3,
    FastDiff = 4,
    RowIndexV1 = 7,
}

impl Encoding {
    pub const ALL: [Self; 5] = [Self::None, Self::Prefix, Self::Diff, Self::FastDiff, Self::RowIndexV1];

    fn name(self) -> &'static str {
        match self {
            Self::None => "NONE",
            Self::Prefix => "PREFIX",
            Self::Diff => "DIFF",
            Self::FastDiff => "FAST_DIFF",
            Self::RowIndexV1 => "ROW_INDEX_V1",
        }
    }
}

impl fmt::Display for Encoding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Encoding {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let known = Self::ALL.into_iter().find(|encoding| encoding.name().eq_ignore_ascii_case(name));
        known.ok_or_else(|| Error::Unsupported(format!("the data block encoding '{name}'")))
    }
}
