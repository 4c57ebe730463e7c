//! The [`Backend`], and the few things that only the embedded store is asked to do.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use bytes::Bytes;
use parking_lot::Mutex;
use skep_fs::{FileSystems, Url, UrlExt, local_url};
use skep_hfile::{BlockCache, CacheUsage, WriteOptions};
use skep_model::{
    Admin, Backend, Error, Excerpt, FamilySchema, KeyRange, MAX_ROW_KEY_BYTES, Region, Result, SnapshotInfo, Source,
    TableName, TableSchema, Writer,
};
use skep_snapshot::Root;

use crate::Options;
use crate::change::Change;
use crate::manifest::{DEFAULT_NAMESPACE, Manifest, Transaction, missing_table, refuse_twin};
use crate::table::{RegionFiles, Table};
use crate::writer::TableWriter;

pub(crate) const TABLES: &str = "tables";

/// The store in one directory. Clones share a connection.
#[derive(Clone)]
pub struct Store(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub dir: PathBuf,
    pub root: Root,
    pub manifest: OnceLock<Manifest>,
    pub last_sweep: Mutex<Option<Instant>>,
    pub cache: Arc<BlockCache>,
    files: FileSystems,
    options: Options,
}

impl Store {
    /// Touches no file. The first write creates the store, in a directory that is absent or empty.
    pub fn new(files: FileSystems, dir: &Path) -> Result<Self> {
        let options = Options::from_config(files.config())?;
        Self::with_options(files, dir, options)
    }

    pub fn with_options(files: FileSystems, dir: &Path, options: Options) -> Result<Self> {
        let url = local_url(dir)?;
        Ok(Self(Arc::new(Shared {
            dir: url.local_path().unwrap_or_else(|| dir.into()),
            root: Root::new(files.clone(), url),
            manifest: OnceLock::new(),
            last_sweep: Mutex::default(),
            cache: Arc::new(BlockCache::new(options.cache_bytes as usize)),
            files,
            options,
        })))
    }

    /// Moves a table's logged cells into files.
    pub async fn flush(&self, table: &TableName) -> Result<()> {
        self.lock_enabled(table).await?.apply(Change::default()).await
    }

    /// Flushes, then merges what the policy chooses. A major compaction merges all, and drops delete markers.
    pub async fn compact(&self, table: &TableName, major: bool) -> Result<()> {
        self.compact_regions(table, &KeyRange::ALL, None, major).await
    }

    pub fn cache_usage(&self) -> CacheUsage {
        self.0.cache.usage()
    }

    pub fn files(&self) -> &FileSystems {
        &self.0.files
    }

    pub(crate) fn options(&self) -> &Options {
        &self.0.options
    }

    pub(crate) fn now(&self) -> i64 {
        (self.0.options.clock)()
    }

    pub(crate) fn url(&self) -> &Url {
        self.0.root.url()
    }

    pub(crate) fn table_url(&self, dir: &str) -> Result<Url> {
        self.url().descend([TABLES, dir])
    }

    /// Runs `work` on a table's record, within one read transaction.
    pub(crate) fn read_table<T>(
        &self,
        name: &TableName,
        work: impl FnOnce(&Transaction, Table) -> Result<T>,
    ) -> Result<T> {
        self.existing_manifest()?.ok_or_else(|| missing_table(name))?.read(|db| work(db, db.table(name)?))
    }

    pub(crate) fn table(&self, name: &TableName) -> Result<Table> {
        self.read_table(name, |_, table| Ok(table))
    }

    pub(crate) async fn lock_enabled(&self, name: &TableName) -> Result<TableWriter> {
        let (writer, table) = TableWriter::begin(self, name).await?;
        require_enabled(name, &table)?;
        Ok(writer)
    }

    /// Checks a schema, and gives its families the store's default codec.
    fn complete(&self, schema: &TableSchema) -> Result<TableSchema> {
        if schema.families.is_empty() {
            return Err(Error::Invalid(format!("HBase table {} needs at least one family", schema.name)));
        }
        let mut schema = schema.clone();
        let mut seen = Vec::new();
        for family in &mut schema.families {
            FamilySchema::new(&family.name)?;
            refuse_twin("family", &family.name, seen.iter().cloned())?;
            seen.push(family.name.clone());
            family.attributes.entry("COMPRESSION".into()).or_insert("SNAPPY".into());
            WriteOptions::new(family, self.files().config())?;
            skep_region::check_family(family)?;
            check_retention(family)?;
        }
        for family in &schema.families {
            self.options().compaction.of_family(&schema, family)?;
        }
        Ok(schema)
    }
}

#[async_trait]
impl Backend for Store {
    async fn id(&self) -> Result<String> {
        self.manifest().await?.read(|db| db.id())
    }

    async fn root(&self) -> Result<Url> {
        Ok(self.url().clone())
    }

    async fn namespaces(&self) -> Result<Vec<String>> {
        self.existing_manifest()?
            .map_or(Ok(vec![DEFAULT_NAMESPACE.into()]), |manifest| manifest.read(|db| db.namespaces()))
    }

