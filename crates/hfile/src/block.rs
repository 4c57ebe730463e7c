//! A data block, decoded to plain cells and indexed by cell and by row.

use std::ops::{Range, RangeInclusive};

use bytes::Bytes;
use skep_model::{Cell, CellKind, same_bytes};

use crate::StoredCell;
use crate::cell::{KEY_TAIL, Layout};
use crate::input::Input;

/// At least one cell, in key order. The first and last rows may go on in the neighbouring blocks.
#[derive(Clone, Debug)]
pub struct Block {
    bytes: Bytes,
    layout: Layout,
    /// Where each cell starts in `bytes`, and then their length.
    offsets: Vec<u32>,
    /// The first cell of each row, and then the number of cells.
    row_starts: Vec<u32>,
    timestamps: RangeInclusive<i64>,
    is_simple: bool,
    is_uniform: bool,
}

impl Block {
    /// `None` unless `bytes` is one or more whole cells.
    pub(crate) fn parse(bytes: Bytes, layout: Layout) -> Option<Self> {
        const TYPICAL_CELL_BYTES: usize = 48;
        let mut offsets = Vec::with_capacity(bytes.len() / TYPICAL_CELL_BYTES);
        let mut row_starts = Vec::with_capacity(offsets.capacity());
        let (mut oldest, mut newest, mut is_simple) = (i64::MAX, i64::MIN, true);
        let (mut row, mut qualifier) = (None, &[][..]);
        // The qualifiers of the second row, and how many cells of the open row came before.
        let (mut pattern, mut place, mut is_uniform) = (Vec::new(), 0, true);
        let mut input = Input(&bytes);
        while !input.is_empty() {
            let offset = bytes.len() - input.0.len();
            let StoredCell { cell: Cell { key, .. }, tags, .. } = layout.parse(&mut input)?;
            if !row.is_some_and(|row| same_bytes(row, key.row)) {
                is_uniform &= row_starts.len() < 2 || place == pattern.len();
                row_starts.push(offsets.len() as u32);
                place = 0;
            }
            // A cell that follows the pattern repeats a column only if the pattern does.
            if !(is_uniform && pattern.get(place).is_some_and(|&usual| same_bytes(usual, key.qualifier))) {
                is_simple &= place == 0 || !same_bytes(qualifier, key.qualifier);
                match row_starts.len() {
                    1 => {}
                    2 => pattern.push(key.qualifier),
                    _ => is_uniform = false,
                }
            }
            place += 1;
            if key.kind != CellKind::PUT || !tags.0.is_empty() {
                is_simple = false;
                tags.are_whole().then_some(())?;
            }
            offsets.push(offset as u32);
            (row, qualifier) = (Some(key.row), key.qualifier);
            (oldest, newest) = (oldest.min(key.timestamp), newest.max(key.timestamp));
        }
        row?;
        row_starts.push(offsets.len() as u32);
        offsets.push(bytes.len() as u32);
        Some(Self { bytes, layout, offsets, row_starts, timestamps: oldest..=newest, is_simple, is_uniform })
    }

    /// Takes cells of one family, encoded by [`Cell::encode`]. `None` unless they are one or more whole cells.
    pub fn from_encoded(cells: Bytes) -> Option<Self> {
        Self::parse(cells, Layout::default())
    }

    /// A copy that holds no recycled buffer, which may be much larger than its cells.
    pub(crate) fn detached(&self) -> Self {
        Self { bytes: Bytes::copy_from_slice(&self.bytes), ..self.clone() }
    }

    pub(crate) fn memory_bytes(&self) -> usize {
        self.bytes.len() + size_of_val(&self.offsets[..]) + size_of_val(&self.row_starts[..])
    }

    pub fn bytes(&self) -> &Bytes {
        &self.bytes
    }

    /// Whether all cells are puts without tags, and no column has two versions.
    pub fn is_simple(&self) -> bool {
        self.is_simple
    }

    /// Rows that all have the same qualifiers. The first and the last row are never among them, as they may be cut.
    #[inline]
    pub fn uniform_rows(&self) -> Range<usize> {
        if self.is_uniform { 1..self.row_count() - 1 } else { 0..0 }
    }

    pub fn timestamps(&self) -> &RangeInclusive<i64> {
        &self.timestamps
    }

    #[inline]
    pub fn cell_count(&self) -> usize {
        self.offsets.len() - 1
    }

    #[inline]
    pub fn row_count(&self) -> usize {
        self.row_starts.len() - 1
    }

    /// Where each cell starts in [`bytes`](Self::bytes), and then where the last one ends.
    #[inline]
    pub fn offsets(&self) -> &[u32] {
        &self.offsets
    }

    /// The index of each row's first cell, and then the number of cells.
    #[inline]
    pub fn row_starts(&self) -> &[u32] {
        &self.row_starts
    }

    #[inline]
    pub fn cells_of(&self, row: usize) -> Range<usize> {
        self.row_starts[row] as usize..self.row_starts[row + 1] as usize
    }

    #[inline(always)]
    pub fn cell(&self, index: usize) -> StoredCell<'_> {
        self.layout.parse(&mut Input(&self.bytes[self.offsets[index] as usize..])).expect("checked by Block::parse")
    }

    /// Cheaper than [`cell`](Self::cell).
    #[inline(always)]
    pub fn qualifier(&self, index: usize) -> &[u8] {
        let cell = &self.bytes[self.offsets[index] as usize..];
        let &[a, b, c, d, _, _, _, _, high, low] = cell.first_chunk().expect("checked by Block::parse");
        let family = 10 + usize::from(u16::from_be_bytes([high, low]));
        &cell[family + 1 + usize::from(cell[family])..u32::from_be_bytes([a, b, c, d]) as usize + 8 - KEY_TAIL]
    }

    pub fn cells(&self) -> impl Iterator<Item = StoredCell<'_>> {
        (0..self.cell_count()).map(|index| self.cell(index))
    }

    /// Where the key of a row lies in [`bytes`](Self::bytes).
    #[inline(always)]
    pub fn row_key_range(&self, row: usize) -> Range<usize> {
        let start = self.offsets[self.row_starts[row] as usize] as usize + 10;
        start..start + usize::from(u16::from_be_bytes([self.bytes[start - 2], self.bytes[start - 1]]))
    }

    #[inline(always)]
    pub fn row_key(&self, row: usize) -> &[u8] {
        &self.bytes[self.row_key_range(row)]
    }
}
