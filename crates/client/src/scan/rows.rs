//! Cuts the cell blocks of replies into whole rows, leaving the cells where they lie.

use std::sync::Arc;

use bytes::Bytes;
use skep_model::{Cell, CellBatch, CellKind, CellRef, Column, Error, Excerpt, Key, MAX_ROW_KEY_BYTES};

use crate::failure::{Attempt, Failure};
use crate::proto::RegionSpecifier;
use crate::proto::data::{InlineCell, RowResult, Scan, ScanRequest, ScanResponse};
use crate::rpc::Reply;
use crate::{Endpoint, cell_block};

/// The results of one reply. Each is a row or a part of one.
pub struct Pieces {
    cells: Bytes,
    cell_counts: Vec<u32>,
    /// Whether the row may go on after each piece. Missing flags are false.
    partial_flags: Vec<bool>,
}

impl Pieces {
    pub fn of_scan(Reply { message, cells }: Reply<ScanResponse>) -> Self {
        if !message.results.is_empty() {
            return Self::of_results(&message.results, cells);
        }
        Self { cells, cell_counts: message.cells_per_result, partial_flags: message.partial_flags }
    }

    /// A server without our codec puts the cells inside the results and sends no block.
    pub fn of_results(results: &[RowResult], block: Bytes) -> Self {
        let mut inline = Vec::new();
        results
            .iter()
            .flat_map(|result| &result.cells)
            .filter_map(borrow)
            .for_each(|cell| cell_block::push(cell, &mut inline));
        let count = |result: &RowResult| result.cells_in_block().saturating_add(result.cells.len() as u32);
        Self {
            cells: if block.is_empty() { inline.into() } else { block },
            cell_counts: results.iter().map(count).collect(),
            partial_flags: results.iter().map(RowResult::partial).collect(),
        }
    }
}

/// A cell that cannot be encoded is left out, and then missed by the count.
fn borrow(cell: &InlineCell) -> Option<Cell<'_>> {
    let InlineCell { row, family, qualifier, timestamp, kind, value } = cell;
    let key = Key { row, family, qualifier, timestamp: *timestamp, kind: CellKind(u8::try_from(*kind).ok()?) };
    (row.len() <= MAX_ROW_KEY_BYTES && family.len() <= i8::MAX as usize).then_some(Cell { key, value })
}

/// The rows that a reply completed.
#[derive(Default)]
pub struct Taken {
    pub batch: CellBatch,
    /// The key of the last one, even if it was dropped.
    pub last_key: Option<Bytes>,
    /// Those that had no wanted cell.
    pub dropped_rows: usize,
}

/// Holds the row that may go on in the next reply.
pub struct RowAssembler {
    server: Endpoint,
    max_row_bytes: u64,
    /// If set, a row needs a cell in one of these.
    wanted: Option<Arc<[Column]>>,
    buffers: Vec<Bytes>,
    cells: Vec<CellRef>,
    row_ends: Vec<u32>,
    open_row_bytes: u64,
    open_row_is_wanted: bool,
    /// The first cell of the last whole row.
    last_row: Option<CellRef>,
    dropped_rows: usize,
}

impl RowAssembler {
    pub fn new(server: Endpoint, max_row_bytes: u64, wanted: Option<Arc<[Column]>>) -> Self {
        Self {
            server,
            max_row_bytes,
            open_row_is_wanted: wanted.is_none(),
            wanted,
            buffers: Vec::new(),
            cells: Vec::new(),
            row_ends: Vec::new(),
            open_row_bytes: 0,
            last_row: None,
            dropped_rows: 0,
        }
    }

    /// Call [`take`](Self::take) before the next.
    pub fn push(&mut self, Pieces { cells: block, cell_counts, partial_flags }: Pieces) -> Attempt<()> {
        let buffer = self.buffers.len() as u32;
        if !block.is_empty() {
            self.buffers.push(block.clone());
        }
        self.row_ends.reserve(cell_counts.len());
        let mut rest = &block[..];
        for (piece, &count) in cell_counts.iter().enumerate() {
            for index in 0..count {
                let (cell, after) =
                    cell_block::split_first(rest).ok_or_else(|| Failure::garbled(&self.server, "a cell is cut"))?;
                if index == 0 && self.open_row().is_some_and(|first| self.row_key(first) != cell.key.row) {
                    self.end_row();
                }
                self.cells
                    .push(CellRef { buffer, offset: (block.len() - rest.len() + cell_block::CELL_OFFSET) as u32 });
                self.open_row_bytes += cell.encoded_len() as u64;
                if self.open_row_bytes > self.max_row_bytes {
                    return Err(self.too_large(cell.key.row));
                }
                self.open_row_is_wanted = self.open_row_is_wanted || self.wants(cell.key);
                rest = after;
            }
            if partial_flags.get(piece) != Some(&true) {
                self.end_row();
            }
        }
        Ok(())
    }

    /// Closes the open row, if there is one.
    pub fn end_row(&mut self) {
        let Some(first) = self.open_row() else { return };
        if self.open_row_is_wanted {
            self.row_ends.push(self.cells.len() as u32);
        } else {
            self.cells.truncate(self.whole_cells());
            self.dropped_rows += 1;
        }
        (self.last_row, self.open_row_bytes, self.open_row_is_wanted) = (Some(first), 0, self.wanted.is_none());
    }

