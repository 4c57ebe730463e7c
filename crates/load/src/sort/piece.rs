//! The rows of one narrow key range: the unit that a core sorts and merges.

use std::sync::Arc;

use skep_model::{KeyRange, Result};

use super::InputRow;
use super::buckets::Buckets;
use super::columns::Columns;
use super::merge::MergedRow;
use super::order::{self, common_prefix};
use super::runs::{Block, SpillFiles, parse_records};

pub struct Piece {
    pub range: KeyRange,
    pub(super) columns: Arc<Columns>,
    pub(super) place: Place,
}

/// Where a piece's rows are, perhaps with others from outside its range.
pub(super) enum Place {
    Bucket(Arc<Buckets>, usize),
    /// In the order that they were written.
    Blocks(Arc<SpillFiles>, Vec<Block>),
}

impl Piece {
    /// Visits each key in order. Rows without a timestamp get `timestamp`.
    pub fn for_each_key(
        &self,
        timestamp: Option<i64>,
        mut visit: impl FnMut(&mut MergedRow<'_>) -> Result<()>,
    ) -> Result<()> {
        let records;
        let mut rows = Vec::new();
        let mut merged = MergedRow::new(&self.columns, timestamp);
        let inside = |row: &InputRow<'_>| self.range.contains(row.packed.key());
        match &self.place {
            Place::Bucket(buckets, bucket) if buckets.ranges[*bucket].as_point().is_some() => {
                let mut rows = buckets.rows(*bucket);
                let Some(first) = rows.next() else { return Ok(()) };
                merged.begin(first);
                rows.for_each(|row| merged.add(row));
                return visit(&mut merged);
            }
            Place::Bucket(buckets, bucket) => {
                rows.reserve_exact(buckets.row_count(*bucket));
                buckets.rows(*bucket).for_each(|row| rows.push(row));
                if self.range != buckets.ranges[*bucket] {
                    rows.retain(inside);
                }
                fetch(&rows);
            }
            Place::Blocks(files, blocks) => {
                records = files.read_blocks(blocks)?;
                let mut rest = &records[..];
                for block in blocks {
                    let whole = self.range.contains(&block.first_key) && self.range.contains(&block.last_key);
                    let bytes = rest.split_off(..block.raw_bytes as usize).unwrap_or_default();
                    rows.extend(parse_records(bytes).filter(|row| whole || inside(row)));
                }
            }
        }
        let shared = self.range.end.as_ref().map_or(0, |end| common_prefix(&self.range.start, end).len());
        for same in order::sort(&rows, shared).chunk_by(|_, next| next.repeats()) {
            merged.begin(rows[same[0].index()]);
            same[1..].iter().for_each(|entry| merged.add(rows[entry.index()]));
            visit(&mut merged)?;
        }
        Ok(())
    }
}

/// Brings scattered rows into the cache. These loads do not depend on each other, so their misses overlap.
fn fetch(rows: &[InputRow<'_>]) {
    let ends = rows.iter().map(|row| row.packed.0[0] ^ row.packed.0[row.packed.0.len() - 1]);
    std::hint::black_box(ends.fold(0, |all, byte| all ^ byte));
}
