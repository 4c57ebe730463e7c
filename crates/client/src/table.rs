//! One table of a cluster, to read and to write.

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use futures::stream::{self, BoxStream, StreamExt, TryStreamExt};
use skep_model::{
    Adopted, Announce, Backend, Cell, CellBatch, CellKind, Durability, Error, Excerpt, Hints, Key, KeyRange,
    MAX_ROW_KEY_BYTES, Reads, Region, Result, SERVER_TIME, Scan, Source, Split, Staged, TableSchema, Writer,
};
use url::Url;

use crate::Cluster;
use crate::scan::{Account, usable_hints};

/// A table with its schema as it was when opened. Its own methods handle a row at a time; for projections, versions,
/// batches and bulk loads it is a [`Source`] and a [`Writer`].
#[derive(Clone)]
pub struct Table {
    cluster: Cluster,
    schema: Arc<TableSchema>,
    account: Arc<Account>,
}

/// One row. It shares the buffer of the reply that brought it.
#[derive(Clone)]
pub struct Record {
    batch: Arc<CellBatch>,
    index: usize,
}

impl Record {
    pub fn key(&self) -> &[u8] {
        self.batch.row(self.index).key()
    }

    /// In the order of family and qualifier.
    pub fn cells(&self) -> impl ExactSizeIterator<Item = Cell<'_>> {
        self.batch.row(self.index).cells()
    }

    pub fn value(&self, family: &str, qualifier: &[u8]) -> Option<&[u8]> {
        let is_it = |cell: &Cell| cell.key.family == family.as_bytes() && cell.key.qualifier == qualifier;
        self.cells().find(is_it).map(|cell| cell.value)
    }
}

impl Table {
    pub(crate) fn new(cluster: Cluster, schema: TableSchema) -> Self {
        Self { cluster, schema: Arc::new(schema), account: Arc::default() }
    }

    pub fn schema(&self) -> &TableSchema {
        &self.schema
    }

    /// The newest version of every cell of a row.
    pub async fn get(&self, key: &[u8]) -> Result<Option<Record>> {
        self.scan(KeyRange::point(key)).try_next().await
    }

    /// The rows of `range` in key order, each once and whole.
    pub fn scan(&self, range: KeyRange) -> BoxStream<'static, Result<Record>> {
        let records = |batch: CellBatch| {
            let batch = Arc::new(batch);
            stream::iter((0..batch.row_count()).map(move |index| Ok(Record { batch: batch.clone(), index })))
        };
        let scan = Scan { ranges: range.into(), ..Scan::whole(&self.schema) };
        self.read(scan).map_ok(records).try_flatten().boxed()
    }

    /// Writes cells, each a family, a qualifier and a value, to one row at once and at the server's time.
    pub async fn put(&self, key: &[u8], cells: &[(&str, &[u8], &[u8])]) -> Result<()> {
        self.write_row(key, CellKind::PUT, cells).await
    }

    /// Deletes all that a row holds now.
    pub async fn delete(&self, key: &[u8]) -> Result<()> {
        let markers: Vec<_> = self.schema.families.iter().map(|family| (&*family.name, &[][..], &[][..])).collect();
        self.write_row(key, CellKind::DELETE_FAMILY, &markers).await
    }

    async fn write_row(&self, row: &[u8], kind: CellKind, cells: &[(&str, &[u8], &[u8])]) -> Result<()> {
        if row.len() > MAX_ROW_KEY_BYTES {
            return Err(Error::Invalid(format!("row key {} is longer than {MAX_ROW_KEY_BYTES} bytes", Excerpt(row))));
        }
        let cells = cells.iter().map(|&(family, qualifier, value)| {
            let family = self.schema.family(family)?.name.as_bytes();
            Ok(Cell { key: Key { row, family, qualifier, timestamp: SERVER_TIME, kind }, value })
        });
        let mut cells = cells.collect::<Result<Vec<_>>>()?;
        cells.sort_by_key(|cell| cell.key);
        self.mutate(cells.into_iter().collect(), Durability::SyncWal).await
    }

    fn read(&self, scan: Scan) -> BoxStream<'static, Result<CellBatch>> {
        let scan = Scan { hints: usable_hints(&scan, &self.schema), ..scan };
        self.cluster.read(self.schema.name.clone(), scan, self.account.clone())
    }

    fn check_families(&self, scan: &Scan) -> Result<()> {
        scan.columns.iter().try_for_each(|column| self.schema.family(&column.family).map(drop))
    }
}

#[async_trait]
impl Source for Table {
    fn schema(&self) -> &TableSchema {
        &self.schema
    }

    fn usable_hints(&self, scan: &Scan) -> Hints {
        usable_hints(scan, &self.schema)
    }

    fn reads(&self) -> Reads {
        self.account.meter.total()
    }

    async fn region_ranges(&self) -> Result<Vec<KeyRange>> {
        Ok(self.regions().await?.into_iter().map(|region| region.range).collect())
    }

    async fn splits(&self, scan: &Scan, target_bytes: u64) -> Result<Vec<Split>> {
        self.check_families(scan)?;
        self.cluster.plan_splits(&self.schema.name, scan, target_bytes).await
    }

    fn scan(&self, scan: &Scan, split: Split) -> BoxStream<'static, Result<CellBatch>> {
        if let Err(error) = self.check_families(scan) {
            return stream::iter([Err(error)]).boxed();
        }
        let table = self.clone();
        scan.over(split.ranges).read_changed(move |scan| table.read(scan))
    }
}

#[async_trait]
impl Writer for Table {
    fn schema(&self) -> &TableSchema {
        &self.schema
    }

    fn stamp(&self) -> Option<i64> {
        None
    }

    async fn regions(&self) -> Result<Vec<Region>> {
        self.cluster.regions(&self.schema.name).await
    }

    async fn mutate(&self, cells: CellBatch, durability: Durability) -> Result<()> {
        self.cluster.write(&self.schema, &cells, durability).await
    }

    async fn change(&self, changes: CellBatch, durability: Durability) -> Result<Vec<Bytes>> {
        self.cluster.change(&self.schema, &changes, durability).await
    }

    async fn staging(&self) -> Result<Url> {
        self.cluster.settings().directories.staging(&self.cluster.file_user().await?)
    }

    async fn adopt(&self, files: &[Staged]) -> Result<Vec<Adopted>> {
        self.adopt_announced(files, &|_| Ok(())).await
    }

    async fn adopt_announced(&self, files: &[Staged], announce: &Announce<'_>) -> Result<Vec<Adopted>> {
        self.cluster.load(&self.schema, files, announce).await
    }

    async fn remove_server_dir(&self, row: &[u8], dir: &str) {
        self.cluster.clean_up_load(&self.schema.name, row, dir).await;
    }

    async fn store_files(&self, region: &Region, family: &str) -> Result<Vec<String>> {
        self.cluster.store_files(&self.schema.name, &region.range.start, family).await
    }

    async fn locality(&self) -> Result<Option<f64>> {
        self.cluster.locality(&self.schema.name).await
    }

    async fn markers(&self, row: &[u8], family: &str) -> Result<CellBatch> {
        self.cluster.markers(&self.schema.name, row, family).await
    }
}
