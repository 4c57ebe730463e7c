//! Cells as they travel after a message, in HBase's `KeyValueCodec`.
//!
//! ```text
//! block = (i32 length, cell)*
//! ```

use skep_model::Cell;

/// From the start of an entry to its cell.
pub const CELL_OFFSET: usize = 4;
/// From the start of an entry to its row key, past the lengths of the key, the value and the row.
pub const ROW_KEY_OFFSET: usize = CELL_OFFSET + 10;

#[inline]
pub fn push(cell: Cell<'_>, block: &mut Vec<u8>) {
    block.extend_from_slice(&(cell.encoded_len() as u32).to_be_bytes());
    cell.encode(block);
}

/// The first cell and what follows it; `None` if its lengths do not fit.
#[inline(always)]
pub fn split_first(block: &[u8]) -> Option<(Cell<'_>, &[u8])> {
    let (length, rest) = block.split_first_chunk()?;
    let (entry, rest) = rest.split_at_checked(u32::from_be_bytes(*length) as usize)?;
    Some((Cell::parse(entry)?.0, rest))
}
