//! The second seam: what holds tables.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::{CellBatch, CellChange, KeyRange, Result, Source, TableName, TableSchema};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Region {
    /// HBase's encoded name, which is also the region's directory.
    pub name: String,
    pub range: KeyRange,
    /// `host:port`; `None` in the embedded store.
    pub server: Option<String>,
}

impl Region {
    pub fn host(&self) -> Option<&str> {
        Some(self.server.as_ref()?.rsplit_once(':')?.0)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SnapshotInfo {
    pub name: String,
    pub table: TableName,
    pub created_millis: i64,
    pub ttl: Option<Duration>,
}

/// A finished and synced HFile that waits to be adopted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Staged {
    pub url: Url,
    pub family: String,
    pub first_row: Bytes,
    pub last_row: Bytes,
    pub bytes: u64,
    pub cells: u64,
}

/// What became of one staged file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Adopted {
    Loaded,
    /// Not loaded, because its rows no longer fit one region. Cut it and offer the parts.
    Misfit,
    /// Not loaded, for the reason given.
    Refused(String),
    /// The reply was lost, so it may be loaded or not.
    Unknown(String),
}

/// A call that is about to load files. If its reply is lost, this is all there is to go by.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LoadCall {
    pub files: Vec<Url>,
    /// The server moves each file to `FAMILY/NAME` in this directory, and from there into the table.
    pub server_dir: Option<String>,
}

/// Hears of each call before it is made. An error forbids the call.
pub type Announce<'a> = dyn Fn(LoadCall) -> Result<()> + Send + Sync + 'a;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Durability {
    #[default]
    SyncWal,
    /// `hive.hbase.wal.enabled=false`. The embedded store syncs all the same.
    SkipWal,
}

/// A cluster or the embedded store. A missing table, namespace or snapshot is [`Error::NotFound`](crate::Error).
#[async_trait]
pub trait Backend: Send + Sync {
    /// HBase's cluster id, or the one that the embedded store drew when it was created.
    async fn id(&self) -> Result<String>;
    /// `hbase.rootdir`: where snapshots and their files are found.
    async fn root(&self) -> Result<Url>;

    async fn namespaces(&self) -> Result<Vec<String>>;
    async fn create_namespace(&self, name: &str) -> Result<()>;
    /// The namespace must be empty.
    async fn delete_namespace(&self, name: &str) -> Result<()>;

    async fn tables(&self) -> Result<Vec<TableName>>;
    async fn describe(&self, table: &TableName) -> Result<TableSchema>;
    /// In key order, covering every key.
    async fn regions(&self, table: &TableName) -> Result<Vec<Region>>;
    /// `splits` ascend, and none is empty.
    async fn create_table(&self, schema: &TableSchema, splits: &[Bytes]) -> Result<()>;
    async fn alter_table(&self, schema: &TableSchema) -> Result<()>;
    async fn is_enabled(&self, table: &TableName) -> Result<bool>;
    /// Does nothing if the table is already in that state.
    async fn set_enabled(&self, table: &TableName, enabled: bool) -> Result<()>;
    /// The table must be disabled.
    async fn delete_table(&self, table: &TableName) -> Result<()>;

    /// Empties a disabled table and enables it, in one step.
    async fn truncate(&self, table: &TableName, keep_splits: bool) -> Result<()>;

    /// The table as it is now. The embedded store keeps this view whole for as long as the source lives.
    async fn open(&self, table: &TableName) -> Result<Arc<dyn Source>>;
    /// Begins one statement's writes. In the embedded store, other writers of the table wait until it is dropped.
    async fn writer(&self, table: &TableName) -> Result<Arc<dyn Writer>>;

    async fn snapshots(&self) -> Result<Vec<SnapshotInfo>>;
    /// Returns once the snapshot is complete. It holds every write acknowledged before the call.
    async fn snapshot(&self, table: &TableName, name: &str, ttl: Option<Duration>) -> Result<()>;
    async fn delete_snapshot(&self, name: &str) -> Result<()>;
    /// Creates `table`, which must not exist, from a snapshot.
    async fn clone_snapshot(&self, name: &str, table: &TableName) -> Result<()>;
}

/// One statement's way into one table.
#[async_trait]
pub trait Writer: Send + Sync {
    fn schema(&self) -> &TableSchema;

    /// The embedded store's timestamp for this statement, above every earlier one. `None` on a cluster, where
    /// each server has its own clock.
    fn stamp(&self) -> Option<i64>;

    /// As they are now, in key order.
    async fn regions(&self) -> Result<Vec<Region>>;

    /// Applies puts and markers, and returns when all are acknowledged. Each row appears once in `cells` and is
    /// atomic. In the embedded store the whole call is. An error says how many rows were written or are in doubt.
    async fn mutate(&self, cells: CellBatch, durability: Durability) -> Result<()>;

    /// As [`Self::mutate`], for cells that each carry a [`CellChange`]. Every row writes something. One that does not
    /// hold what is expected is left alone, and its key is returned. A writer that locks others out need not look.
    async fn change(&self, changes: CellBatch, durability: Durability) -> Result<Vec<Bytes>> {
        self.mutate(CellChange::all_written(&changes), durability).await.map(|()| Vec::new())
    }

    /// A directory, on the table's own file system, under which a load makes its own.
    async fn staging(&self) -> Result<Url>;

    /// Takes files into the table, moving them, and answers for each in order. The files of one region load
    /// together. In the embedded store all of them do.
    async fn adopt(&self, files: &[Staged]) -> Result<Vec<Adopted>>;

    /// As [`Self::adopt`], for a caller that keeps a journal.
    async fn adopt_announced(&self, files: &[Staged], announce: &Announce<'_>) -> Result<Vec<Adopted>> {
        announce(LoadCall { files: files.iter().map(|file| file.url.clone()).collect(), server_dir: None })?;
        self.adopt(files).await
    }

    /// Asks the server of `row` to delete a [`LoadCall::server_dir`] with all in it. A failure is not reported.
    async fn remove_server_dir(&self, _row: &[u8], _dir: &str) {}

    /// The paths of a store's files that count towards blocking its writes. The embedded store never blocks.
    async fn store_files(&self, _region: &Region, _family: &str) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// The share of the table's bytes that lie on their RegionServer's own host, as HBase measures it.
    async fn locality(&self) -> Result<Option<f64>> {
        Ok(None)
    }

    /// The delete markers that a cluster keeps for one family of a row, which explain a loaded cell's absence.
    async fn markers(&self, _row: &[u8], _family: &str) -> Result<CellBatch> {
        Ok(CellBatch::default())
    }
}
