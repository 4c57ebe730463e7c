//! Collects cells into batches of whole rows, by pointing into their blocks.

use std::mem::{replace, take};
use std::ops::Range;

use bytes::Bytes;
use skep_model::{Cell, CellBatch, CellRef};

use crate::merge::Run;

const COPY_BUFFER_BYTES: usize = 1 << 20;

#[derive(Default)]
pub(crate) struct Batcher {
    buffers: Vec<Bytes>,
    buffer_bytes: usize,
    cells: Vec<CellRef>,
    row_ends: Vec<u32>,
    /// For each cursor, where its block was last put in `buffers`.
    slots: Vec<u32>,
    /// Cells that are in no block, and the place in `buffers` that is kept for them.
    copies: Option<(u32, Vec<u8>)>,
}

impl Batcher {
    /// The rows that have ended.
    pub fn row_count(&self) -> usize {
        self.row_ends.len()
    }

    #[inline]
    pub fn cell_count(&self) -> usize {
        self.cells.len()
    }

    #[inline]
    pub fn row_has_cells(&self) -> bool {
        self.cells.len() > self.row_ends.last().map_or(0, |&end| end as usize)
    }

    #[inline]
    pub fn end_row(&mut self) {
        if self.row_has_cells() {
            self.row_ends.push(self.cells.len() as u32);
        }
    }

    /// Adds a cell of the run to the open row.
    #[inline]
    pub fn push(&mut self, run: &Run, cell: usize) {
        let at = match self.known_slot(run) {
            // A few cells from each of a long row's many blocks must not keep them all alive.
            None if self.buffer_bytes > CellBatch::MAX_BYTES => self.copy(run.block.cell(cell).cell),
            _ => CellRef { buffer: self.slot(run), offset: run.block.offsets()[cell] },
        };
        self.cells.push(at);
    }

    /// Adds cells of the run to the open row.
    #[inline]
    pub fn extend(&mut self, run: &Run, cells: Range<usize>) {
        let buffer = self.slot(run);
        self.cells.extend(run.block.offsets()[cells].iter().map(|&offset| CellRef { buffer, offset }));
    }

    /// Adds rows of the run, none of which has begun before, and leaves the last one open.
    #[inline]
    pub fn extend_rows(&mut self, run: &Run, rows: Range<usize>) {
        if !rows.is_empty() {
            self.end_row();
            let cells = run.cells_of(rows.clone());
            let shift = (self.cells.len() as u32).wrapping_sub(cells.start as u32);
            let later_starts = &run.block.row_starts()[rows.start + 1..rows.end];
            self.row_ends.extend(later_starts.iter().map(|start| start.wrapping_add(shift)));
            self.extend(run, cells);
        }
    }

    /// Adds and ends rows of equal width, each with its cells at the ascending `places`.
    pub fn extend_uniform_rows(&mut self, run: &Run, rows: Range<usize>, places: &[usize]) {
        self.end_row();
        if places.is_empty() {
            return;
        }
        let (buffer, before, cells) = (self.slot(run), self.cells.len(), run.cells_of(rows.clone()));
        self.row_ends.extend((1..rows.len() + 1).map(|count| (before + count * places.len()) as u32));
        let (width, offsets) = (cells.len() / rows.len(), &run.block.offsets()[cells]);
        let at = |&offset| CellRef { buffer, offset };
        match places {
            _ if places.len() == width => self.cells.extend(offsets.iter().map(at)),
            &[place] => self.cells.extend(offsets.chunks_exact(width).map(|row| at(&row[place]))),
            _ => offsets.chunks_exact(width).for_each(|row| self.cells.extend(places.iter().map(|&to| at(&row[to])))),
        }
    }

    /// Puts a copy of `cell` in the place of the one at `position`.
    pub fn replace(&mut self, position: usize, cell: Cell) {
        self.cells[position] = self.copy(cell);
    }

    /// The rows that have ended. The open one stays.
    pub fn take(&mut self) -> CellBatch {
        self.close_copies();
        let ended = self.row_ends.last().map_or(0, |&end| end as usize);
        let (buffers, mut open) = (take(&mut self.buffers), Vec::with_capacity(self.cells.len()));
        let mut moved = vec![None; buffers.len()];
        self.buffer_bytes = 0;
        for at in self.cells.split_off(ended) {
            let old = at.buffer as usize;
            open.push(CellRef {
                buffer: *moved[old].get_or_insert_with(|| self.add_buffer(buffers[old].clone())),
                ..at
            });
        }
        for slot in &mut self.slots {
            *slot = moved.get(*slot as usize).copied().flatten().unwrap_or(0);
        }
        let row_ends = Vec::with_capacity(self.row_ends.len());
        CellBatch::from_parts(buffers, replace(&mut self.cells, open), replace(&mut self.row_ends, row_ends))
    }

    #[inline]
    fn known_slot(&self, run: &Run) -> Option<u32> {
        let slot = *self.slots.get(run.cursor)?;
        std::ptr::eq(&self.buffers.get(slot as usize)?[..], &run.block.bytes()[..]).then_some(slot)
    }

    #[inline]
    fn slot(&mut self, run: &Run) -> u32 {
        self.known_slot(run).unwrap_or_else(|| self.add_block(run))
    }

    fn add_block(&mut self, run: &Run) -> u32 {
        self.slots.resize(self.slots.len().max(run.cursor + 1), 0);
        self.slots[run.cursor] = self.add_buffer(run.block.bytes().clone());
        self.slots[run.cursor]
    }

    fn add_buffer(&mut self, buffer: Bytes) -> u32 {
        self.buffer_bytes += buffer.len();
        self.buffers.push(buffer);
        self.buffers.len() as u32 - 1
    }

    fn copy(&mut self, cell: Cell) -> CellRef {
        let (buffer, mut bytes) = self.copies.take().unwrap_or_else(|| (self.add_buffer(Bytes::new()), Vec::new()));
        let at = CellRef { buffer, offset: bytes.len() as u32 };
        bytes.reserve(cell.encoded_len());
        cell.encode(&mut bytes);
        if self.copies.insert((buffer, bytes)).1.len() >= COPY_BUFFER_BYTES {
            self.close_copies();
        }
        at
    }

    fn close_copies(&mut self) {
        if let Some((buffer, bytes)) = self.copies.take() {
            self.buffers[buffer as usize] = bytes.into_boxed_slice().into();
        }
    }
}