    async fn create_namespace(&self, name: &str) -> Result<()> {
        self.put_namespace(name, &Default::default(), true).await
    }

    async fn delete_namespace(&self, name: &str) -> Result<()> {
        if name == DEFAULT_NAMESPACE {
            return Err(Error::Invalid(format!("the namespace {name} cannot be deleted")));
        }
        self.manifest().await?.write(|db| db.delete_namespace(name))
    }

    async fn tables(&self) -> Result<Vec<TableName>> {
        self.existing_manifest()?.map_or(Ok(Vec::new()), |manifest| manifest.read(|db| db.table_names()))
    }

    async fn describe(&self, table: &TableName) -> Result<TableSchema> {
        self.table(table)?.schema()
    }

    async fn regions(&self, table: &TableName) -> Result<Vec<Region>> {
        self.table(table)?.describe_regions()
    }

    async fn create_table(&self, schema: &TableSchema, splits: &[Bytes]) -> Result<()> {
        let starts: Vec<_> = [Bytes::new()].iter().chain(splits).cloned().collect();
        if let Some(pair) = starts.windows(2).find(|pair| pair[0] >= pair[1] || pair[1].len() > MAX_ROW_KEY_BYTES) {
            let key = Excerpt(&pair[1]);
            return Err(Error::Invalid(format!("split keys must be row keys in ascending order, and {key} is not")));
        }
        let regions = starts.into_iter().map(|start| RegionFiles { start, files: Vec::new() }).collect();
        let table = Table::new(&self.complete(schema)?, regions, self.now());
        self.manifest().await?.write(|db| {
            db.require_free(&schema.name)?;
            db.put_table(&schema.name, &table)
        })
    }

    async fn alter_table(&self, schema: &TableSchema) -> Result<()> {
        let change = Change { schema: Some(self.complete(schema)?), ..Change::default() };
        TableWriter::begin(self, &schema.name).await?.0.apply(change).await
    }

    async fn is_enabled(&self, table: &TableName) -> Result<bool> {
        Ok(!self.table(table)?.disabled)
    }

    async fn set_enabled(&self, name: &TableName, enabled: bool) -> Result<()> {
        let (_writer, table) = TableWriter::begin(self, name).await?;
        if table.disabled != enabled {
            return Ok(());
        }
        self.manifest().await?.write(|db| db.put_table(name, &Table { disabled: !enabled, ..table }))
    }

    async fn delete_table(&self, name: &TableName) -> Result<()> {
        let (_writer, table) = self.lock_disabled(name, "deleted").await?;
        let _lock = self.lock_store().await?;
        self.manifest().await?.write(|db| db.delete_table(&table))?;
        let _ = self.sweep_store().await;
        Ok(())
    }

    async fn truncate(&self, table: &TableName, keep_splits: bool) -> Result<()> {
        self.empty(table, keep_splits).await
    }

    async fn open(&self, name: &TableName) -> Result<Arc<dyn Source>> {
        let view = self.view(name)?;
        require_enabled(name, &view.table)?;
        Ok(Arc::new(self.source(view)?))
    }

    async fn writer(&self, table: &TableName) -> Result<Arc<dyn Writer>> {
        Ok(Arc::new(self.lock_enabled(table).await?))
    }

    async fn snapshots(&self) -> Result<Vec<SnapshotInfo>> {
        if self.existing_manifest()?.is_none() {
            return Ok(Vec::new());
        }
        Ok(self.0.root.list().await?.into_iter().filter(|snapshot| !self.has_expired(snapshot)).collect())
    }

    async fn snapshot(&self, table: &TableName, name: &str, ttl: Option<Duration>) -> Result<()> {
        self.with_store_locked(self.take_snapshot(table, name, ttl)).await
    }

    async fn delete_snapshot(&self, name: &str) -> Result<()> {
        self.with_store_locked(self.0.root.delete(name)).await
    }

    async fn clone_snapshot(&self, name: &str, table: &TableName) -> Result<()> {
        self.with_store_locked(self.clone_from(name, table)).await
    }
}

/// HBase refuses these too. The first two would discard every cell.
fn check_retention(family: &FamilySchema) -> Result<()> {
    let versions = family.attribute::<u32>("VERSIONS")?.unwrap_or(1);
    let rule = if versions == 0 {
        "VERSIONS must be at least 1"
    } else if family.attribute::<i32>("TTL")?.is_some_and(|seconds| seconds <= 0 && seconds != -1) {
        "TTL must be at least 1 second"
    } else if family.attribute::<u32>("MIN_VERSIONS")?.is_some_and(|min| min > versions) {
        "MIN_VERSIONS must not exceed VERSIONS"
    } else {
        return Ok(());
    };
    Err(Error::Invalid(format!("in family {}, {rule}", family.name)))
}

pub(crate) fn require_enabled(name: &TableName, table: &Table) -> Result<()> {
    if table.disabled { Err(Error::Invalid(format!("HBase table {name} is disabled"))) } else { Ok(()) }
}
