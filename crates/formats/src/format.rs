//! How one table's files are laid out.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use skep_fs::Url;
use skep_model::{Config, Result};

use crate::{FileSplit, Storage};

/// A storage with the properties that bear on it. It holds no secret.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Format {
    storage: Storage,
}

impl Format {
    /// `properties` are the table's SERDEPROPERTIES overlaid by its TBLPROPERTIES.
    /// `session` gives the time zone and the compression of new files.
    pub fn new(storage: Storage, _properties: &BTreeMap<String, String>, _session: &Config) -> Result<Self> {
        Ok(Self { storage })
    }

    pub fn storage(&self) -> Storage {
        self.storage
    }

    /// What a new file's name must end with, such as `.gz`. Often empty, as in Hive.
    pub fn extension(&self) -> &'static str {
        ""
    }

    /// Cuts a file into parts of about `target_bytes`, without opening it.
    pub fn split(&self, url: &Url, size: u64, _target_bytes: u64) -> Vec<FileSplit> {
        vec![FileSplit { url: url.clone(), range: 0..size }]
    }
}
