//! A place in one file, or in a store's cells in memory, that moves through the rows of some key ranges.

use std::cmp::{Ordering, Reverse};
use std::ops::Range;
use std::sync::Arc;

use skep_hfile::{Block, BlockReader};
use skep_model::{KeyRange, KeyTail, ReadMeter, Reads, Result};

use crate::search::gallop;

pub(crate) enum Blocks {
    File(Box<BlockReader>),
    Memory(std::vec::IntoIter<Arc<Block>>),
}

impl Blocks {
    async fn next(&mut self, floor: &[u8], meter: &ReadMeter) -> Result<Option<Arc<Block>>> {
        let block = match self {
            Self::File(reader) => {
                reader.skip_to(floor);
                reader.next().await?.map(Arc::new)
            }
            Self::Memory(blocks) => blocks.next(),
        };
        Ok(block.inspect(|block| meter.add(Reads { rows: 0, bytes: block.bytes().len() as u64 })))
    }
}

/// What all the cursors of a scan have in common.
#[derive(Clone)]
pub(crate) struct Course {
    /// Rows that fail any of these are passed over.
    pub tails: Arc<[KeyTail]>,
    pub meter: Arc<ReadMeter>,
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
    course: Course,
    /// The tails rule out all rows from the last wanted one up to this key.
    floor: Vec<u8>,
    /// Scratch space for [`KeyTail::judge`].
    until: Vec<u8>,
}

impl Cursor {
    /// `None` if the ranges hold no cell.
    pub async fn start(
        mut blocks: Blocks,
        ranges: Arc<[KeyRange]>,
        standing: Standing,
        course: Course,
    ) -> Result<Option<Self>> {
        let Some(block) = blocks.next(&[], &course.meter).await? else { return Ok(None) };
        let (floor, until) = Default::default();
        let mut cursor = Self {
            standing,
            block,
            rows: 0..0,
            cell: 0,
            row_key: 0..0,
            blocks,
            ranges,
            range: 0,
            course,
            floor,
            until,
        };
        Ok((cursor.find_rows() || cursor.next_block().await?).then_some(cursor))
    }

    /// Moves to the next block with a wanted row. `false` at the end.
    pub async fn next_block(&mut self) -> Result<bool> {
        while self.range < self.ranges.len()
            && let Some(block) = self.blocks.next(&self.floor, &self.course.meter).await?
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

    /// Moves to the next rows of the block that lie in a range and pass the tails.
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
            self.rows = first_passing(block, start..end, &self.course.tails, &mut self.floor, &mut self.until);
            self.range += usize::from(self.rows.end == end && end < count);
            if let Some(start) = self.rows.clone().next() {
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

/// The first neighbours among `rows` that pass all the tails, or the empty range at the end.
fn first_passing(
    block: &Block,
    mut rows: Range<usize>,
    tails: &[KeyTail],
    floor: &mut Vec<u8>,
    until: &mut Vec<u8>,
) -> Range<usize> {
    'seeking: while !rows.is_empty() {
        let mut end = rows.end;
        for tail in tails {
            let passes = tail.judge(block.row_key(rows.start), until);
            let alike = gallop(rows.start + 1..rows.end, |row| until.is_empty() || *block.row_key(row) < **until);
            if !passes {
                std::mem::swap(floor, until);
                rows.start = alike;
                continue 'seeking;
            }
            end = end.min(alike);
        }
        return rows.start..end;
    }
    rows
}