    pub fn take(&mut self) -> Taken {
        let Some(last_row) = self.last_row.take() else { return Taken::default() };
        let last_key = Some(Bytes::copy_from_slice(self.row_key(last_row)));
        // A row ended in the last buffer, so all of the open one lies there too.
        let open_cells = self.cells.drain(self.whole_cells()..).map(|cell| CellRef { buffer: 0, ..cell });
        let mut open_cells: Vec<_> = open_cells.collect();
        let open_buffer = self.buffers.last().filter(|_| !open_cells.is_empty()).cloned();
        open_cells.reserve(self.cells.len());
        let batch = CellBatch::from_parts(
            std::mem::replace(&mut self.buffers, open_buffer.into_iter().collect()),
            std::mem::replace(&mut self.cells, open_cells),
            std::mem::take(&mut self.row_ends),
        );
        Taken { batch, last_key, dropped_rows: std::mem::take(&mut self.dropped_rows) }
    }

    /// As [`Self::take`], but the open row comes too. It has no part in the last key.
    pub fn take_with_open_row(&mut self) -> Taken {
        let last_key = self.last_row.map(|row| Bytes::copy_from_slice(self.row_key(row)));
        self.end_row();
        Taken { last_key, ..self.take() }
    }

    fn whole_cells(&self) -> usize {
        self.row_ends.last().map_or(0, |&end| end as usize)
    }

    fn open_row(&self) -> Option<CellRef> {
        self.cells.get(self.whole_cells()).copied()
    }

    fn row_key(&self, at: CellRef) -> &[u8] {
        Cell::parse(&self.buffers[at.buffer as usize][at.offset as usize..]).map_or(&[], |(cell, _)| cell.key.row)
    }

    fn wants(&self, key: Key<'_>) -> bool {
        self.wanted.iter().flat_map(|columns| columns.iter()).any(|column| column.matches(key.family, key.qualifier))
    }

    #[cold]
    fn too_large(&self, key: &[u8]) -> Failure {
        Failure::fatal(Error::Limit, format!("row {} is larger than {} bytes", Excerpt(key), self.max_row_bytes))
    }
}

/// A scan of whole rows that ends with its first reply.
pub fn single_call(region: RegionSpecifier, scan: Scan, rows: u32) -> ScanRequest {
    ScanRequest { region: Some(region), scan: Some(scan), max_results: rows, close: true, ..ScanRequest::default() }
}

/// The reply to a [`single_call`].
pub fn whole_rows(server: &Endpoint, reply: Reply<ScanResponse>) -> Attempt<CellBatch> {
    let mut rows = RowAssembler::new(server.clone(), u64::MAX, None);
    rows.push(Pieces::of_scan(reply))?;
    rows.end_row();
    Ok(rows.take().batch)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assembler(max_row_bytes: u64, wanted: Option<Arc<[Column]>>) -> RowAssembler {
        RowAssembler::new(Endpoint { host: "rs".into(), port: 1 }, max_row_bytes, wanted)
    }

    /// Each piece is a row's letter and its qualifiers, and ends in `+` if it is partial.
    fn pieces(text: &'static str) -> Pieces {
        let result = |piece: &'static str| {
            let (row, qualifiers) = piece.trim_end_matches('+').split_at(1);
            let cell = |qualifier| InlineCell {
                row: row.into(),
                family: "f".into(),
                qualifier: vec![qualifier].into(),
                ..InlineCell::default()
            };
            RowResult {
                cells: qualifiers.bytes().map(cell).collect(),
                cells_in_block: None,
                partial: Some(piece.ends_with('+')),
            }
        };
        Pieces::of_results(&text.split_whitespace().map(result).collect::<Vec<_>>(), Bytes::new())
    }

    fn feed(rows: &mut RowAssembler, text: &'static str) -> String {
        rows.push(pieces(text)).unwrap();
        let taken = rows.take();
        let row = |row: skep_model::Row| {
            [row.key().to_vec(), row.cells().map(|cell| cell.key.qualifier[0]).collect()].concat()
        };
        let rows = taken.batch.rows().map(row).collect::<Vec<_>>().join(&b' ');
        String::from_utf8([&rows[..], b"|", &taken.last_key.unwrap_or_default()].concat()).unwrap()
    }

    #[test]
    fn a_row_ends_at_an_unflagged_piece_or_a_new_key() {
        let mut rows = assembler(u64::MAX, None);
        assert_eq!(feed(&mut rows, "a12 b1+"), "a12|a");
        assert_eq!(feed(&mut rows, ""), "|");
        assert_eq!(feed(&mut rows, "b2+ b3+"), "|");
        assert_eq!(feed(&mut rows, "c1+ c2 d1+"), "b123 c12|c");
        assert_eq!(feed(&mut rows, "d2"), "d12|d");
    }

    #[test]
    fn rows_without_a_wanted_cell_are_dropped_but_passed() {
        let mut rows = assembler(u64::MAX, Some([Column::one("f", "2")].into()));
        assert_eq!(feed(&mut rows, "a1 b12 c3 d1+"), "b12|c");
        assert_eq!(feed(&mut rows, "d2 e1+"), "d12|d");
        assert_eq!(feed(&mut rows, "e3 f2+"), "|e");
        assert_eq!(feed(&mut rows, "f3"), "f23|f");
    }

    #[test]
    fn a_row_past_the_limit_is_named() {
        let mut rows = assembler(50, None);
        assert_eq!(feed(&mut rows, "a12 b12+"), "a12|a");
        assert!(rows.push(pieces("b3")).unwrap_err().message.contains("row 'b'"));
    }
}
