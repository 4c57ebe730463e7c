//! Reads the rows at the ends of a table's keys.
//!
//! Rows are read in stored order until enough have passed the filter. The last of them in SQL's order is a bound,
//! and what is left to scan is the unread keys that may be within it. Where the two orders agree, that is nothing.
//! Where they do not, as for keys that are not UTF-8, more is read and the answer is right all the same.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int8Array};
use arrow::compute::{SortOptions, concat, filter_record_batch, sort_limit};
use arrow::record_batch::RecordBatch;
use datafusion::physical_expr::PhysicalExpr;
use futures::TryStreamExt;
use itertools::Itertools;
use skep_mapping::{Comparison, Decoder, Predicate};
use skep_model::{CellBatch, Error, KeyRange, KeyRanges, Result, Scan, Source, Split};
use skep_planner::from_datafusion;

use super::ends::{End, Ends};

/// After so many rows that failed the filter, the rest is left to a scan on every core.
const MAX_WASTED_ROWS: usize = 20_000;

#[derive(Debug, Default)]
pub(super) struct FirstRows {
    /// Those that passed the filter.
    pub batches: Vec<RecordBatch>,
    /// What must still be scanned.
    pub rest: KeyRanges,
    pub rows_read: usize,
    pub bytes_read: usize,
}

pub(super) struct Search<'a> {
    pub ends: &'a Ends,
    pub source: &'a dyn Source,
    /// It has no filter for the servers, so that no call can run through the whole table.
    pub scan: Scan,
    pub decoder: Decoder,
    pub value: Arc<dyn PhysicalExpr>,
    pub filter: Option<Arc<dyn PhysicalExpr>>,
    pub ranges_of: Box<dyn Fn(Predicate) -> Result<KeyRanges> + Send + Sync>,
    pub max_bytes: usize,
}

impl Search<'_> {
    /// Searches `ranges`. Those of them that are `beside` are wanted whatever the bound is.
    pub async fn run(mut self, ranges: KeyRanges, beside: KeyRanges) -> Result<FirstRows> {
        let mut found = FirstRows { rest: ranges, ..Default::default() };
        let mut needed = Vec::from_iter(beside);
        for &end in &self.ends.wanted.ends {
            let Some(bound) = self.find_bound(end, &mut found).await? else { return Ok(found) };
            let comparison = if end == End::Least { Comparison::LtEq } else { Comparison::GtEq };
            needed.extend((self.ranges_of)(Predicate::Compare(self.ends.operand, comparison, bound))?);
        }
        found.rest = found.rest.intersect(&needed.into_iter().collect());
        Ok(found)
    }

    /// `None` if the table ran out, or the search was given up.
    async fn find_bound(&mut self, end: End, found: &mut FirstRows) -> Result<Option<ArrayRef>> {
        // Negative numbers are stored after the others. For other types this says nothing.
        let comparison = if end == End::Least { Comparison::Lt } else { Comparison::GtEq };
        let zero = Arc::new(Int8Array::from(vec![0]));
        let first_half = (self.ranges_of)(Predicate::Compare(self.ends.operand, comparison, zero))?;

        let (wanted, mut values) = (self.ends.wanted.rows, Vec::<ArrayRef>::new());
        let (mut known, mut read, mut page) = (0, 0, wanted);
        while known < wanted {
            let held_bytes: usize = found.batches.iter().map(RecordBatch::get_array_memory_size).sum();
            if found.rest.is_empty() || read - known > MAX_WASTED_ROWS || held_bytes > self.max_bytes {
                return Ok(None);
            }
            let half = found.rest.intersect(&first_half);
            let ranges = if half.is_empty() { found.rest.clone() } else { half };
            let (cells, covered) = self.next_page(ranges, page.min(CellBatch::MAX_ROWS), end).await?;
            found.rest = found.rest.intersect(&covered.complement());
            read += cells.row_count();
            found.rows_read += cells.row_count();
            found.bytes_read += cells.buffer_bytes();
            for batch in [self.decoder.push(cells)?, self.decoder.flush()?].concat() {
                let (batch, value) = self.passing(batch).map_err(from_datafusion)?;
                known += value.len() - value.null_count();
                values.push(value);
                found.batches.push(batch);
            }
            // The more rows have failed the filter, the more are asked for.
            page = wanted.saturating_sub(known) + 4 * (read - known);
        }
        let values = concat(&values.iter().map(AsRef::as_ref).collect_vec()).map_err(Error::internal)?;
        let order = SortOptions { descending: end == End::Greatest, nulls_first: false };
        Ok(Some(sort_limit(&values, Some(order), Some(wanted)).map_err(Error::internal)?.slice(wanted - 1, 1)))
    }

    /// Up to `rows` rows from one end of `ranges`, and the keys among which there are no others.
    async fn next_page(&mut self, ranges: KeyRanges, rows: usize, end: End) -> Result<(CellBatch, KeyRanges)> {
        let scan = Scan { limit: Some(rows as u64), reverse: end == End::Greatest, ..self.scan.clone() };
        let mut batches = self.source.scan(&scan, Split { ranges: ranges.clone(), bytes: 0 });
        while let Some(mut cells) = batches.try_next().await? {
            cells.truncate(rows);
            let Some(last) = cells.rows().next_back().map(|row| KeyRange::point(row.key())) else { continue };
            let passed = match end {
                End::Least => KeyRange { end: last.end, ..KeyRange::ALL },
                End::Greatest => KeyRange { start: last.start, ..KeyRange::ALL },
            };
            return Ok((cells, ranges.within(&passed)));
        }
        Ok((CellBatch::default(), ranges))
    }

    /// The rows that pass the filter, and the values that they are ordered by.
    fn passing(&self, mut batch: RecordBatch) -> datafusion::error::Result<(RecordBatch, ArrayRef)> {
        if let Some(filter) = &self.filter {
            let passes = filter.evaluate(&batch)?.into_array(batch.num_rows())?;
            batch = filter_record_batch(&batch, passes.as_boolean())?;
        }
        let value = self.value.evaluate(&batch)?.into_array(batch.num_rows())?;
        Ok((batch, value))
    }
}
