//! The holder of a table's lock.

use async_trait::async_trait;
use skep_fs::{Lock, Url, UrlExt};
use skep_hfile::HFile;
use skep_model::{Adopted, CellBatch, Durability, Error, Region, Result, Staged, TableName, TableSchema, Writer};
use tokio::sync::Mutex;

use crate::change::{Adoption, Change};
use crate::creation::PRIVATE;
use crate::store::TABLES;
use crate::sweep::TABLE_LOCK;
use crate::table::{Table, unique_name};
use crate::{Store, pending};

/// What an entry of the log costs a reader beyond its bytes. It bounds their number.
const ENTRY_OVERHEAD_BYTES: u64 = 512;

pub(crate) struct TableWriter {
    store: Store,
    schema: TableSchema,
    dir: String,
    stamp: i64,
    /// Its own directory within the table's, which the next writer sweeps away.
    staging: String,
    /// Held for each commit.
    turn: Mutex<()>,
    _lock: Lock,
}

impl TableWriter {
    /// Waits for the lock, and gives the table as it is then.
    pub async fn begin(store: &Store, name: &TableName) -> Result<(Self, Table)> {
        loop {
            let wanted = store.table(name)?;
            let lock = async {
                store.make_table_dir(&wanted).await?;
                let path = store.0.dir.join(TABLES).join(&wanted.dir).join(TABLE_LOCK);
                Lock::acquire(&path, &format!("HBase table {name}"), store.options().lock_patience).await
            };
            let lock = lock.await;
            let (backlog, table) = store.read_table(name, |db, table| Ok((db.backlog(&table.dir)?, table)))?;
            // Otherwise it was dropped and made anew during the wait.
            if table.dir == wanted.dir {
                let writer = Self {
                    _lock: lock?,
                    store: store.clone(),
                    schema: table.schema()?,
                    dir: wanted.dir,
                    stamp: store.now().max(table.stamp.max(backlog.stamp) + 1),
                    staging: format!("staging-{}", unique_name()),
                    turn: Mutex::default(),
                };
                let _ = store.sweep_table(&table, &writer.staging).await;
                let _ = store.sweep_store_if_due().await;
                return Ok((writer, table));
            }
        }
    }

    /// Commits all of `change` or none of it.
    pub async fn apply(&self, change: Change) -> Result<()> {
        let _turn = self.turn.lock().await;
        let result = change.commit(&self.store, &self.schema.name, self.stamp).await;
        // After a failed commit, only the database knows whether it took place.
        if let Ok(table) = self.store.table(&self.schema.name) {
            let _ = self.store.sweep_table(&table, &self.staging).await;
        }
        result
    }

    fn require_writable(&self) -> Result<()> {
        match self.schema.attributes.get("READONLY").is_some_and(|flag| flag.eq_ignore_ascii_case("true")) {
            true => Err(Error::Invalid(format!("HBase table {} is read-only", self.schema.name))),
            false => Ok(()),
        }
    }

    /// False if the log has no room for `entry`.
    async fn log(&self, entry: &[u8]) -> Result<bool> {
        let _turn = self.turn.lock().await;
        self.store.manifest().await?.write(|db| {
            let backlog = db.backlog(&self.dir)?;
            let cost = backlog.bytes + entry.len() as u64 + (backlog.entries + 1) * ENTRY_OVERHEAD_BYTES;
            let own_limit = self.schema.attributes.get("MEMSTORE_FLUSHSIZE").and_then(|bytes| bytes.parse().ok());
            let fits = cost <= self.store.options().flush_bytes.min(own_limit.unwrap_or(u64::MAX));
            if fits { db.append_pending(&self.dir, self.stamp, entry).map(|()| true) } else { Ok(false) }
        })
    }

    /// None if the file's rows lie in more than one region.
    async fn examine(&self, table: &Table, staged: &Staged) -> Result<Option<Adoption>> {
        self.schema.family(&staged.family)?;
        let file = HFile::open(self.store.files().open(&staged.url).await?).await?;
        file.require_cell_order()?;
        let unlike = |what| Error::Invalid(format!("{} does not have the {what} that it was staged with", file.name()));
        let (first, last) = file.first_key().zip(file.info().last_key()).ok_or_else(|| unlike("cells"))?;
        if file.byte_count() != staged.bytes {
            return Err(unlike("size"));
        }
        if first.family != staged.family.as_bytes() {
            return Err(unlike("family"));
        }
        let region = table.region_of(first.row);
        Ok((region == table.region_of(last.row)).then(|| Adoption { region, staged: staged.clone() }))
    }
}

#[async_trait]
impl Writer for TableWriter {
    fn schema(&self) -> &TableSchema {
        &self.schema
    }

    fn stamp(&self) -> Option<i64> {
        Some(self.stamp)
    }

    async fn regions(&self) -> Result<Vec<Region>> {
        self.store.table(&self.schema.name)?.describe_regions()
    }

    async fn mutate(&self, cells: CellBatch, _: Durability) -> Result<()> {
        self.require_writable()?;
        let entry = pending::encode(&cells, &self.schema, self.stamp)?;
        drop(cells);
        if entry.is_empty() || self.log(&entry).await? {
            return Ok(());
        }
        self.apply(Change { cells: Some(entry), ..Change::default() }).await
    }

    async fn staging(&self) -> Result<Url> {
        let dir = self.store.table_url(&self.dir)?.child(&self.staging)?;
        self.store.files().mkdirs(&dir, PRIVATE).await?;
        Ok(dir)
    }

    async fn adopt(&self, files: &[Staged]) -> Result<Vec<Adopted>> {
        self.require_writable()?;
        let table = self.store.table(&self.schema.name)?;
        let mut examined = Vec::new();
        for staged in files {
            examined.push(self.examine(&table, staged).await?);
        }
        if examined.iter().any(Option::is_none) {
            let held_back = || Adopted::Refused("the files load together, and another spans two regions".into());
            return Ok(examined.iter().map(|file| file.as_ref().map_or(Adopted::Misfit, |_| held_back())).collect());
        }
        if !files.is_empty() {
            self.apply(Change { adoptions: examined.into_iter().flatten().collect(), ..Change::default() }).await?;
        }
        for staged in files {
            // The table has a link of its own, so one left here loses nothing.
            let _ = self.store.files().delete(&staged.url).await;
        }
        Ok(vec![Adopted::Loaded; files.len()])
    }
}
