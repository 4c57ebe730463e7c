//! What a writer of HFiles needs to know, in a form that can be sent to another machine.

use std::collections::BTreeMap;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use skep_fs::Url;
use skep_hfile::WriteOptions;
use skep_model::{Config, Region, Result, Staged, TableSchema};

const REGION_SIZE_SETTING: &str = "hbase.hregion.max.filesize";
const PLACEMENT_SETTING: &str = "skep.load.placement";
const DEFAULT_REGION_BYTES: u64 = 10 << 30;
/// The cluster's settings that shape a file. None is a secret.
const FILE_SETTINGS: [&str; 2] = ["hbase.io.compress.", "hfile.index."];

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileSpec {
    pub schema: TableSchema,
    /// Where each region after the first starts.
    pub splits: Vec<Bytes>,
    /// Whether each file on HDFS is to have a replica on its RegionServer's host: `skep.load.placement`.
    pub placement: bool,
    /// By region.
    hosts: Vec<Option<String>>,
    /// The files go to `dir/FAMILY/NAME`, as HBase's own loader expects, under names that no other attempt uses.
    pub dir: Url,
    /// For the directories that the writer makes.
    pub dir_mode: u32,
    /// For rows that have none of their own.
    pub timestamp: i64,
    /// A file ends, between rows, before it passes about this size.
    pub max_file_bytes: u64,
    /// Whether the check of a file also decodes every cell, which adds a third to the work.
    pub decode_to_check: bool,
    /// Whether each sorted cell carries a [`CellChange`](skep_model::CellChange), which is written in its place.
    pub holds_changes: bool,
    settings: BTreeMap<String, String>,
}

impl FileSpec {
    /// `config` holds the cluster's settings.
    pub fn new(schema: &TableSchema, regions: &[Region], dir: Url, timestamp: i64, config: &Config) -> Result<Self> {
        let shapes_files = |name: &&str| FILE_SETTINGS.iter().any(|start| name.starts_with(start));
        let names = config.iter().map(|(name, _)| name).filter(shapes_files);
        let settings = names.filter_map(|name| Some((name.into(), config.get(name)?))).collect();
        let config = table_config(schema, config);
        let region_bytes = config.parse::<i64>("MAX_FILESIZE")?.filter(|&bytes| bytes > 0).map(i64::unsigned_abs);
        let max_file_bytes = region_bytes.or(config.parse(REGION_SIZE_SETTING)?).unwrap_or(DEFAULT_REGION_BYTES);
        Ok(Self {
            schema: schema.clone(),
            splits: splits_of(regions),
            placement: config.get(PLACEMENT_SETTING).is_none_or(|flag| !flag.eq_ignore_ascii_case("false")),
            hosts: hosts_of(regions),
            dir,
            dir_mode: 0o755,
            timestamp,
            max_file_bytes,
            decode_to_check: false,
            holds_changes: false,
            settings,
        })
    }

    /// For [`FileSystems::create_on`](skep_fs::FileSystems::create_on).
    pub(crate) fn host(&self, region: usize) -> Option<&str> {
        self.hosts.get(region)?.as_deref().filter(|_| self.placement)
    }

    /// `None` if the file spans regions.
    pub(super) fn region_holding(&self, file: &Staged) -> Option<usize> {
        Some(region_of(&self.splits, &file.first_row)).filter(|&first| first == region_of(&self.splits, &file.last_row))
    }

    pub(super) fn write_options(&self, family: &str) -> Result<WriteOptions> {
        WriteOptions::new(self.schema.family(family)?, &table_config(&self.schema, &self.settings.iter().collect()))
    }
}

/// A table's settings override the cluster's.
pub(super) fn table_config(schema: &TableSchema, config: &Config) -> Config {
    let mut config = config.clone();
    config.extend(schema.configuration.iter().chain(&schema.attributes));
    config
}

pub(super) fn splits_of(regions: &[Region]) -> Vec<Bytes> {
    regions.iter().skip(1).map(|region| region.range.start.clone()).collect()
}

fn hosts_of(regions: &[Region]) -> Vec<Option<String>> {
    regions.iter().map(|region| region.host().map(String::from)).collect()
}

/// The index of the region that holds `row`.
pub(super) fn region_of(splits: &[Bytes], row: &[u8]) -> usize {
    splits.partition_point(|split| **split <= *row)
}
