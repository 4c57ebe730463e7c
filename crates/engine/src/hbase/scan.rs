//! Reads splits of an HBase table and decodes their cells.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use arrow::record_batch::RecordBatch;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use skep_mapping::{Decoder, Mapping};
use skep_model::{CellBatch, Escaped, Qualifiers, Result, Scan, Split};
use skep_types::arrow_schema;

use super::sources::SourceSpec;
use super::{Place, key_expressions};
use crate::context::StatementContext;
use crate::exec::Meter;

/// EXPLAIN lists no more ranges than this.
const RANGES_SHOWN: usize = 8;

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
}

impl HBaseScan {
    pub fn schema(&self) -> SchemaRef {
        arrow_schema(&self.projection.iter().map(|&column| self.mapping.columns()[column].clone()).collect_vec())
    }

    /// Whether RegionServers serve it.
    pub fn is_live(&self) -> bool {
        matches!(self.source, SourceSpec::Live { place: Place::Cluster(_), .. })
    }

    pub async fn read(
        &self,
        splits: Range<usize>,
        statement: &StatementContext,
        meter: Meter,
    ) -> Result<BoxStream<'static, Result<RecordBatch>>> {
        let source = statement.sources.open(statement, &self.source).await?;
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
            let batches = this.decoder.push(cells)?;
            if !batches.is_empty() {
                return Ok(Some((batches, Some(this))));
            }
        }
        this.meter.add_bytes(this.bytes_expected);
        Ok(Some((this.decoder.flush()?, None)))
    }
}

impl fmt::Display for HBaseScan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "table={}, source=", self.table)?;
        match &self.source {
            SourceSpec::Live { place: Place::Embedded, .. } => f.write_str("embedded")?,
            SourceSpec::Live { .. } => f.write_str("live")?,
            SourceSpec::Snapshot { name, .. } => write!(f, "snapshot {name}")?,
        }
        let ranges = &self.scan.ranges;
        if ranges.is_all() {
            f.write_str(", FULL SCAN")?;
        } else {
            let more = if ranges.len() > RANGES_SHOWN { ", …" } else { "" };
            write!(f, ", ranges={} [{}{more}]", ranges.len(), ranges.iter().take(RANGES_SHOWN).join(", "))?;
        }
        let cells = self.scan.columns.iter().map(|column| match &column.qualifiers {
            Qualifiers::One(qualifier) => format!("{}:{}", column.family, Escaped(qualifier)),
            Qualifiers::Prefix(prefix) => format!("{}:{}*", column.family, Escaped(prefix)),
        });
        write!(f, ", cells=[{}]", cells.format(", "))?;
        if let Some(limit) = self.scan.limit {
            write!(f, ", limit={limit}")?;
        }
        write!(f, ", splits={}", self.splits.len())
    }
}
