//! Merges the rows of one key. For each column and timestamp, the cell of the latest row wins.

use skep_model::{Cell, CellKind, Key, PackedCell, Result, WriteColumn};

use super::InputRow;
use super::columns::Columns;

/// Stands for the statement's timestamp while that is not known. No row has it.
const UNKNOWN_TIME: i64 = -1;
const MIN_CELLS_TO_SETTLE: usize = 256;

#[derive(Clone, Copy)]
struct Candidate<'a> {
    cell: PackedCell<'a>,
    timestamp: i64,
    row: InputRow<'a>,
    /// Counts the key's rows as they are added.
    position: u64,
}

/// The rows of one key.
pub struct MergedRow<'a> {
    columns: &'a Columns,
    default_timestamp: i64,
    first: Option<InputRow<'a>>,
    /// How many rows have their cells in `candidates`. A row that stays alone needs none.
    unpacked: u64,
    candidates: Vec<Candidate<'a>>,
    /// Losers are dropped whenever this many cells wait, so that a key may repeat without end.
    settle_at: usize,
    values_by_rank: Vec<Option<&'a [u8]>>,
    qualifier: Vec<u8>,
}

impl<'a> MergedRow<'a> {
    pub(super) fn new(columns: &'a Columns, default_timestamp: Option<i64>) -> Self {
        Self {
            columns,
            default_timestamp: default_timestamp.unwrap_or(UNKNOWN_TIME),
            first: None,
            unpacked: 0,
            candidates: Vec::new(),
            settle_at: MIN_CELLS_TO_SETTLE,
            values_by_rank: vec![None; columns.ranked.len()],
            qualifier: Vec::new(),
        }
    }

    /// Forgets the last key.
    #[inline]
    pub(super) fn begin(&mut self, row: InputRow<'a>) {
        self.first = Some(row);
        self.unpacked = 0;
    }

    /// The rows of each input come in their order.
    pub(super) fn add(&mut self, row: InputRow<'a>) {
        self.unpack_first();
        self.unpack(row);
        if self.candidates.len() >= self.settle_at {
            self.settle();
            self.settle_at = MIN_CELLS_TO_SETTLE.max(2 * self.candidates.len());
        }
    }

    #[inline]
    pub fn key(&self) -> &'a [u8] {
        self.first_row().packed.key()
    }

    /// Gives the winning cells in HBase's order, each with the index of its family, and counts them.
    #[inline]
    pub fn for_each_cell(&mut self, mut emit: impl FnMut(usize, Cell<'_>) -> Result<()>) -> Result<u64> {
        if self.unpacked > 0 || self.columns.any_open {
            return self.for_each_candidate(emit);
        }
        let (columns, packed) = (self.columns, self.first_row().packed);
        let (row, timestamp) = (packed.key(), packed.timestamp().unwrap_or(self.default_timestamp));
        for cell in packed.cells(&columns.list) {
            self.values_by_rank[columns.rank_of[cell.column]] = Some(cell.value);
        }
        let mut count = 0;
        for (value, &column) in self.values_by_rank.iter_mut().zip(&columns.ranked) {
            if let Some(value) = value.take() {
                let WriteColumn { family, qualifier, .. } = &columns.list[column];
                let key = Key { row, family: family.as_bytes(), qualifier, timestamp, kind: CellKind::PUT };
                emit(columns.family_of[column], Cell { key, value })?;
                count += 1;
            }
        }
        Ok(count)
    }

    /// Gives the rows that have a winning cell, in the order that they were added; or one row, if none has a cell.
    #[inline]
    pub(super) fn for_each_surviving_row(&mut self, mut emit: impl FnMut(InputRow<'a>)) {
        if self.unpacked == 0 || self.candidates.is_empty() {
            return emit(self.first_row());
        }
        self.settle();
        self.candidates.sort_unstable_by_key(|candidate| candidate.position);
        self.candidates.chunk_by(|a, b| a.position == b.position).for_each(|cells| emit(cells[0].row));
    }

    fn for_each_candidate(&mut self, mut emit: impl FnMut(usize, Cell<'_>) -> Result<()>) -> Result<u64> {
        self.unpack_first();
        self.settle();
        let row = self.key();
        for &Candidate { cell, timestamp, .. } in &self.candidates {
            let column = &self.columns.list[cell.column];
            let qualifier = match (&column.qualifier[..], cell.qualifier_rest) {
                (whole, []) | ([], whole) => whole,
                (prefix, rest) => {
                    self.qualifier.clear();
                    self.qualifier.extend_from_slice(prefix);
                    self.qualifier.extend_from_slice(rest);
                    &self.qualifier
                }
            };
            let key = Key { row, family: column.family.as_bytes(), qualifier, timestamp, kind: CellKind::PUT };
            emit(self.columns.family_of[cell.column], Cell { key, value: cell.value })?;
        }
        Ok(self.candidates.len() as u64)
    }

    #[inline]
    fn first_row(&self) -> InputRow<'a> {
        self.first.expect("a key is begun before it is read")
    }

    fn unpack_first(&mut self) {
        if self.unpacked == 0 {
            self.candidates.clear();
            self.settle_at = MIN_CELLS_TO_SETTLE;
            self.unpack(self.first_row());
        }
    }

    fn unpack(&mut self, row: InputRow<'a>) {
        let (timestamp, position) = (row.packed.timestamp().unwrap_or(self.default_timestamp), self.unpacked);
        let cells = row.packed.cells(&self.columns.list);
        self.candidates.extend(cells.map(|cell| Candidate { cell, timestamp, row, position }));
        self.unpacked += 1;
    }

    /// Leaves the winners, in HBase's order.
    fn settle(&mut self) {
        let place = |a: &Candidate<'_>, b: &Candidate<'_>| {
            self.columns.compare(&a.cell, &b.cell).then(b.timestamp.cmp(&a.timestamp))
        };
        // Within one row, the later cell lies at the higher address.
        let recency = |of: &Candidate<'_>| (of.row.input, of.position, of.cell.value.as_ptr());
        self.candidates.sort_unstable_by(|a, b| place(a, b).then_with(|| recency(b).cmp(&recency(a))));
        self.candidates.dedup_by(|a, b| place(a, b).is_eq());
    }
}
