//! The store as an [`Admin`].

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use skep_model::{
    Admin, Backend, Cell, CellEdit, CellKind, Column, Durability, EditKind, Error, Excerpt, Filter, Key, KeyRange,
    MAX_ROW_KEY_BYTES, Result, SERVER_TIME, Scan, Selection, Selector, Source, TableName, Writer,
};

use crate::Store;
use crate::change::Change;
use crate::compaction::{Effort, Scope};
use crate::manifest::DEFAULT_NAMESPACE;
use crate::selector::Selected;
use crate::sieve::Sieve;
use crate::store::require_enabled;
use crate::table::{RegionFiles, Table};
use crate::writer::TableWriter;

#[async_trait]
impl Admin for Store {
    async fn status(&self) -> Result<String> {
        Ok(format!("the embedded store in {}, with {} tables", self.0.dir.display(), self.tables().await?.len()))
    }

    async fn selector(&self, name: &TableName, Selection { filter }: Selection) -> Result<Arc<dyn Selector>> {
        let view = self.view(name)?;
        require_enabled(name, &view.table)?;
        let source = self.source(view)?;
        Ok(Arc::new(Selected {
            regions: source.region_ranges().await?,
            sieve: filter.as_ref().map(Sieve::new).transpose()?,
            spans_rows: filter.as_ref().is_some_and(Filter::spans_rows),
            source,
        }))
    }

    async fn edit(&self, table: &TableName, edit: CellEdit) -> Result<Bytes> {
        let CellEdit { row, family, qualifier, kind, ttl_millis, .. } = edit;
        if ttl_millis.is_some() {
            return Err(Error::Unsupported("a TTL for one cell, in the embedded store,".into()));
        }
        // The lock keeps other writers out between the read and the write.
        let writer = self.lock_enabled(table).await?;
        let selector = self.selector(table, Selection::default()).await?;
        let (written, old) = selector.newest(&row, Column::one(&family, qualifier.clone())).await?.unzip();
        let now = written.map_or(0, |written| written.saturating_add(1)).max(writer.stamp().unwrap_or(SERVER_TIME));
        let (value, timestamp): (Bytes, _) = match kind {
            EditKind::Put { value, timestamp } => (value, timestamp),
            EditKind::Append(tail) => ([old.unwrap_or_default(), tail].concat().into(), now),
            EditKind::Increment(amount) => {
                let old = old.as_deref().unwrap_or(&[0; 8]);
                let no_counter = |_| Error::BadValue(format!("{} is no counter: those have 8 bytes", Excerpt(old)));
                let sum = i64::from_be_bytes(old.try_into().map_err(no_counter)?).wrapping_add(amount);
                (sum.to_be_bytes().to_vec().into(), now)
            }
        };
        let key = Key { row: &row, family: family.as_bytes(), qualifier: &qualifier, timestamp, kind: CellKind::PUT };
        writer.mutate([Cell { key, value: &value }].into_iter().collect(), Durability::SyncWal).await?;
        Ok(value)
    }

    async fn flush_regions(&self, table: &TableName, _: &KeyRange) -> Result<()> {
        self.flush(table).await
    }

    async fn compact_regions(
        &self,
        table: &TableName,
        within: &KeyRange,
        family: Option<&str>,
        major: bool,
    ) -> Result<()> {
        let effort = if major { Effort::Major } else { Effort::Minor };
        let scope = Scope { within: within.clone(), family: family.map(String::from) };
        self.lock_enabled(table).await?.apply(Change { effort, scope, ..Change::default() }).await
    }

    /// A compaction is over before its command returns.
    async fn compactions(&self, table: &TableName) -> Result<(bool, bool)> {
        self.table(table).map(|_| (false, false))
    }

    async fn middle_key(&self, name: &TableName, key: &[u8]) -> Result<Option<Bytes>> {
        const SAMPLES: u64 = 64;
        self.flush(name).await?;
        let (table, source) = (self.table(name)?, self.open(name).await?);
        let region = table.region_of(key);
        let bytes: u64 = table.regions[region].files.iter().map(|file| file.size).sum();
        let scan = Scan { ranges: table.range(region).into(), ..Scan::whole(source.schema()) };
        let shares = source.splits(&scan, bytes / SAMPLES).await?;
        Ok((shares.len() > 1).then(|| shares[shares.len() / 2].ranges[0].start.clone()))
    }

    async fn split_at(&self, table: &TableName, key: &[u8]) -> Result<()> {
        if key.len() > MAX_ROW_KEY_BYTES {
            return Err(Error::Invalid(format!("the split key {} is longer than any row key", Excerpt(key))));
        }
        let change = Change { split: Some(Bytes::copy_from_slice(key)), ..Change::default() };
        self.lock_enabled(table).await?.apply(change).await
    }

    async fn restore_snapshot(&self, snapshot: &str, name: &TableName) -> Result<()> {
        let (_writer, old) = self.lock_disabled(name, "restored").await?;
        let restore = async {
            let restored = self.link_snapshot(snapshot, name).await?;
            self.replace(name, &old, Table { disabled: true, ..restored }).await
        };
        self.with_store_locked(restore).await
    }

    async fn namespace_properties(&self, name: &str) -> Result<BTreeMap<String, String>> {
        if name == DEFAULT_NAMESPACE && self.existing_manifest()?.is_none() {
            return Ok(BTreeMap::new());
        }
        self.manifest().await?.read(|db| db.namespace_properties(name))
    }

    async fn put_namespace(&self, name: &str, properties: &BTreeMap<String, String>, is_new: bool) -> Result<()> {
        const SYSTEM_NAMESPACE: &str = "hbase";
        TableName::check_namespace(name)?;
        if name == SYSTEM_NAMESPACE {
            return Err(Error::Invalid(format!("the namespace {name} is reserved for HBase's own tables")));
        }
        self.manifest().await?.write(|db| {
            if is_new {
                db.create_namespace(name)?;
            }
            db.set_namespace_properties(name, properties)
        })
    }
}

impl Store {
    pub(crate) async fn empty(&self, name: &TableName, keep_splits: bool) -> Result<()> {
        let emptied = |old: &Table| {
            let kept = if keep_splits { old.regions.len() } else { 1 };
            let empty = |region: &RegionFiles| RegionFiles { start: region.start.clone(), files: Vec::new() };
            Ok::<_, Error>(Table::new(&old.schema()?, old.regions[..kept].iter().map(empty).collect(), self.now()))
        };
        let (_writer, old) = self.lock_disabled(name, "truncated").await?;
        self.with_store_locked(async { self.replace(name, &old, emptied(&old)?).await }).await
    }

    pub(crate) async fn lock_disabled(&self, name: &TableName, how: &str) -> Result<(TableWriter, Table)> {
        let (writer, table) = TableWriter::begin(self, name).await?;
        if !table.disabled {
            return Err(Error::Invalid(format!("HBase table {name} must be disabled before it is {how}")));
        }
        Ok((writer, table))
    }

    /// One commit gives the name to another table, whose stamps go on from the old one's.
    async fn replace(&self, name: &TableName, old: &Table, new: Table) -> Result<()> {
        self.manifest().await?.write(|db| {
            let stamp = new.stamp.max(old.stamp).max(db.backlog(&old.dir)?.stamp);
            db.delete_table(old)?;
            db.put_table(name, &Table { stamp, ..new })
        })
    }
}
