//! Snapshots and clones. Both share a table's files by hard links.

use std::time::Duration;

use skep_fs::UrlExt;
use skep_model::{Error, Result, SnapshotInfo, TableName, TableSchema, check_name};
use skep_snapshot::{ExportFile, ExportRegion};

use crate::Store;
use crate::creation::PRIVATE;
use crate::draft::Draft;
use crate::manifest::refuse_twin;
use crate::sweep::SCRATCH;
use crate::table::{DataFile, RegionFiles, Table};
use crate::view::View;

impl Store {
    /// Sweeps before `work`, to free the names of expired snapshots, and after it, whether it fails or not.
    pub(crate) async fn with_store_locked(&self, work: impl Future<Output = Result<()>>) -> Result<()> {
        self.manifest().await?;
        let _lock = self.lock_store().await?;
        let _ = self.sweep_store().await;
        let result = work.await;
        let _ = self.sweep_store().await;
        result
    }

    /// This only reads the table, so it waits for no writer: logged cells go into files of the snapshot's own.
    pub(crate) async fn take_snapshot(&self, table: &TableName, name: &str, ttl: Option<Duration>) -> Result<()> {
        check_name("snapshot", name)?;
        refuse_twin("snapshot", name, self.0.root.names().await?)?;
        let View { table: record, pending, pin: _pin } = self.view(table)?;
        let (table_dir, scratch) = (self.table_url(&record.dir)?, self.url().child(SCRATCH)?);
        let (last_old, stamp) = (record.sequence, record.stamp);
        self.files().mkdirs(&scratch, PRIVATE).await?;
        let mut draft = Draft::new(self, record, scratch.clone())?;
        draft.flush(&pending).await?;

        let export = |file: &DataFile| {
            let dir = if file.sequence > last_old { &scratch } else { &table_dir };
            Ok(ExportFile { family: file.family.clone(), url: dir.child(&file.name)?, size: file.size })
        };
        let mut regions = Vec::new();
        for (index, region) in draft.table.regions.iter().enumerate() {
            let files = region.files.iter().map(export).collect::<Result<_>>()?;
            regions.push(ExportRegion { id: draft.table.region_id, range: draft.table.range(index), files });
        }
        // A clone's stamps start from this time, so it is not below any of the table's.
        let info = SnapshotInfo { name: name.into(), table: table.clone(), created_millis: self.now().max(stamp), ttl };
        self.0.root.export(&info, &draft.schema, &regions).await
    }

    pub(crate) async fn clone_from(&self, snapshot: &str, name: &TableName) -> Result<()> {
        let table = self.link_snapshot(snapshot, name).await?;
        self.manifest().await?.write(|db| {
            db.require_free(name)?;
            db.put_table(name, &table)
        })
    }

    /// A table with the snapshot's files, fit to commit. Needs the store's lock.
    pub(crate) async fn link_snapshot(&self, snapshot: &str, name: &TableName) -> Result<Table> {
        let (root, files) = (&self.0.root, self.files());
        let source = root.manifest(snapshot).await?;
        let mut table = Table::new(&TableSchema { name: name.clone(), ..source.schema }, Vec::new(), self.now());
        table.stamp = source.info.created_millis;
        let dir = self.make_table_dir(&table).await?;
        for region in source.regions {
            let mut linked = Vec::new();
            for file in region.files {
                let sequence = DataFile::sequence_in(&file.location.file).filter(|_| file.half.is_none());
                let (Some(sequence), Some(size)) = (sequence, file.size) else {
                    return Err(Error::Unsupported(format!(
                        "cloning '{snapshot}', which the embedded store did not take,"
                    )));
                };
                files
                    .link_or_copy(&root.archived(&file.family, &file.location)?, &dir.child(&file.location.file)?)
                    .await?;
                table.sequence = table.sequence.max(sequence);
                linked.push(DataFile { family: file.family, name: file.location.file, sequence, size });
            }
            table.regions.push(RegionFiles { start: region.range.start, files: linked });
        }
        self.write_view(&mut table).await?;
        Ok(table)
    }

    pub(crate) fn has_expired(&self, snapshot: &SnapshotInfo) -> bool {
        let age = Duration::from_millis(self.now().saturating_sub(snapshot.created_millis).max(0) as u64);
        snapshot.ttl.is_some_and(|ttl| age > ttl)
    }
}
