//! What the shell asks of a backend beyond what SQL does.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use futures::stream::{BoxStream, TryStreamExt};

use crate::{Backend, CellBatch, Column, Filter, KeyRange, Result, Scan, Source, Split, TableName};

/// A scanner's options that no [`Scan`] has.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub filter: Option<Filter>,
}

/// Reads a table as HBase's own scanner does.
pub trait Selector: Send + Sync {
    /// The same table, with no selection applied.
    fn source(&self) -> &dyn Source;

    /// As [`Source::scan`], but exactly the cells of the scan's columns that the selection keeps. If none
    /// is decoded, any cell may stand for its row.
    fn select(&self, scan: &Scan, split: Split) -> BoxStream<'static, Result<CellBatch>>;
}

impl dyn Selector {
    /// The timestamp and value of a column's newest version.
    pub async fn newest(&self, row: &[u8], column: Column) -> Result<Option<(i64, Bytes)>> {
        self.source().schema().family(&column.family)?;
        let mut scan = Scan::new(vec![column]);
        scan.tuning.cache_blocks = true;
        let mut batches = self.select(&scan, Split { ranges: KeyRange::point(row).into(), bytes: 0 });
        while let Some(batch) = batches.try_next().await? {
            if let Some(cell) = batch.cells().next() {
                return Ok(Some((cell.key.timestamp, Bytes::copy_from_slice(cell.value))));
            }
        }
        Ok(None)
    }
}

/// A change to one column that the backend works out by itself, once.
#[derive(Clone, Debug)]
pub struct CellEdit {
    pub row: Bytes,
    pub family: String,
    pub qualifier: Bytes,
    pub kind: EditKind,
    /// For a cluster's coprocessors.
    pub attributes: Vec<(String, Bytes)>,
    /// The life of this one cell.
    pub ttl_millis: Option<i64>,
}

#[derive(Clone, Debug)]
pub enum EditKind {
    Put { value: Bytes, timestamp: i64 },
    Increment(i64),
    Append(Bytes),
}

/// Calls on regions take those that hold any key of `within`.
#[async_trait]
pub trait Admin: Backend {
    /// One line on its servers.
    async fn status(&self) -> Result<String>;

    async fn selector(&self, table: &TableName, selection: Selection) -> Result<Arc<dyn Selector>>;
    /// Returns the column's new value after an increment or an append.
    async fn edit(&self, table: &TableName, edit: CellEdit) -> Result<Bytes>;

    /// It may flush other regions too.
    async fn flush_regions(&self, table: &TableName, within: &KeyRange) -> Result<()>;
    /// A cluster only queues the work.
    async fn compact_regions(
        &self,
        table: &TableName,
        within: &KeyRange,
        family: Option<&str>,
        major: bool,
    ) -> Result<()>;
    /// Whether a minor compaction of the table is running, and whether a major one is.
    async fn compactions(&self, table: &TableName) -> Result<(bool, bool)>;
    /// The key that halves the region which holds `key`. `None` if it is too small.
    async fn middle_key(&self, table: &TableName, key: &[u8]) -> Result<Option<Bytes>>;
    /// Makes `key` the start of a region.
    async fn split_at(&self, table: &TableName, key: &[u8]) -> Result<()>;

    /// Takes a disabled table back to a snapshot of it, schema and all. It stays disabled.
    async fn restore_snapshot(&self, name: &str, table: &TableName) -> Result<()>;

    async fn namespace_properties(&self, name: &str) -> Result<BTreeMap<String, String>>;
    /// Creates the namespace if it `is_new`, and otherwise replaces its properties.
    async fn put_namespace(&self, name: &str, properties: &BTreeMap<String, String>, is_new: bool) -> Result<()>;
}
