//! Looks at and acts on single regions. A region is named by any key in it, which outlives its own name.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use skep_model::{Admin, Error, Excerpt, KeyRange, Region, Result, TableName};

use crate::failure::{Attempt, Task};
use crate::proto::admin::{self, CompactRequest, LoadsRequest, SplitRequest, StoreFilesRequest};
use crate::proto::master::{self, LiveServer, MergeRequest, MoveRequest, OnceAt, nonce, v1};
use crate::proto::{Method, Part, RegionSpecifier};
use crate::region_cache::Location;
use crate::{Cluster, Endpoint};

/// How many servers are asked about their regions at once.
const FAN_OUT: usize = 32;

/// A region's size and traffic. HBase gives sizes in whole MiB, rounded down.
#[derive(Clone, Debug, PartialEq)]
pub struct RegionLoad {
    pub region: Region,
    /// Over all families.
    pub store_files: u32,
    pub store_file_bytes: u64,
    pub memstore_bytes: u64,
    /// Requests since the region was opened.
    pub reads: u64,
    pub writes: u64,
    /// The share of its bytes that lie on the server's own disks.
    pub locality: f32,
    pub last_major_compaction_millis: Option<i64>,
}

impl Cluster {
    /// The RegionServers that are alive.
    pub async fn servers(&self) -> Result<Vec<Endpoint>> {
        let servers = self.live_servers(&Task::new("list HBase's servers")).await?;
        Ok(servers.iter().filter_map(|server| server.name.endpoint()).collect::<BTreeSet<_>>().into_iter().collect())
    }

    /// In key order. A region that is not open just now has zeros.
    pub async fn region_loads(&self, table: &TableName) -> Result<Vec<RegionLoad>> {
        let attempt = || async { self.try_loads(table, &self.list_regions(table, &KeyRange::ALL).await?).await };
        self.retrying(&Task::on_table("read the region loads of", table), attempt).await
    }

    /// The mean of the regions' localities, weighted by size. `None` for a table with no files.
    pub(crate) async fn locality(&self, table: &TableName) -> Result<Option<f64>> {
        let (mut local, mut all) = (0.0, 0.0);
        for load in self.region_loads(table).await?.iter().filter(|load| load.store_files > 0) {
            let bytes = load.store_file_bytes.max(1 << 20) as f64;
            local += bytes * f64::from(load.locality);
            all += bytes;
        }
        Ok((all > 0.0).then(|| local / all))
    }

    /// The paths of one family's files in the region that holds `key`.
    pub async fn store_files(&self, table: &TableName, key: &[u8], family: &str) -> Result<Vec<String>> {
        let request = |region| StoreFilesRequest { region, families: vec![family.into()] };
        let task = Task::on_table("list the files of", table);
        Ok(self.ask_region(&task, table, key, &admin::STORE_FILES, request).await?.1.paths)
    }

    /// The names of the files in the region that holds `key`, by family. A family with none is left out.
    pub async fn stores(&self, table: &TableName, key: &[u8]) -> Result<BTreeMap<String, BTreeSet<String>>> {
        let request = |region| StoreFilesRequest { region, families: Vec::new() };
        let task = Task::on_table("list the files of", table);
        let mut stores = BTreeMap::<_, BTreeSet<_>>::new();
        for path in self.ask_region(&task, table, key, &admin::STORE_FILES, request).await?.1.paths {
            let mut parts = path.rsplit('/').map(String::from);
            let (name, family) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
            stores.entry(family).or_default().insert(name);
        }
        Ok(stores)
    }

    /// Whether the region that holds `key` is compacting. One that is only queued is not.
    pub async fn is_compacting(&self, table: &TableName, key: &[u8]) -> Result<bool> {
        let request = |region| admin::StateRequest { region, with_compaction: true };
        let task = Task::on_table("read the compaction state of", table);
        Ok(self.ask_region(&task, table, key, &admin::REGION_STATE, request).await?.1.compaction != 0)
    }

    /// Writes every region's memstore to files, one region after another.
    pub async fn flush(&self, table: &TableName) -> Result<()> {
        self.flush_regions(table, &KeyRange::ALL).await
    }

    /// Queues a compaction of the region that holds `key`, and does not wait for it.
    pub async fn compact(&self, table: &TableName, key: &[u8], major: bool) -> Result<()> {
        let request = |region| CompactRequest { region, major, family: None };
        self.ask_region(&Task::on_table("compact", table), table, key, &admin::COMPACT, request).await.map(drop)
    }

    /// Makes `key` the start of a region. HBase refuses while the region still shares files with its parent.
    pub async fn split(&self, table: &TableName, key: &[u8]) -> Result<()> {
        let (task, row) = (Task::on_table("split", table), Bytes::copy_from_slice(key));
        let region = self.current_region(&task, table, key).await?;
        if region.range.start == key {
            return Ok(());
        }
        if !self.is_hbase_1(&task).await? {
            return self
                .run_procedure(&task, &master::SPLIT_REGION, &OnceAt::new(region.info.clone(), vec![row]))
                .await;
        }
        self.ask_region(&task, table, key, &admin::SPLIT, |region| SplitRequest { region, row: row.clone() }).await?;
        self.await_region(&task, table, key, |region| region.range.start == key).await
    }

