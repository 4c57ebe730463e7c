//! INSERT into an HBase table: the rows are encoded and sorted, and then leave as Puts or as HFiles.

use std::sync::Arc;

use arrow::record_batch::RecordBatch;
use futures::TryStreamExt;
use skep_load::{BulkLoad, Counts, PutOptions, SortOptions, Sorted, Sorter, StagedLoad, Target};
use skep_mapping::{Encoded, Encoder};
use skep_model::{Config, Durability, Error, Result, WriteColumn, Writer};

use super::generate::GENERATE_HFILES;
use super::loads::{self, Destination};
use crate::catalog::{HBase, Table};
use crate::context::StatementContext;
use crate::exec::Runnable;
use crate::settings::flag;
use crate::settings::known::WRITE_MODE;

/// The embedded store logs up to this many bytes of cells, and takes more as files.
const EMBEDDED_LOG_BYTES: u64 = 256 << 10;

/// Runs the plan into a sort that holds at most `memory_bytes`.
pub(crate) async fn sort(
    context: &StatementContext,
    encoder: Arc<Encoder>,
    plan: Runnable,
    memory_bytes: u64,
) -> Result<Sorted> {
    let columns = encoder.write_columns().to_vec();
    sort_with(context, columns, move |batch| encoder.encode(batch), plan, memory_bytes).await
}

pub(super) async fn sort_with(
    context: &StatementContext,
    columns: Vec<WriteColumn>,
    encode: impl Fn(&RecordBatch) -> Result<Encoded> + Send + Sync + 'static,
    plan: Runnable,
    memory_bytes: u64,
) -> Result<Sorted> {
    let options = SortOptions { memory_bytes: memory_bytes as usize, spill_dir: context.resources.home.spill() };
    let (sorter, encode) = (Sorter::new(columns, options), Arc::new(encode));
    let feed = |partition: usize, mut batches: futures::stream::BoxStream<'static, Result<_>>| {
        let (encode, mut input) = (encode.clone(), sorter.input(partition as u32));
        async move {
            let mut blank_rows = 0;
            while let Some(batch) = batches.try_next().await? {
                let encoded = encode(&batch)?;
                blank_rows += encoded.blank_rows;
                input.push(encoded.rows).await?;
            }
            Ok(blank_rows)
        }
    };
    let blank_lines_before = context.lines.blank();
    let blank = plan.started(context).for_each_partition(feed).await?.into_iter().sum::<usize>();
    if blank > 0 {
        context.notify(format!("skipped {blank} blank row(s)"));
    }
    context.progress().begin("sorting");
    let mut sorted = sorter.finish().await?;
    sorted.blank_rows = blank as u64 + context.lines.blank() - blank_lines_before;
    Ok(sorted)
}

/// Whether a write is a bulk load whatever its size.
pub(super) fn asks_for_bulk(config: &Config, is_embedded: bool) -> bool {
    loads::is_demanded(config) || (loads::is_chosen(config) && !is_embedded)
}

/// An HBase table that is open for one statement's writes.
#[derive(Clone)]
pub(crate) struct HBaseTarget {
    destination: Destination,
    columns: Vec<WriteColumn>,
    timestamp: Option<i64>,
    holds_changes: bool,
}

/// Rows that are ready to go in, and that nothing has seen yet.
pub(crate) struct Pending {
    target: HBaseTarget,
    rows: Rows,
}

enum Rows {
    Puts(Sorted),
    Files(StagedLoad),
}

impl HBaseTarget {
    /// `open` are the statement's other targets, whose lock on the same table this one shares.
    pub async fn open(
        context: &StatementContext,
        table: &Table,
        hbase: &HBase,
        columns: &[WriteColumn],
        open: &[&Self],
    ) -> Result<Self> {
        let is_same = |other: &&&Self| {
            let Target { writer, site, .. } = &other.destination.target;
            writer.schema().name == hbase.table && site.id == hbase.binding.id()
        };
        let shared = open.iter().find(is_same).map(|other| other.destination.target.writer.clone());
        let opening = async {
            let destination = Destination::open(context, table, hbase, shared).await?;
            let schema = destination.target.writer.schema();
            columns.iter().try_for_each(|column| schema.family(&column.family).map(drop))?;
            Ok(destination)
        };
        let destination = match opening.await {
            Err(error) => {
                let config = super::place::config(context, table, hbase);
                if loads::is_demanded(&config) || loads::is_chosen(&config) {
                    loads::record_failure(context, &config, &hbase.table).await;
                }
                return Err(error);
            }
            Ok(destination) => destination,
        };
        if flag(&destination.config, GENERATE_HFILES, false)? {
            return Err(Error::Unsupported(format!("{GENERATE_HFILES} for any statement but INSERT")));
        }
        let timestamp = super::mapping(context, table)?.put_timestamp();
        Ok(Self { destination, columns: columns.to_vec(), timestamp, holds_changes: false })
    }

