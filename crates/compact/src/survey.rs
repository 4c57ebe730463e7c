//! What the cluster's regions hold and are doing. All tables are looked at, since any compaction takes a server's slot.

use std::collections::{BTreeMap, BTreeSet};

use futures::{StreamExt, TryStreamExt, stream};
use skep_client::{Cluster, RegionLoad};
use skep_fs::found;
use skep_model::{Backend, Error, Region, Result, TableName};

use crate::Tables;
use crate::hold::is_compaction_enabled;
use crate::ledger::Ledger;

const TABLES_AT_ONCE: usize = 4;
const REGIONS_AT_ONCE: usize = 8;

/// File names by family.
pub(crate) type Stores = BTreeMap<String, BTreeSet<String>>;

#[derive(Clone, Debug)]
pub(crate) struct RegionState {
    pub table: TableName,
    pub region: Region,
    /// Whether its table is one of the scheduler's.
    pub is_chosen: bool,
    /// HBase ignores requests for a table that has compactions off.
    pub is_held: bool,
    pub is_compacting: bool,
    /// Empty unless the region is chosen or in the ledger.
    pub stores: Stores,
    pub last_major_millis: Option<i64>,
}

impl RegionState {
    pub fn most_files(&self) -> usize {
        self.stores.values().map(BTreeSet::len).max().unwrap_or(0)
    }
}

/// The regions that have files, by table and key.
pub(crate) async fn survey(cluster: &Cluster, tables: &Tables, ledger: &Ledger) -> Result<Vec<RegionState>> {
    let names = cluster.tables().await?;
    let surveys: Vec<_> =
        names.iter().map(|table| survey_table(cluster, table, tables.contains(table), ledger)).collect();
    stream::iter(surveys).buffered(TABLES_AT_ONCE).try_concat().await
}

async fn survey_table(
    cluster: &Cluster,
    table: &TableName,
    is_chosen: bool,
    ledger: &Ledger,
) -> Result<Vec<RegionState>> {
    let is_enabled = || async { Ok::<_, Error>(found(cluster.is_enabled(table).await)? == Some(true)) };
    let regions = async {
        let is_held = is_chosen && !is_compaction_enabled(&cluster.describe(table).await?);
        let inspect = async |load: RegionLoad| {
            let (region, mut stores) = (load.region, Stores::new());
            if is_chosen || ledger.knows(&region) {
                stores = cluster.stores(table, &region.range.start).await?;
            }
            // Asked after the files, so that a compaction is seen either as unfinished there or as running here.
            let is_compacting = cluster.is_compacting(table, &region.range.start).await?;
            let last_major_millis = load.last_major_compaction_millis;
            Ok(RegionState {
                table: table.clone(),
                region,
                is_chosen,
                is_held,
                is_compacting,
                stores,
                last_major_millis,
            })
        };
        let loads = cluster.region_loads(table).await?.into_iter().filter(|load| load.store_files > 0);
        let inspections: Vec<_> = loads.map(inspect).collect();
        stream::iter(inspections).buffered(REGIONS_AT_ONCE).try_collect().await
    };
    if !is_enabled().await? {
        return Ok(Vec::new());
    }
    match regions.await {
        // It was disabled or dropped meanwhile.
        Err(_) if !is_enabled().await? => Ok(Vec::new()),
        outcome => outcome,
    }
}
