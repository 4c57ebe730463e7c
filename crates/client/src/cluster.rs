//! The client of one cluster, and how its calls find their server.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use parking_lot::Mutex;
use skep_model::{Config, Error, Result, TableName, TableSchema};
use tokio::sync::OnceCell;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::counters::Meter;
use crate::failure::{Attempt, Failure, Remedy, Task};
use crate::proto::{Method, Part};
use crate::region_cache::{Location, RegionCache};
use crate::registry::Landmarks;
use crate::rpc::{Reply, Transport};
use crate::shared::SharedFetch;
use crate::{Address, Counters, Endpoint, Settings, Table, clock};

/// A client of one cluster. Clones share connections and caches.
///
/// Tables, namespaces and snapshots are managed through its [`Backend`](skep_model::Backend) methods.
#[derive(Clone)]
pub struct Cluster(Arc<State>);

struct State {
    transport: Arc<Transport>,
    landmarks: SharedFetch<Landmarks>,
    regions: RegionCache,
    hbase_1: OnceCell<bool>,
    scans: Mutex<Scans>,
}

/// The scans that began since the last [`Cluster::close`].
#[derive(Clone, Default)]
pub(crate) struct Scans {
    pub stop: CancellationToken,
    /// Whatever may still hold a scanner open.
    pub tasks: TaskTracker,
}

impl Cluster {
    /// Checks the settings. Nothing connects before the first call.
    pub fn new(config: &Config) -> Result<Self> {
        let unnamed = || Error::Invalid("no HBase cluster is named: set hbase.zookeeper.quorum".into());
        Settings::of(config)?.map(Self::with_settings).ok_or_else(unnamed)
    }

    pub fn with_settings(settings: Settings) -> Self {
        Self(Arc::new(State {
            transport: Arc::new(Transport::new(settings)),
            landmarks: SharedFetch::default(),
            regions: RegionCache::default(),
            hbase_1: OnceCell::new(),
            scans: Mutex::default(),
        }))
    }

    pub fn address(&self) -> &Address {
        self.settings().address()
    }

    pub fn counters(&self) -> Counters {
        self.meter().read()
    }

    /// Reads the table's schema, and meanwhile where its first regions are.
    pub async fn table(&self, name: &TableName) -> Result<Table> {
        let task = Task::on_table("open", name);
        self.retrying(&task, || self.landmarks()).await?;
        let prefetch = async {
            if !self.region_cache().knows(name) {
                // Whoever needs a region that is not cached looks it up, and reports the failure.
                let _ = clock::timeout(Duration::from_secs(1), self.prefetch_regions(name)).await;
            }
            Ok(())
        };
        let describe = async {
            match self.read_schema(&task, name).await {
                // That takes the right to create or to administer, and a reader or writer needs neither.
                Err(Error::Denied(_)) => Ok(TableSchema::undescribed(name.clone())),
                described => described,
            }
        };
        let (schema, ()) = tokio::try_join!(describe, prefetch)?;
        Ok(Table::new(self.clone(), schema))
    }

    /// Stops the scans under way and waits up to two seconds for their scanners to close. Call it before the
    /// process exits: a dropped scan closes its scanner in the background. The client stays usable.
    pub async fn close(&self) {
        let scans = std::mem::take(&mut *self.0.scans.lock());
        scans.stop.cancel();
        scans.tasks.close();
        if !scans.tasks.is_empty() {
            let _ = clock::timeout(Duration::from_secs(2), scans.tasks.wait()).await;
        }
    }

    pub(crate) fn settings(&self) -> &Settings {
        &self.0.transport.settings
    }

    pub(crate) fn transport(&self) -> &Arc<Transport> {
        &self.0.transport
    }

    pub(crate) fn meter(&self) -> &Meter {
        &self.0.transport.meter
    }

    pub(crate) fn region_cache(&self) -> &RegionCache {
        &self.0.regions
    }

    pub(crate) fn hbase_1(&self) -> &OnceCell<bool> {
        &self.0.hbase_1
    }

    pub(crate) fn scans(&self) -> Scans {
        self.0.scans.lock().clone()
    }

    pub(crate) async fn landmarks(&self) -> Attempt<Arc<Landmarks>> {
        self.0.landmarks.get(Landmarks::is_fresh, || Landmarks::read(self.0.transport.clone())).await
    }

    /// Calls whichever server the registry names for a role.
    pub(crate) async fn call_holder<Q: Part, R: Part>(
        &self,
        role: &str,
        holder: fn(&Landmarks) -> &Option<Endpoint>,
        method: &Method<Q, R>,
        request: &Q,
    ) -> Attempt<(Endpoint, Reply<R>)> {
        let landmarks = self.landmarks().await?;
        let outcome = match holder(&landmarks) {
            Some(server) => {
                self.0.transport.call(server, method, request, Bytes::new()).await.map(|reply| (server.clone(), reply))
            }
            None => Err(Failure::new(Remedy::Relocate, format!("no server at {} runs {role}", self.address()))),
        };
        if outcome.as_ref().is_err_and(Failure::needs_new_location) {
            landmarks.mark_stale();
        }
        outcome
    }

    pub(crate) async fn call_region<Q: Part, R: Part>(
        &self,
        location: &Location,
        method: &Method<Q, R>,
        request: &Q,
    ) -> Attempt<Reply<R>> {
        let outcome = self.0.transport.call(location.server()?, method, request, Bytes::new()).await;
        outcome.inspect_err(|failure| self.learn_from(location, failure))
    }

    pub(crate) fn learn_from(&self, location: &Location, failure: &Failure) {
        if failure.needs_new_location() {
            self.0.regions.forget(location);
        }
    }
}
