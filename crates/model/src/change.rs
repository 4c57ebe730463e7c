//! What an UPDATE or a DELETE does to one column of a row.
//!
//! A change travels as the value of a cell that names the column, so that it is sorted and batched like any other.
//! The form is never stored beyond one statement.
//!
//! ```text
//! change   = u8 kind (0: none), i64 timestamp, expected, value
//! expected = 0 | 1 | 2 | 3, i64 timestamp, u32 length, value
//! ```

use crate::{Cell, CellBatch, CellKind, Key, SERVER_TIME};

/// What the statement saw in a column, and must still be there when the row is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expected<'a> {
    Anything,
    Absent,
    Present,
    Version { timestamp: i64, value: &'a [u8] },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CellChange<'a> {
    pub expected: Expected<'a>,
    /// A put or a marker. `None` if the column was only read.
    pub kind: Option<CellKind>,
    /// With [`SERVER_TIME`], that of the cell which carries the change.
    pub timestamp: i64,
    pub value: &'a [u8],
}

impl<'a> CellChange<'a> {
    #[inline]
    pub fn encode(&self, out: &mut Vec<u8>) {
        out.push(self.kind.map_or(0, |kind| kind.0));
        out.extend_from_slice(&self.timestamp.to_le_bytes());
        match self.expected {
            Expected::Anything => out.push(0),
            Expected::Absent => out.push(1),
            Expected::Present => out.push(2),
            Expected::Version { timestamp, value } => {
                out.push(3);
                out.extend_from_slice(&timestamp.to_le_bytes());
                out.extend_from_slice(&(value.len() as u32).to_le_bytes());
                out.extend_from_slice(value);
            }
        }
        out.extend_from_slice(self.value);
    }

    #[inline]
    pub fn of(carrier: Cell<'a>) -> Self {
        Self::parse(carrier.value).expect("a change is whole")
    }

    /// The cell that `carrier` stands for, if it writes one.
    #[inline]
    pub fn written(carrier: Cell<'a>) -> Option<Cell<'a>> {
        let Self { kind, timestamp, value, .. } = Self::of(carrier);
        let timestamp = if timestamp == SERVER_TIME { carrier.key.timestamp } else { timestamp };
        Some(Cell { key: Key { timestamp, kind: kind?, ..carrier.key }, value })
    }

    pub fn all_written(carriers: &CellBatch) -> CellBatch {
        carriers.cells().filter_map(CellChange::written).collect()
    }

    #[inline]
    fn parse(bytes: &'a [u8]) -> Option<Self> {
        let (&[kind, timestamp @ .., form], rest) = bytes.split_first_chunk::<10>()?;
        let (expected, value) = match form {
            0 => (Expected::Anything, rest),
            1 => (Expected::Absent, rest),
            2 => (Expected::Present, rest),
            _ => {
                let (timestamp, rest) = rest.split_first_chunk()?;
                let (length, rest) = rest.split_first_chunk()?;
                let (value, rest) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
                (Expected::Version { timestamp: i64::from_le_bytes(*timestamp), value }, rest)
            }
        };
        let kind = (kind != 0).then_some(CellKind(kind));
        Some(Self { expected, kind, timestamp: i64::from_le_bytes(timestamp), value })
    }
}

impl Expected<'_> {
    /// `newest` is what the column holds.
    pub fn is_met_by(self, newest: Option<Cell<'_>>) -> bool {
        match self {
            Self::Anything => true,
            Self::Absent => newest.is_none(),
            Self::Present => newest.is_some(),
            Self::Version { timestamp, value } => {
                newest.is_some_and(|cell| (cell.key.timestamp, cell.value) == (timestamp, value))
            }
        }
    }
}