    /// Merges the region that holds `key` with the next.
    pub async fn merge(&self, table: &TableName, key: &[u8]) -> Result<()> {
        let task = Task::on_table("merge regions of", table);
        let left = self.current_region(&task, table, key).await?;
        let last = || Error::Invalid(format!("key {} is in the last region of HBase table {table}", Excerpt(key)));
        let border = left.range.end.as_ref().ok_or_else(last)?;
        let right = self.current_region(&task, table, border).await?;
        let [left, right] = [&left, &right].map(|region| RegionSpecifier::by_encoded_name(&region.encoded_name()));
        if !self.is_hbase_1(&task).await? {
            let request = MergeRequest { regions: vec![left, right], nonce_group: nonce(), nonce: nonce() };
            return self.run_procedure(&task, &master::MERGE_REGIONS, &request).await;
        }
        self.ask_master(&task, &v1::MERGE_REGIONS, &v1::RegionPair { left, right }).await?;
        self.await_region(&task, table, key, |region| region.range.contains(border)).await
    }

    /// Moves the region that holds `key`, and waits until it is open on `server`.
    pub async fn move_region(&self, table: &TableName, key: &[u8], server: &Endpoint) -> Result<()> {
        let task = Task::on_table("move a region of", table);
        let mut names = self.live_servers(&task).await?.into_iter().map(|live| live.name);
        let destination = names.find(|name| name.endpoint().as_ref() == Some(server));
        let destination = destination.ok_or_else(|| Error::NotFound(format!("RegionServer {server}")))?;
        let region = RegionSpecifier::by_encoded_name(&self.current_region(&task, table, key).await?.encoded_name());
        self.ask_master(&task, &master::MOVE_REGION, &MoveRequest { region, destination }).await?;
        self.await_region(&task, table, key, |region| region.server.as_ref() == Some(server)).await
    }

    pub(crate) async fn try_loads(&self, table: &TableName, regions: &[Arc<Location>]) -> Attempt<Vec<RegionLoad>> {
        let request = LoadsRequest { table: table.into() };
        let servers: BTreeSet<_> = regions.iter().filter_map(|region| region.server.as_ref()).collect();
        let ask = |server| self.transport().call(server, &admin::REGION_LOADS, &request, Bytes::new());
        let calls: Vec<_> = servers.into_iter().map(ask).collect();
        let loads: Vec<_> = match stream::iter(calls).buffer_unordered(FAN_OUT).try_collect::<Vec<_>>().await {
            Ok(replies) => replies.into_iter().flat_map(|reply| reply.message.loads).collect(),
            // In HBase 1 only the master tells, a few seconds late.
            Err(failure) if failure.message.contains("UnsupportedOperationException: GetRegionLoad") => {
                let (_, status) = self.call_master(&master::CLUSTER_STATUS, &()).await?;
                status.subject.live_servers.into_iter().flat_map(|server| server.load.regions).collect()
            }
            Err(failure) => return Err(failure),
        };
        let mut by_name: HashMap<_, _> = loads.into_iter().map(|load| (load.region.value.clone(), load)).collect();
        let describe = |region: &Arc<Location>| {
            let load = by_name.remove(&region.name).unwrap_or_default();
            RegionLoad {
                region: region.to_region(),
                store_files: load.store_files,
                store_file_bytes: u64::from(load.store_file_megabytes) << 20,
                memstore_bytes: u64::from(load.memstore_megabytes) << 20,
                reads: load.reads,
                writes: load.writes,
                locality: load.locality,
                last_major_compaction_millis: Some(load.last_major_compaction_millis).filter(|&millis| millis > 0),
            }
        };
        Ok(regions.iter().map(describe).collect())
    }

    async fn live_servers(&self, task: &Task) -> Result<Vec<LiveServer>> {
        Ok(self.ask_master(task, &master::CLUSTER_STATUS, &()).await?.subject.live_servers)
    }

    /// Also returns the range of the region that answered.
    pub(crate) async fn ask_region<Q: Part, R: Part>(
        &self,
        task: &Task,
        table: &TableName,
        key: &[u8],
        method: &Method<Q, R>,
        request: impl Fn(RegionSpecifier) -> Q + Sync,
    ) -> Result<(KeyRange, R)> {
        let attempt = || async {
            let region = self.locate(table, key).await?;
            Ok((region.range.clone(), self.call_region(&region, method, &request(region.specifier())).await?.message))
        };
        self.retrying(task, attempt).await
    }

    async fn current_region(&self, task: &Task, table: &TableName, key: &[u8]) -> Result<Arc<Location>> {
        self.retrying(task, || self.look_up(table, key)).await
    }

    async fn await_region(
        &self,
        task: &Task,
        table: &TableName,
        key: &[u8],
        is_as_wanted: impl Fn(&Location) -> bool + Sync,
    ) -> Result<()> {
        self.poll_until(task, || async { Ok(is_as_wanted(&*self.current_region(task, table, key).await?)) }).await
    }
}
