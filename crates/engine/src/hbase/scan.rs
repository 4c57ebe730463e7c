//! Reads splits of an HBase table and decodes their cells.

use std::ops::Range;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use arrow::record_batch::RecordBatch;
use datafusion::logical_expr::Expr;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use skep_mapping::{Decoder, Mapping};
use skep_model::{CellBatch, Hints, KeyTail, Result, Scan, Split};
use skep_types::arrow_schema;

use super::sources::SourceSpec;
use super::{HBaseTable, cells, key_expressions};
use crate::context::StatementContext;
use crate::exec::Meter;

/// What a row is guessed to take in storage when a LIMIT ends the scan.
const LIMITED_ROW_BYTES: u64 = 256;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct HBaseScan {
    pub table: String,
    pub source: SourceSpec,
    pub mapping: Arc<Mapping>,
    /// The table's own `skep.bad.values`.
    pub bad_values: Option<String>,
    pub projection: Vec<usize>,
    pub scan: Scan,
    pub splits: Vec<Split>,
    #[serde(skip)]
    pub(super) origin: Option<Origin>,
}

/// What a scan was planned from. Reading needs none of it.
#[derive(Debug)]
pub(super) struct Origin {
    pub table: HBaseTable,
    pub filters: Vec<Expr>,
}

impl HBaseScan {
    pub fn schema(&self) -> SchemaRef {
        arrow_schema(&self.projection.iter().map(|&column| self.mapping.columns()[column].clone()).collect_vec())
    }

    /// Whether RegionServers serve it.
    pub fn is_live(&self) -> bool {
        self.source.is_cluster()
    }

    /// Whether every row is read.
    pub(super) fn is_full(&self) -> bool {
        visits_every_row(&self.scan)
    }

    pub(super) fn estimated_bytes(&self) -> u64 {
        let limited = self.scan.limit.map_or(u64::MAX, |rows| rows.saturating_mul(LIMITED_ROW_BYTES));
        self.splits.iter().map(|split| split.bytes).sum::<u64>().min(limited)
    }

    pub async fn read(
        &self,
        splits: Range<usize>,
        statement: &StatementContext,
        meter: Meter,
    ) -> Result<BoxStream<'static, Result<RecordBatch>>> {
        let source = statement.sources.open(statement, &self.source).await?;
        if self.scan.cuts_rows {
            let streams = self.splits[splits].iter().map(|split| cells::read(self, &*source, split, meter.clone()));
            return Ok(stream::iter(streams.collect_vec()).flatten().boxed());
        }
        let bad_values = statement.bad_values.with_mode(self.bad_values.as_deref())?;
        let expressions = key_expressions::bind(statement, &self.mapping)?;
        let read = |split: &Split| {
            let decoder =
                Decoder::new(self.mapping.clone(), &self.projection, bad_values.clone(), expressions.clone())?;
            let cells = source.scan(&self.scan, split.clone());
            let reading = Reading {
                cells,
                decoder,
                meter: meter.clone(),
                rows_wanted: self.scan.limit,
                bytes_expected: split.bytes,
            };
            Ok(stream::try_unfold(Some(reading), Reading::next)
                .map_ok(|batches| stream::iter(batches).map(Ok))
                .try_flatten())
        };
        let streams: Vec<Result<_>> = self.splits[splits].iter().map(read).collect();
        Ok(stream::iter(streams).try_flatten().boxed())
    }
}

/// Leaving out single keys, as `<>` does, saves nothing, and neither does a test of each row's values.
pub(super) fn visits_every_row(Scan { ranges, hints, limit, time_range, .. }: &Scan) -> bool {
    limit.is_none()
        && time_range.start <= 0
        && !may_skip(hints)
        && ranges.complement().iter().all(|gap| gap.as_point().is_some())
}

/// Whether a source may pass over rows of the ranges without reading them.
pub(super) fn may_skip(hints: &Hints) -> bool {
    hints.key_tails.iter().any(KeyTail::allows_seeks) || hints.changed.is_some()
}

struct Reading {
    cells: BoxStream<'static, Result<CellBatch>>,
    decoder: Decoder,
    meter: Meter,
    rows_wanted: Option<u64>,
    bytes_expected: u64,
}

impl Reading {
    async fn next(reading: Option<Self>) -> Result<Option<(Vec<RecordBatch>, Option<Self>)>> {
        let Some(mut this) = reading else { return Ok(None) };
        while this.rows_wanted != Some(0)
            && let Some(mut cells) = this.cells.try_next().await?
        {
            if let Some(wanted) = &mut this.rows_wanted {
                cells.truncate(*wanted as usize);
                *wanted -= cells.row_count() as u64;
            }
            this.meter.add_rows(cells.row_count());
            this.meter.add_cell_bytes(cells.buffer_bytes());
            let batches = this.decoder.push(cells)?;
            if !batches.is_empty() {
                return Ok(Some((batches, Some(this))));
            }
        }
        this.meter.finish_split(this.bytes_expected);
        Ok(Some((this.decoder.flush()?, None)))
    }
}
