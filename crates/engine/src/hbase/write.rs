//! INSERT into an HBase table: the rows are encoded and sorted, and then leave as Puts or as HFiles.

use std::sync::Arc;

use futures::TryStreamExt;
use indicatif::HumanBytes;
use skep_fs::FileSystems;
use skep_load::{BulkLoad, BulkOptions, Counts, PutOptions, SortOptions, Sorted, Sorter, StagedLoad};
use skep_mapping::Encoder;
use skep_model::{Backend, Config, Durability, Error, Result, TableName, Writer};

use super::place::{self, Place};
use super::snapshots;
use crate::catalog::{HBase, Table};
use crate::context::StatementContext;
use crate::exec::Runnable;
use crate::settings::flag;
use crate::settings::known::{LOAD_BYPASS, WRITE_MODE};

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
    if let blank @ 1.. = plan.started(context).for_each_partition(feed).await?.into_iter().sum::<usize>() {
        context.notify(format!("skipped {blank} blank row(s)"));
    }
    context.progress().begin("sorting");
    sorter.finish().await
}

/// An HBase table that is open for one statement's writes.
#[derive(Clone)]
pub(crate) struct HBaseTarget {
    name: TableName,
    cluster_id: String,
    backend: Arc<dyn Backend>,
    writer: Arc<dyn Writer>,
    config: Config,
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
        let config = place::config(context, table, hbase);
        if flag(&config, "hive.hbase.generatehfiles", false)? {
            return Err(Error::Unsupported(
                "hive.hbase.generatehfiles (SET skep.write.mode=bulk writes and loads HFiles)".into(),
            ));
        }
        let backend = Place::bound(context, table, hbase).await?.backend(context)?;
        let (name, cluster_id) = (hbase.table.clone(), hbase.binding.id().to_owned());
        let writer = match open.iter().find(|other| (&other.name, &other.cluster_id) == (&name, &cluster_id)) {
            Some(other) => other.writer.clone(),
            None => backend.writer(&name).await?,
        };
        encoder.write_columns().iter().try_for_each(|column| writer.schema().family(&column.family).map(drop))?;
        Ok(Self {
            name,
            cluster_id,
            backend,
            writer,
            config,
            columns: encoder.write_columns().to_vec(),
            timestamp: super::mapping(context, table)?.put_timestamp(),
        })
    }

    /// Begins the bulk load that the settings ask for, if they do. Its timestamp must be fixed before the input is read.
    pub async fn begin(&self, context: &StatementContext) -> Result<Option<BulkLoad>> {
        let is_bulk = match WRITE_MODE.text(&self.config) {
            Some(mode) => mode.eq_ignore_ascii_case("bulk"),
            None => self.config.get("hfile.temp.path").is_some(),
        };
        if is_bulk && !self.is_embedded() { self.begin_bulk(context).await.map(Some) } else { Ok(None) }
    }

    fn is_embedded(&self) -> bool {
        self.writer.stamp().is_some()
    }

    async fn begin_bulk(&self, context: &StatementContext) -> Result<BulkLoad> {
        let catalog = context.catalog();
        let mut options = BulkOptions { timestamp: self.timestamp, allow_bypass: true, ..BulkOptions::default() };
        if !self.is_embedded() {
            snapshots::sweep(context, &*self.backend).await?;
            options.last_timestamp = catalog.last_load_stamp(&self.cluster_id, &self.name)?;
            // A RegionServer takes a file's order on trust.
            options.decode_to_check = true;
            options.allow_bypass = LOAD_BYPASS.is(&self.config, "true");
            options.temp_dir = self.config.get("hfile.temp.path").map(|path| context.files.parse(&path)).transpose()?;
        }
        // A table may set how its files are written, but not where the session's credentials are sent.
        let own = self.config.iter().filter(|(name, _)| name.starts_with("hbase.") || *name == "hadoop.user.name");
        let files = FileSystems::new(context.config.iter().chain(own).collect());
        let load = BulkLoad::begin(&files, self.backend.clone(), self.writer.clone(), &self.columns, &options).await?;
        if !self.is_embedded() && self.timestamp.is_none() {
            catalog.remember_load_stamp(&self.cluster_id, &self.name, load.timestamp())?;
        }
        Ok(load)
    }

    /// `load` is what [`Self::begin`] gave.
    pub async fn stage(
        self,
        context: &StatementContext,
        mut load: Option<BulkLoad>,
        sorted: Sorted,
    ) -> Result<Pending> {
        // Puts into the embedded store are one transaction in memory, so `put` cannot be had at any size.
        if self.is_embedded() && (sorted.cell_bytes() > EMBEDDED_LOG_BYTES || WRITE_MODE.is(&self.config, "bulk")) {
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
        let HBaseTarget { name, writer, config, timestamp, .. } = &self.target;
        let (counts, how) = match self.rows {
            Rows::Puts(sorted) => {
                let durability = if flag(config, "hive.hbase.wal.enabled", true)? {
                    Durability::SyncWal
                } else {
                    Durability::SkipWal
                };
                let options = PutOptions { timestamp: *timestamp, durability };
                (skep_load::put(&sorted, &**writer, options, context.progress()).await?, "as Puts".into())
            }
            Rows::Files(load) => {
                let report = load.commit(context.progress()).await?;
                let read_back = report.read_back;
                if let hidden @ 1.. = read_back.behind_newer_cells + read_back.deleted_or_expired {
                    context.notify(format!(
                        "{hidden} of {} sampled cells are loaded into {name} but hidden: {} behind newer cells, {} deleted or expired",
                        read_back.sampled, read_back.behind_newer_cells, read_back.deleted_or_expired
                    ));
                }
                let bytes = HumanBytes(report.files.iter().map(|file| file.bytes).sum());
                (report.counts, format!("in {} HFile(s) of {bytes}", report.files.len()))
            }
        };
        let Counts { rows, cells, repeated_rows, empty_rows } = counts;
        if repeated_rows > 0 {
            context.notify(format!(
                "{repeated_rows} row(s) had a repeated key and were merged into {name}; the later row wins"
            ));
        }
        if empty_rows > 0 {
            context.notify(format!("{empty_rows} row(s) held only NULLs, so they left no cell in {name}"));
        }
        context.summarize(format!("Wrote {rows} row(s) with {cells} cell(s) to HBase table {name}, {how}"));
        Ok(())
    }
}
