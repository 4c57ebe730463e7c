//! What outlives a statement. Each part is opened on first use, so a key lookup pays only for its own.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use skep_client::Cluster;
use skep_fs::FileSystems;
use skep_model::{Config, Error, Progress, Result};
use skep_store::Store;

use crate::audit::Touched;
use crate::catalog::Catalog;
use crate::home::Home;
use crate::scratch::Scratch;
use crate::settings::known::STORE_CACHE;

pub(crate) struct Resources {
    pub home: Home,
    pub catalog: Catalog,
    /// The catalog is a scratch copy, and no file or HBase table may change.
    pub is_dry_run: bool,
    pub progress: Arc<Progress>,
    pub notify: Box<dyn Fn(&str) + Send + Sync>,
    pub touched: Touched,
    /// By the rest of a cluster's settings, which is all that plans carry.
    secrets: Mutex<HashMap<Config, Config>>,
    scratch: Mutex<Option<Arc<Scratch>>>,
    store: Mutex<Option<Store>>,
    clusters: Mutex<HashMap<skep_client::Settings, Cluster>>,
    files: Mutex<FileSystems>,
}

impl Resources {
    pub fn open(home: &Path, is_dry_run: bool, notify: Box<dyn Fn(&str) + Send + Sync>) -> Result<Self> {
        let home = if is_dry_run { Home::at(home) } else { Home::open(home) }?;
        Ok(Self {
            catalog: if is_dry_run { Catalog::scratch_copy(&home.catalog()) } else { Catalog::open(&home.catalog()) }?,
            is_dry_run,
            home,
            progress: Arc::default(),
            notify,
            touched: Touched::default(),
            secrets: Mutex::default(),
            scratch: Mutex::default(),
            store: Mutex::default(),
            clusters: Mutex::default(),
            files: Mutex::new(FileSystems::new(Config::default())),
        })
    }

    pub fn scratch(&self) -> Result<Arc<Scratch>> {
        get_or_open(&self.scratch, || Scratch::create(&self.home.scratch()).map(Arc::new))
    }

    pub fn store(&self, config: &Config) -> Result<Store> {
        let open = || {
            let options = skep_store::Options::from_config(config)?;
            let cache_bytes = STORE_CACHE.number(config).unwrap_or(options.cache_bytes);
            Store::with_options(self.files(config), &self.home.store(), skep_store::Options { cache_bytes, ..options })
        };
        get_or_open(&self.store, open)
    }

    pub fn keep_secrets(&self, config: Config, secrets: Config) {
        self.secrets.lock().insert(config, secrets);
    }

    pub fn cluster(&self, config: &Config) -> Result<Cluster> {
        let mut whole = self.secrets.lock().get(config).cloned().unwrap_or_default();
        whole.extend(config.iter());
        let settings = skep_client::Settings::of(&whole)?.ok_or_else(|| Error::internal("no cluster is named"))?;
        let connect = |settings: &skep_client::Settings| {
            Cluster::with_settings(settings.clone().with_lock_directory(self.home.locks().join("calls")))
        };
        Ok(self.clusters.lock().entry(settings).or_insert_with_key(connect).clone())
    }

    /// Keeps its connections for as long as the settings stay the same.
    pub fn files(&self, config: &Config) -> FileSystems {
        let mut files = self.files.lock();
        if files.config() != config {
            *files = FileSystems::new(config.clone());
        }
        files.clone()
    }

    /// Waits, briefly, until the servers know that our scanners are closed.
    pub async fn close(&self) {
        let clusters = std::mem::take(&mut *self.clusters.lock());
        futures::future::join_all(clusters.values().map(Cluster::close)).await;
        self.scratch.lock().take();
    }
}

fn get_or_open<T: Clone>(slot: &Mutex<Option<T>>, open: impl FnOnce() -> Result<T>) -> Result<T> {
    let mut slot = slot.lock();
    Ok(match &*slot {
        Some(opened) => opened.clone(),
        None => slot.insert(open()?).clone(),
    })
}
