//! What skep did to HBase and must remember.

use serde::{Deserialize, Serialize};
use skep_model::{Result, TableName};

use super::{Catalog, json};

/// A snapshot that skep took and must remove. None is ever chosen by its name's pattern.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct OwnSnapshot {
    pub name: String,
    pub cluster_id: String,
    /// The session that reads it. A safety snapshot has none, and stays until it expires.
    pub owner: Option<String>,
    /// HBase before 2.3 has no expiry of its own.
    pub expires_millis: i64,
}

impl Catalog {
    pub fn own_snapshots(&self) -> Result<Vec<OwnSnapshot>> {
        self.select("SELECT definition FROM snapshots", [])
    }

    pub fn remember_snapshot(&self, snapshot: &OwnSnapshot) -> Result<()> {
        self.change("INSERT INTO snapshots VALUES (?1, ?2)", [&snapshot.name, &json(snapshot)]).map(drop)
    }

    pub fn forget_snapshot(&self, name: &str) -> Result<()> {
        self.change("DELETE FROM snapshots WHERE name = ?1", [name]).map(drop)
    }

    /// The timestamp of the last bulk load into a table, which the next must exceed even if the clock goes back.
    pub fn last_load_stamp(&self, cluster_id: &str, table: &TableName) -> Result<Option<i64>> {
        Ok(self
            .select("SELECT millis FROM load_stamps WHERE hbase_table = ?1", [format!("{cluster_id}/{table}")])?
            .pop())
    }

    pub fn remember_load_stamp(&self, cluster_id: &str, table: &TableName, millis: i64) -> Result<()> {
        self.change("REPLACE INTO load_stamps VALUES (?1, ?2)", [format!("{cluster_id}/{table}"), json(&millis)])
            .map(drop)
    }
}
