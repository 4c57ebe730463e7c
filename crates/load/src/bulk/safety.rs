//! What a serving cluster must be spared. All of it is refused before anything is loaded.

use std::collections::BTreeMap;

use futures::{StreamExt, TryStreamExt, stream};
use skep_model::{Config, Error, Escaped, Region, Result, Staged, TableSchema, Writer};

use super::spec::{region_of, splits_of, table_config};
use crate::RegionShare;

const BLOCKING_FILES_SETTING: &str = "hbase.hstore.blockingStoreFiles";
const DEFAULT_BLOCKING_FILES: usize = 16;
/// Room for the flushes that come before the next compaction ends.
const SPARE_FILES: usize = 4;
const CALLS_AT_ONCE: usize = 8;

/// Loaded files pass by the write-ahead log and by the hooks on Puts, which replicas and indexes follow.
pub fn refuse_bypass(schema: &TableSchema, families: &[String]) -> Result<()> {
    let refuse = |why: String, who: &str| {
        Err(Error::Invalid(format!(
            "{why}, and a bulk load would pass by {who}: use skep.write.mode=put, or accept that with \
             skep.load.allow.bypass=true"
        )))
    };
    for family in families {
        if schema.family(family)?.attribute::<i32>("REPLICATION_SCOPE")?.is_some_and(|scope| scope != 0) {
            return refuse(format!("family {family} of table {} is replicated", schema.name), "its replicas");
        }
    }
    if schema.attributes.keys().any(|name| name.to_ascii_lowercase().starts_with("coprocessor$")) {
        return refuse(format!("table {} has coprocessors", schema.name), "them");
    }
    Ok(())
}

/// A store with too many files stops its region's flushes, and then its writes.
pub async fn refuse_crowded_stores(writer: &dyn Writer, files: &[Staged], config: &Config) -> Result<()> {
    let (schema, regions) = (writer.schema(), writer.regions().await?);
    let (splits, config) = (splits_of(&regions), table_config(schema, config));
    let mut added = BTreeMap::<_, usize>::new();
    for file in files {
        for region in region_of(&splits, &file.first_row)..=region_of(&splits, &file.last_row) {
            *added.entry((region, file.family.as_str())).or_default() += 1;
        }
    }
    let check_store = async |region: usize, family: &str, added: usize| {
        let (mut config, store, region) = (config.clone(), schema.family(family)?, &regions[region]);
        config.extend(store.configuration.iter().chain(&store.attributes));
        let blocking = config.parse(BLOCKING_FILES_SETTING)?.unwrap_or(DEFAULT_BLOCKING_FILES);
        let present = writer.store_files(region, family).await?.len();
        if present + added + SPARE_FILES > blocking {
            return Err(Error::Limit(format!(
                "family {family} in region {} of table {} has {present} files and the load would add {added}, too \
                 near the {blocking} at which writes block: compact or split the region first",
                region.range, schema.name
            )));
        }
        Ok(())
    };
    let checks: Vec<_> =
        added.into_iter().map(|((region, family), added)| check_store(region, family, added)).collect();
    stream::iter(checks).buffered(CALLS_AT_ONCE).try_collect().await
}

/// What each region would get, for a person to judge. A file counts for the region in which it starts.
pub fn shares(regions: &[Region], files: &[Staged]) -> Vec<RegionShare> {
    let empty = |region: &Region| RegionShare {
        start_key: Escaped(&region.range.start).to_string(),
        server: region.server.clone(),
        ..RegionShare::default()
    };
    let (splits, mut shares) = (splits_of(regions), Vec::from_iter(regions.iter().map(empty)));
    let mean_bytes = files.iter().map(|file| file.bytes).sum::<u64>() as f64 / regions.len() as f64;
    for file in files {
        let share = &mut shares[region_of(&splits, &file.first_row)];
        (share.files, share.cells, share.bytes) = (share.files + 1, share.cells + file.cells, share.bytes + file.bytes);
        share.skew = share.bytes as f64 / mean_bytes;
    }
    shares
}
