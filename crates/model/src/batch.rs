//! Whole rows of cells: the unit that crosses the seams.

use bytes::Bytes;

use crate::Cell;

/// Where an encoded [`Cell`] starts among a batch's buffers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CellRef {
    pub buffer: u32,
    pub offset: u32,
}

/// Whole rows, each with at least one cell, and the cells of a row in key order.
///
/// The buffers are usually decompressed blocks or RPC replies, so they may hold more than the batch's cells.
#[derive(Clone, Debug, Default)]
pub struct CellBatch {
    buffers: Vec<Bytes>,
    cells: Vec<CellRef>,
    row_ends: Vec<u32>,
}

impl CellBatch {
    /// A producer ends a batch at this many rows, or sooner.
    pub const MAX_ROWS: usize = 8192;
    /// A producer ends a batch after the row that takes it past this size, or sooner.
    pub const MAX_BYTES: usize = 16 << 20;

    /// Wraps cells where they lie. The caller has checked with [`Cell::parse`] that each one is whole.
    /// `row_ends` gives, for each row, the index after its last cell.
    pub fn from_parts(buffers: Vec<Bytes>, cells: Vec<CellRef>, row_ends: Vec<u32>) -> Self {
        debug_assert_eq!(row_ends.last().map_or(0, |&end| end as usize), cells.len());
        Self { buffers, cells, row_ends }
    }

    pub fn row_count(&self) -> usize {
        self.row_ends.len()
    }

    pub fn cell_count(&self) -> usize {
        self.cells.len()
    }

    pub fn is_empty(&self) -> bool {
        self.row_ends.is_empty()
    }

    /// The size of the buffers that the batch keeps alive.
    pub fn buffer_bytes(&self) -> usize {
        self.buffers.iter().map(Bytes::len).sum()
    }

    #[inline]
    pub fn row(&self, index: usize) -> Row<'_> {
        let start = index.checked_sub(1).map_or(0, |before| self.row_ends[before]);
        Row { buffers: &self.buffers, cells: &self.cells[start as usize..self.row_ends[index] as usize] }
    }

    #[inline]
    pub fn rows(&self) -> impl ExactSizeIterator<Item = Row<'_>> + DoubleEndedIterator {
        (0..self.row_count()).map(|index| self.row(index))
    }

    #[inline]
    pub fn cells(&self) -> impl ExactSizeIterator<Item = Cell<'_>> {
        self.cells.iter().map(|&at| cell_at(&self.buffers, at))
    }

    /// The same rows, with the last first.
    pub fn reversed(self) -> Self {
        let (mut cells, mut row_ends) = (Vec::with_capacity(self.cells.len()), Vec::with_capacity(self.row_count()));
        for row in self.rows().rev() {
            cells.extend_from_slice(row.cells);
            row_ends.push(cells.len() as u32);
        }
        Self { buffers: self.buffers, cells, row_ends }
    }

    /// Keeps the first `rows` rows.
    pub fn truncate(&mut self, rows: usize) {
        self.row_ends.truncate(rows);
        self.cells.truncate(self.row_ends.last().map_or(0, |&end| end as usize));
    }
}

#[inline(always)]
fn cell_at(buffers: &[Bytes], at: CellRef) -> Cell<'_> {
    let bytes = &buffers[at.buffer as usize][at.offset as usize..];
    Cell::parse(bytes).expect("the producer of a batch checks its cells").0
}

#[derive(Clone, Copy)]
pub struct Row<'a> {
    buffers: &'a [Bytes],
    cells: &'a [CellRef],
}

impl<'a> Row<'a> {
    #[inline]
    pub fn key(&self) -> &'a [u8] {
        cell_at(self.buffers, self.cells[0]).key.row
    }

    #[inline]
    pub fn cells(&self) -> impl ExactSizeIterator<Item = Cell<'a>> + use<'a> {
        let buffers = self.buffers;
        self.cells.iter().map(move |&at| cell_at(buffers, at))
    }

    /// Bytes that start with each encoded cell, for a reader that needs less than [`Cell::parse`] works out.
    #[inline]
    pub fn encoded_cells(&self) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        let buffers = self.buffers;
        self.cells.iter().map(move |at| &buffers[at.buffer as usize][at.offset as usize..])
    }
}

/// Builds a batch by copying cells.
#[derive(Default)]
pub struct CellBatchBuilder {
    bytes: Vec<u8>,
    cells: Vec<CellRef>,
    row_ends: Vec<u32>,
}

impl CellBatchBuilder {
    /// Adds a cell to the open row.
    #[inline]
    pub fn push(&mut self, cell: Cell<'_>) {
        self.cells.push(CellRef { buffer: 0, offset: self.bytes.len() as u32 });
        cell.encode(&mut self.bytes);
    }

    /// Closes the open row, if it has any cell.
    #[inline]
    pub fn end_row(&mut self) {
        if self.cells.len() > self.row_ends.last().map_or(0, |&end| end as usize) {
            self.row_ends.push(self.cells.len() as u32);
        }
    }

    pub fn row_count(&self) -> usize {
        self.row_ends.len()
    }

    pub fn byte_count(&self) -> usize {
        self.bytes.len()
    }

    pub fn is_full(&self) -> bool {
        self.row_count() >= CellBatch::MAX_ROWS || self.byte_count() >= CellBatch::MAX_BYTES
    }

    /// Closes the open row and leaves the builder empty.
    pub fn finish(&mut self) -> CellBatch {
        self.end_row();
        let Self { bytes, cells, row_ends } = std::mem::take(self);
        CellBatch::from_parts(vec![bytes.into()], cells, row_ends)
    }
}

/// Groups neighbouring cells with one row key into rows.
impl<'a> FromIterator<Cell<'a>> for CellBatch {
    fn from_iter<I: IntoIterator<Item = Cell<'a>>>(cells: I) -> Self {
        let mut builder = CellBatchBuilder::default();
        let mut row = None;
        for cell in cells {
            if row.replace(cell.key.row) != Some(cell.key.row) {
                builder.end_row();
            }
            builder.push(cell);
        }
        builder.finish()
    }
}