    /// For the rows of an UPDATE or a DELETE.
    pub(super) fn of_changes(self) -> Self {
        Self { holds_changes: true, ..self }
    }

    pub(super) fn writer(&self) -> &dyn Writer {
        &*self.destination.target.writer
    }

    /// Begins the bulk load that the settings ask for, if they do. Its timestamp must be fixed before the input is read.
    pub async fn begin(&self, context: &StatementContext) -> Result<Option<BulkLoad>> {
        if asks_for_bulk(&self.destination.config, self.is_embedded()) {
            self.begin_bulk(context).await.map(Some)
        } else {
            Ok(None)
        }
    }

    fn is_embedded(&self) -> bool {
        !self.destination.target.is_cluster()
    }

    async fn begin_bulk(&self, context: &StatementContext) -> Result<BulkLoad> {
        let families = self.columns.iter().map(|column| column.family.clone()).collect();
        let load = loads::begin(context, &self.destination, families, self.timestamp).await?;
        Ok(if self.holds_changes { load.of_changes() } else { load })
    }

    /// `load` is what [`Self::begin`] gave.
    pub async fn stage(
        self,
        context: &StatementContext,
        mut load: Option<BulkLoad>,
        sorted: Sorted,
    ) -> Result<Pending> {
        // Puts into the embedded store are one transaction in memory, so `put` cannot be had at any size.
        let wants_files = sorted.cell_bytes() > EMBEDDED_LOG_BYTES || WRITE_MODE.is(&self.destination.config, "bulk");
        if load.is_none() && self.is_embedded() && wants_files {
            load = Some(self.begin_bulk(context).await?);
        }
        let rows = match load {
            Some(load) => Rows::Files(load.stage(&sorted, context.progress()).await?),
            None => Rows::Puts(sorted),
        };
        Ok(Pending { target: self, rows })
    }
}

impl Pending {
    pub async fn commit(self, context: &StatementContext) -> Result<()> {
        let sorted = match self.rows {
            Rows::Puts(sorted) => sorted,
            Rows::Files(load) => return loads::commit(context, load).await,
        };
        let Destination { config, target: Target { writer, .. } } = &self.target.destination;
        let is_logged = flag(config, "hive.hbase.wal.enabled", true)?;
        let durability = if is_logged { Durability::SyncWal } else { Durability::SkipWal };
        if self.target.holds_changes {
            return super::change::send(context, &sorted, &**writer, durability).await;
        }
        let options = PutOptions { timestamp: self.target.timestamp, durability };
        let counts = skep_load::put(&sorted, &**writer, options, context.progress()).await?;
        summarize(context, counts, &format!("HBase table {}", writer.schema().name), "as Puts");
        Ok(())
    }
}

/// Tells what became of the rows that went to `place`.
pub(super) fn summarize(context: &StatementContext, counts: Counts, place: &str, how: &str) {
    let Counts { rows, cells, repeated_rows, empty_rows } = counts;
    if repeated_rows > 0 {
        context.notify(format!(
            "{repeated_rows} row(s) had a repeated key and were merged into {place}; the later row wins"
        ));
    }
    if empty_rows > 0 {
        context.notify(format!("{empty_rows} row(s) held only NULLs, so they left no cell in {place}"));
    }
    // The rows of files that something else wrote are not counted.
    let rows = if rows == 0 && cells > 0 { String::new() } else { format!("{rows} row(s) with ") };
    context.summarize(format!("Wrote {rows}{cells} cell(s) to {place}, {how}"));
}
