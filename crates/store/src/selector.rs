//! Scans with a filter, region by region, as a RegionServer runs them.

use futures::stream::{self, BoxStream, StreamExt, TryStreamExt};
use skep_model::{
    Cell, CellBatch, CellBatchBuilder, Column, Error, KeyRange, Result, Row, Scan, Selector, Source, Split,
};
use skep_region::FileSource;

use crate::sieve::{Sieve, column_end};

pub(crate) struct Selected {
    pub source: FileSource,
    pub regions: Vec<KeyRange>,
    pub sieve: Option<Sieve>,
    pub spans_rows: bool,
}

impl Selector for Selected {
    fn source(&self) -> &dyn Source {
        &self.source
    }

    fn select(&self, scan: &Scan, split: Split) -> BoxStream<'static, Result<CellBatch>> {
        let Some(sieve) = self.sieve.clone() else {
            let (batches, columns) = (self.source.scan(scan, split), scan.decoded.clone());
            if columns.iter().all(|column| *column == Column::family(&column.family)) {
                return batches;
            }
            let is_wanted = move |cell: &Cell| columns.iter().any(|it| it.matches(cell.key.family, cell.key.qualifier));
            return batches.map_ok(move |batch| batch.cells().filter(&is_wanted).collect()).boxed();
        };
        // A filter sees every version that the family keeps, and the scan's own limit applies after it.
        let unfiltered = Scan { max_versions: u32::MAX, limit: None, decoded: scan.columns.clone(), ..scan.clone() };
        let mut shares: Vec<_> = self.regions.iter().map(|region| split.ranges.within(region)).collect();
        shares.retain(|ranges| !ranges.is_empty());
        if !scan.reverse {
            shares.reverse();
        }
        let (source, scan, spans_rows) = (self.source.clone(), scan.clone(), self.spans_rows);
        let next_region = move || {
            let batches = source.scan(&unfiltered, Split { ranges: shares.pop()?, bytes: 0 });
            let (sieve, scan) = (sieve.clone(), scan.clone());
            Some((batches, Pass { sieve, scan, spans_rows, ended_families: Vec::new(), rows: 0 }))
        };
        let step = |(mut next_region, current): (_, Option<(BoxStream<'static, _>, Pass)>)| async move {
            let Some((mut batches, mut pass)) = current.or_else(&mut next_region) else { return Ok(None) };
            if !pass.sieve.is_done()
                && let Some(batch) = batches.try_next().await?
            {
                return Ok(Some((pass.sift(&batch)?, (next_region, Some((batches, pass))))));
            }
            // A client hears that the filter is done only in a reply without rows, and else tries the next region.
            let goes_on = pass.rows > 0 || !pass.sieve.is_done();
            Ok::<_, Error>(goes_on.then(|| (CellBatch::default(), (next_region, None))))
        };
        stream::try_unfold((next_region, None), step).boxed()
    }
}

/// The scan of one region.
struct Pass {
    sieve: Sieve,
    scan: Scan,
    spans_rows: bool,
    /// A family's scanner closes for good when it finds the filter done, even if the next row would revive it.
    ended_families: Vec<Vec<u8>>,
    rows: u64,
}

impl Pass {
    fn sift(&mut self, batch: &CellBatch) -> Result<CellBatch> {
        let (mut out, mut cells, mut kept) = (CellBatchBuilder::default(), Vec::new(), Vec::new());
        for row in batch.rows() {
            if self.sieve.is_done() {
                break;
            }
            kept.clear();
            self.sift_row(row, &mut cells, &mut kept)?;
            for &(cell, blank) in &kept {
                let length = (cell.value.len() as u32).to_be_bytes();
                let value = blank.map_or(cell.value, |with_length| if with_length { &length } else { &[] });
                out.push(Cell { value, ..cell });
            }
            out.end_row();
            self.rows += u64::from(!kept.is_empty());
            self.sieve.begin_row();
        }
        Ok(out.finish())
    }

    fn sift_row<'a>(
        &mut self,
        row: Row<'a>,
        cells: &mut Vec<Cell<'a>>,
        kept: &mut Vec<(Cell<'a>, Option<bool>)>,
    ) -> Result<()> {
        let is_wanted = |cell: &Cell| {
            self.scan.columns.iter().any(|column| column.matches(cell.key.family, cell.key.qualifier))
                && !self.ended_families.iter().any(|ended| ended == cell.key.family)
        };
        cells.clear();
        cells.extend(row.cells().filter(is_wanted));
        if cells.is_empty() {
            return Ok(());
        }
        let is_dropped = self.sieve.drops_key(row.key(), self.scan.reverse)?;
        // The server gets past a dropped row by reading it through the filter.
        if is_dropped && (!self.spans_rows || self.sieve.is_done()) {
            return Ok(());
        }
        for family in cells.chunk_by(|a, b| a.key.family == b.key.family) {
            self.sift_family(family, kept)?;
        }
        kept.retain(|(cell, _)| !is_dropped && !self.sieve.hides(cell));
        if !kept.is_empty() && self.sieve.drops_row() {
            kept.clear();
        }
        Ok(())
    }

    fn sift_family<'a>(&mut self, cells: &[Cell<'a>], kept: &mut Vec<(Cell<'a>, Option<bool>)>) -> Result<()> {
        self.sieve.begin_family();
        let (mut at, mut column, mut versions) = (0, None, 0);
        while at < cells.len() && !self.sieve.is_done() {
            let mut verdict = self.sieve.judge(cells, at)?;
            if verdict.keeps {
                let qualifier = cells[at].key.qualifier;
                versions = if column.replace(qualifier) == Some(qualifier) { versions + 1 } else { 1 };
                if versions <= self.scan.max_versions {
                    kept.push((cells[at], verdict.blank));
                } else {
                    verdict.resume = column_end(cells, at);
                }
            }
            at = verdict.resume;
        }
        if self.sieve.is_done() {
            self.ended_families.push(cells[0].key.family.to_vec());
        }
        Ok(())
    }
}
