//! A place in one file, or in a store's cells in memory, that moves through the rows of some key ranges.

use std::cmp::{Ordering, Reverse};
use std::ops::Range;
use std::sync::Arc;

use skep_hfile::{Block, BlockReader};
use skep_model::{KeyRange, Result};

use crate::search::gallop;

pub(crate) enum Blocks {
    File(Box<BlockReader>),
    Memory(std::vec::IntoIter<Arc<Block>>),
}

impl Blocks {
    async fn next(&mut self) -> Result<Option<Arc<Block>>> {
        match self {
            Self::File(reader) => Ok(reader.next().await?.map(Arc::new)),
            Self::Memory(blocks) => Ok(blocks.next()),
        }
    }
}

/// What orders a cursor's cells against equal ones of other cursors.
#[derive(Clone, Copy)]
pub(crate) struct Standing {
    pub family: usize,
    /// Replaces the sequence id of every cell.
    pub sequence_id: Option<i64>,
    /// Among the files of the store. The higher wins.
    pub rank: usize,
}

pub(crate) struct Cursor {
    pub standing: Standing,
    pub block: Arc<Block>,
    /// The rows of the block that are left of the current range. Never empty.
    pub rows: Range<usize>,
    /// The next cell, which is in the first of `rows`.
    pub cell: usize,
    /// Where the key of that row is in the block.
    row_key: Range<usize>,
    blocks: Blocks,
    ranges: Arc<[KeyRange]>,
    /// The first range that can hold rows after `rows`.
    range: usize,
}

impl Cursor {
    /// `None` if the ranges hold no cell.
    pub async fn start(mut blocks: Blocks, ranges: Arc<[KeyRange]>, standing: Standing) -> Result<Option<Self>> {
        let Some(block) = blocks.next().await? else { return Ok(None) };
        let mut cursor = Self { standing, block, rows: 0..0, cell: 0, row_key: 0..0, blocks, ranges, range: 0 };
        Ok((cursor.find_rows() || cursor.next_block().await?).then_some(cursor))
    }

    /// Moves to the next block with a wanted row. `false` at the end.
    pub async fn next_block(&mut self) -> Result<bool> {
        while self.range < self.ranges.len()
            && let Some(block) = self.blocks.next().await?
        {
            (self.block, self.rows) = (block, 0..0);
            if self.find_rows() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Moves to `cell`, which is in `row` or starts it. `false` if the block has no more wanted rows.
    #[inline]
    pub fn advance(&mut self, row: usize, cell: usize) -> bool {
        if row == self.rows.end {
            return self.find_rows();
        }
        (self.rows.start, self.cell, self.row_key) = (row, cell, self.block.row_key_range(row));
        true
    }

    /// Moves to the next rows of the block that lie in a range.
    fn find_rows(&mut self) -> bool {
        let (block, count) = (&self.block, self.block.row_count());
        while self.rows.end < count
            && let Some(range) = self.ranges.get(self.range)
        {
            let start = gallop(self.rows.end..count, |row| *block.row_key(row) < *range.start);
            let end = match range.ends_by(block.row_key(count - 1)) {
                true => gallop(start..count, |row| !range.ends_by(block.row_key(row))),
                false => count,
            };
            self.range += usize::from(end < count);
            self.rows = start..end;
            if start < end {
                (self.cell, self.row_key) = (block.cells_of(start).start, block.row_key_range(start));
                return true;
            }
        }
        false
    }

    #[inline]
    pub fn row_key(&self) -> &[u8] {
        &self.block.bytes()[self.row_key.clone()]
    }

    /// Compares the next cells.
    #[inline]
    pub fn cmp(&self, other: &Self) -> Ordering {
        (self.row_key().cmp(other.row_key()))
            .then_with(|| self.standing.family.cmp(&other.standing.family))
            .then_with(|| self.place_in_row(self.cell).cmp(&other.place_in_row(other.cell)))
    }

    /// Orders a cell of the block among those of its row and family.
    #[inline]
    pub fn place_in_row(&self, cell: usize) -> impl Ord {
        let stored = self.block.cell(cell);
        let (key, sequence_id) = (stored.cell.key, self.standing.sequence_id.unwrap_or(stored.sequence_id));
        (key.qualifier, Reverse((key.timestamp, key.kind, sequence_id, self.standing.rank)))
    }
}
