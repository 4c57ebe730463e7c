//! The requests of the last hour. HBase shows no sign of a queued compaction, so schedulers tell each other here.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::ErrorKind;
use std::path::Path;

use serde::{Deserialize, Serialize};
use skep_model::{Error, IoContext, Region, Result};

use crate::Time;
use crate::survey::{RegionState, Stores};

const REMEMBERED_MILLIS: u64 = 3_600_000;

/// By encoded region name.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Ledger(BTreeMap<String, Request>);

#[derive(Debug, Serialize, Deserialize)]
struct Request {
    server: Option<String>,
    millis: i64,
    /// The files when it was made, and once it is done the files that it left.
    stores: Stores,
    is_done: bool,
}

impl Ledger {
    pub fn read(path: &Path) -> Result<Self> {
        match std::fs::read(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Self::default()),
            bytes => serde_json::from_slice(&bytes.or_cannot(|| format!("read {}", path.display()))?)
                .map_err(|cause| Error::corrupt(path.display(), 0, cause)),
        }
    }

    /// The caller holds the lock.
    pub fn write(&self, path: &Path) -> Result<()> {
        let replace = || {
            let draft = path.with_extension("new");
            std::fs::write(&draft, serde_json::to_vec(self)?)?;
            std::fs::File::open(&draft)?.sync_all()?;
            std::fs::rename(draft, path)
        };
        replace().or_cannot(|| format!("write {}", path.display()))
    }

    pub fn add(&mut self, state: &RegionState, now: Time) {
        let (server, stores) = (state.region.server.clone(), state.stores.clone());
        self.0.insert(
            state.region.name.clone(),
            Request { server, millis: now.timestamp_millis(), stores, is_done: false },
        );
    }

    pub fn remove(&mut self, region: &Region) {
        self.0.remove(&region.name);
    }

    /// Marks what is done, and forgets what is an hour old or was lost from a queue when its region left the server.
    pub fn settle(&mut self, regions: &[RegionState], now: Time) {
        let by_name: HashMap<_, _> = regions.iter().map(|state| (&state.region.name, state)).collect();
        self.0.retain(|name, request| {
            let Some(state) = by_name.get(name).filter(|state| state.region.server == request.server) else {
                return false;
            };
            // A flush or a load also changes the files, but only a compaction takes some away.
            let is_compacted = |(family, before): (_, &BTreeSet<_>)| {
                state.stores.get::<String>(family).is_none_or(|files| !before.is_subset(files))
            };
            if !request.is_done && !state.is_compacting && request.stores.iter().all(is_compacted) {
                (request.is_done, request.stores) = (true, state.stores.clone());
            }
            now.timestamp_millis().abs_diff(request.millis) < REMEMBERED_MILLIS
        });
    }

    pub fn knows(&self, region: &Region) -> bool {
        self.0.contains_key(&region.name)
    }

    pub fn is_pending(&self, region: &Region) -> bool {
        self.0.get(&region.name).is_some_and(|request| !request.is_done)
    }

    /// Whether the region is as a compaction just left it. Some policies leave several files, and more would not help.
    pub fn is_fresh(&self, state: &RegionState) -> bool {
        self.0.get(&state.region.name).is_some_and(|request| request.is_done && request.stores == state.stores)
    }
}
