use skep_model::{Config, Error, Result};

use crate::{Address, Settings};

/// A client of one cluster. It is cheap to clone, and is meant to be used as a `Backend`.
#[derive(Clone)]
pub struct Cluster {
    settings: Settings,
}

impl Cluster {
    /// Checks the settings. Nothing connects before the first call.
    pub fn new(config: &Config) -> Result<Self> {
        let unnamed = || Error::Invalid("no HBase cluster is named: set hbase.zookeeper.quorum".into());
        Ok(Self { settings: Settings::of(config)?.ok_or_else(unnamed)? })
    }

    pub fn address(&self) -> &Address {
        self.settings.address()
    }
}
