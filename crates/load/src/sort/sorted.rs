//! The result of a sort.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use skep_model::{Error, KeyRange, Result};

use super::buckets::Buckets;
use super::budget::{Pacing, Size};
use super::columns::Columns;
use super::piece::{Piece, Place};
use super::runs::{Blocks, Runs};

/// Well under the size at which HBase splits a region, even without compression.
const CELL_BYTES_PER_NEW_REGION: u64 = 2 << 30;

/// Rows that are ready to be written in key order, any number of times.
pub struct Sorted {
    pub(super) columns: Arc<Columns>,
    pub(super) rows: Rows,
    pub(super) size: Size,
    pub(super) pacing: Pacing,
    pub(super) window: usize,
    /// Why the rows cannot be Puts.
    pub(super) oversized_cell: Option<String>,
    /// Lines and rows that the caller skipped, for the report of a load.
    pub blank_rows: u64,
}

pub(super) enum Rows {
    Resident(Arc<Buckets>),
    Spilled(Runs),
}

pub type Pieces = Box<dyn Iterator<Item = Result<Piece>> + Send>;

impl Sorted {
    /// Before rows with one key are merged.
    pub fn input_rows(&self) -> u64 {
        self.size.rows
    }

    /// An estimate of the size of the input as uncompressed cells.
    pub fn cell_bytes(&self) -> u64 {
        self.size.cell_bytes
    }

    /// What the rows take on disk; 0 if they fit in memory.
    pub fn spilled_bytes(&self) -> u64 {
        match &self.rows {
            Rows::Resident(_) => 0,
            Rows::Spilled(runs) => runs.stored_bytes,
        }
    }

    /// Ascending keys that cut the rows into at most `parts` parts of about equal size.
    pub fn split_keys(&self, parts: usize) -> Result<Vec<Bytes>> {
        let mut keys = match &self.rows {
            Rows::Resident(buckets) => buckets.quantiles(parts),
            Rows::Spilled(runs) => {
                let (mut blocks, mut keys, mut passed) = (runs.blocks(0..runs.extents.len())?, Vec::new(), 0);
                let share = runs.raw_bytes.div_ceil(parts.max(1) as u64);
                while let Some(block) = blocks.next_block()? {
                    if passed >= share * (keys.len() as u64 + 1) {
                        keys.push(block.first_key);
                    }
                    passed += u64::from(block.raw_bytes);
                }
                keys
            }
        };
        keys.dedup();
        Ok(keys)
    }

    /// Split keys for a table that is created for these rows, with at least `regions` regions if keys allow.
    pub fn presplit(&self, regions: usize) -> Result<Vec<Bytes>> {
        self.split_keys(regions.max(self.cell_bytes().div_ceil(CELL_BYTES_PER_NEW_REGION) as usize))
    }

    /// In name order. A merged row names each cell's family by its index here.
    pub(crate) fn families(&self) -> &[String] {
        &self.columns.families
    }

    /// How many pieces keep every core busy.
    pub(crate) fn window(&self) -> usize {
        self.window
    }

    /// How many key ranges are worth reading at once, within the budget.
    pub(crate) fn max_readers(&self) -> usize {
        self.pacing.max_pieces.min(self.size.packed_bytes.div_ceil(self.pacing.piece_bytes as u64) as usize)
    }

    pub(crate) fn check_cell_sizes(&self) -> Result<()> {
        self.oversized_cell.clone().map_or(Ok(()), |message| Err(Error::Limit(message)))
    }

    /// Ascending pieces that cover `range`.
    pub(crate) fn pieces(&self, range: KeyRange) -> Pieces {
        match &self.rows {
            Rows::Resident(buckets) => resident_pieces(&self.columns, buckets.clone(), range),
            Rows::Spilled(runs) => spilled_pieces(&self.columns, runs, 0..runs.extents.len(), self.pacing, range),
        }
    }
}

pub(super) fn resident_pieces(columns: &Arc<Columns>, buckets: Arc<Buckets>, range: KeyRange) -> Pieces {
    let columns = columns.clone();
    let first = buckets.ranges.partition_point(|bucket| bucket.ends_by(&range.start));
    Box::new((first..buckets.ranges.len()).map_while(move |bucket| {
        let range = buckets.ranges[bucket].intersect(&range)?;
        Some(Ok(Piece { range, columns: columns.clone(), place: Place::Bucket(buckets.clone(), bucket) }))
    }))
}

pub(super) fn spilled_pieces(
    columns: &Arc<Columns>,
    runs: &Runs,
    which: Range<usize>,
    pacing: Pacing,
    range: KeyRange,
) -> Pieces {
    let mut blocks: Blocks = match runs.blocks(which) {
        Ok(blocks) => blocks,
        Err(error) => return Box::new(std::iter::once(Err(error))),
    };
    let (columns, files, mut open, mut left) = (columns.clone(), runs.files.clone(), Vec::new(), Some(range));
    Box::new(std::iter::from_fn(move || {
        let rest = left.take().filter(|rest| !rest.is_empty())?;
        Some(blocks.next_piece(&rest, pacing.piece_bytes, &mut open).map(|range| {
            left = range.end.clone().map(|start| KeyRange { start, end: rest.end });
            Piece { range, columns: columns.clone(), place: Place::Blocks(files.clone(), open.clone()) }
        }))
    }))
}
