//! Merges the cursors of a region into key order, a run at a time.
//!
//! The cursors are kept sorted by their next cell. That takes as few comparisons as a tournament tree, and it also
//! shows the runner-up, so the leader hands on all its cells below that one at once. A lone cursor compares nothing.

use std::ops::Range;
use std::sync::Arc;

use skep_hfile::Block;
use skep_model::Result;

use crate::cursor::{Cursor, Standing};
use crate::search::{bisect, gallop};
use crate::visibility::RowPart;

/// Cells that follow each other both in a block and in the merged order.
pub(crate) struct Run<'a> {
    pub block: &'a Arc<Block>,
    /// The index of the cursor.
    pub cursor: usize,
    pub standing: Standing,
    /// The first and last may be here only in part.
    pub rows: Range<usize>,
    pub cells: Range<usize>,
    /// Whether earlier runs had cells of the first row.
    pub resumes_row: bool,
    /// Whether they had some in this family.
    pub resumes_family: bool,
    /// Whether later runs may have cells of the last row.
    pub is_open: bool,
}

impl Run<'_> {
    /// The cells of some of the rows.
    #[inline]
    pub fn cells_of(&self, rows: Range<usize>) -> Range<usize> {
        let starts = self.block.row_starts();
        self.cells.start.max(starts[rows.start] as usize)..self.cells.end.min(starts[rows.end] as usize)
    }

    #[inline]
    pub fn part(&self, row: usize) -> RowPart {
        RowPart {
            cells: self.cells_of(row..row + 1),
            resumes: self.resumes_family && row == self.rows.start,
            is_open: self.is_open && row + 1 == self.rows.end,
        }
    }
}

#[derive(Default)]
pub(crate) struct Merge {
    cursors: Vec<Cursor>,
    /// Those that have a next cell at hand, with the lowest first.
    order: Vec<usize>,
    /// The cursor whose block is used up. Nothing can be merged until it has another.
    starved: Option<usize>,
    /// The family of the last run, if that was open.
    open_family: Option<usize>,
    open_row: Vec<u8>,
}

impl Merge {
    pub fn new(cursors: Vec<Cursor>) -> Self {
        let mut order: Vec<_> = (0..cursors.len()).collect();
        order.sort_by(|&a, &b| cursors[a].cmp(&cursors[b]));
        Self { cursors, order, ..Self::default() }
    }

    /// Reads what [`drain`](Self::drain) needs to go on. `false` at the end.
    pub async fn refill(&mut self) -> Result<bool> {
        if let Some(starved) = self.starved.take()
            && self.cursors[starved].next_block().await?
        {
            self.order.insert(0, starved);
            self.sink_leader();
        }
        Ok(!self.order.is_empty())
    }

    /// Hands on runs until `max_rows` rows have begun or a block is used up. Gives the size of that block, or 0.
    pub fn drain(&mut self, mut max_rows: usize, mut take: impl FnMut(&Run) -> Result<()>) -> Result<usize> {
        while max_rows > 0
            && let Some(&leader) = self.order.first()
        {
            let (cursor, rival) = (&self.cursors[leader], self.order.get(1).map(|&rival| &self.cursors[rival]));
            let (rows, cells, shares_row) = lead(cursor, rival, max_rows);
            let block = &cursor.block;
            let resumes_row = self.open_family.is_some() && self.open_row == cursor.row_key();
            let run = Run {
                block,
                cursor: leader,
                standing: cursor.standing,
                resumes_row,
                resumes_family: resumes_row && self.open_family == Some(cursor.standing.family),
                is_open: shares_row || rows.end == block.row_count(),
                rows,
                cells,
            };
            take(&run)?;

            max_rows -= run.rows.len() - usize::from(resumes_row);
            self.open_family = run.is_open.then_some(cursor.standing.family);
            if run.is_open && !(resumes_row && run.rows.len() == 1) {
                block.row_key(run.rows.end - 1).clone_into(&mut self.open_row);
            }
            let (cell, block_bytes) = (run.cells.end, block.bytes().len());
            let row = run.rows.end - usize::from(cell < block.row_starts()[run.rows.end] as usize);
            if !self.cursors[leader].advance(row, cell) {
                self.starved = Some(self.order.remove(0));
                return Ok(block_bytes);
            }
            self.sink_leader();
        }
        Ok(0)
    }

    /// Moves the first cursor to its place among the others.
    #[inline]
    fn sink_leader(&mut self) {
        let leader = self.order[0];
        let cursor = &self.cursors[leader];
        let place = bisect(1..self.order.len(), |other| self.cursors[self.order[other]].cmp(cursor).is_lt()) - 1;
        self.order.copy_within(1..=place, 0);
        self.order[place] = leader;
    }
}

/// The rows and cells of `leader` that come before the next cell of `rival`, and whether the two share a row.
#[inline]
fn lead(leader: &Cursor, rival: Option<&Cursor>, max_rows: usize) -> (Range<usize>, Range<usize>, bool) {
    let (block, first) = (&leader.block, leader.rows.start);
    let mut rows = first..leader.rows.end.min(first.saturating_add(max_rows));
    match rival {
        None => {}
        Some(rival) if rival.row_key() != leader.row_key() => {
            rows.end = gallop(first + 1..rows.end, |row| block.row_key(row) < rival.row_key());
        }
        Some(rival) => {
            let mut cells = leader.cell..block.cells_of(first).end;
            if rival.standing.family == leader.standing.family {
                let bound = rival.place_in_row(rival.cell);
                cells.end = gallop(cells.start + 1..cells.end, |cell| leader.place_in_row(cell) < bound);
            }
            return (first..first + 1, cells, true);
        }
    }
    (rows.clone(), leader.cell..block.row_starts()[rows.end] as usize, false)
}
