//! INSERT into an HBase table: the rows are encoded and sorted, and then leave as Puts or as HFiles.

use std::sync::Arc;

use futures::TryStreamExt;
use skep_load::{BulkLoad, Counts, PutOptions, SortOptions, Sorted, Sorter, StagedLoad, Target};
use skep_mapping::Encoder;
use skep_model::{Durability, Error, Result};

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
    let options = SortOptions { memory_bytes: memory_bytes as usize, spill_dir: context.resources.home.spill() };
    let sorter = Sorter::new(encoder.write_columns().to_vec(), options);
    let feed = |partition: usize, mut batches: futures::stream::BoxStream<'static, Result<_>>| {
        let (encoder, mut input) = (encoder.clone(), sorter.input(partition as u32));
        async move {
            let mut blank_rows = 0;
            while let Some(batch) = batches.try_next().await? {
                let encoded = encoder.encode(&batch)?;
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

/// An HBase table that is open for one statement's writes.
#[derive(Clone)]
pub(crate) struct HBaseTarget {
    destination: Destination,
    columns: Vec<skep_model::WriteColumn>,
    timestamp: Option<i64>,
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
        encoder: &Encoder,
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
            encoder.write_columns().iter().try_for_each(|column| schema.family(&column.family).map(drop))?;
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
        Ok(Self { destination, columns: encoder.write_columns().to_vec(), timestamp })
    }

    /// Begins the bulk load that the settings ask for, if they do. Its timestamp must be fixed before the input is read.
    pub async fn begin(&self, context: &StatementContext) -> Result<Option<BulkLoad>> {
        let config = &self.destination.config;
        if loads::is_demanded(config) || (loads::is_chosen(config) && !self.is_embedded()) {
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
        loads::begin(context, &self.destination, families, self.timestamp).await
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
