//! The record that says what a table is. Its tags are part of the store's format.

use std::collections::HashSet;

use bytes::Bytes;
use prost::Message;
use skep_model::{KeyRange, Region, Result, TableSchema, proto};
use uuid::Uuid;

#[derive(Clone, PartialEq, Message)]
pub(crate) struct Table {
    /// Its directory under `tables`. No other table, past or future, has the same.
    #[prost(string, tag = 1)]
    pub dir: String,
    #[prost(message, required, tag = 2)]
    pub schema: proto::TableSchema,
    #[prost(bool, tag = 3)]
    pub disabled: bool,
    /// The time of creation, which HBase puts in the names of regions.
    #[prost(uint64, tag = 4)]
    pub region_id: u64,
    /// The highest of any file so far.
    #[prost(uint64, tag = 5)]
    pub sequence: u64,
    /// Of the last statement whose cells are in files.
    #[prost(int64, tag = 6)]
    pub stamp: i64,
    /// The file that readers of these files pin. Empty while there have been none.
    #[prost(string, tag = 7)]
    pub view: String,
    /// In key order. The first starts at the empty key.
    #[prost(message, repeated, tag = 8)]
    pub regions: Vec<RegionFiles>,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct RegionFiles {
    #[prost(bytes = "bytes", tag = 1)]
    pub start: Bytes,
    /// Oldest first within each family.
    #[prost(message, repeated, tag = 2)]
    pub files: Vec<DataFile>,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct DataFile {
    #[prost(string, tag = 1)]
    pub family: String,
    /// `HEX_SeqId_N_`. HBase gives N to every cell of a file so named, so it settles ties as we do.
    #[prost(string, tag = 2)]
    pub name: String,
    #[prost(uint64, tag = 3)]
    pub sequence: u64,
    #[prost(uint64, tag = 4)]
    pub size: u64,
}

impl Table {
    pub fn new(schema: &TableSchema, regions: Vec<RegionFiles>, now: i64) -> Self {
        Self { dir: unique_name(), schema: schema.into(), region_id: now as u64, regions, ..Self::default() }
    }

    pub fn schema(&self) -> Result<TableSchema> {
        (&self.schema).try_into()
    }

    pub fn range(&self, region: usize) -> KeyRange {
        let end = self.regions.get(region + 1).map(|next| next.start.clone());
        KeyRange { start: self.regions[region].start.clone(), end }
    }

    pub fn region_of(&self, row: &[u8]) -> usize {
        self.regions.partition_point(|region| *region.start <= *row) - 1
    }

    pub fn describe_regions(&self) -> Result<Vec<Region>> {
        let table = (&self.schema.name).try_into()?;
        let describe = |range: KeyRange| Region {
            name: skep_snapshot::region_name(&table, &range.start, self.region_id),
            range,
            server: None,
        };
        Ok((0..self.regions.len()).map(|region| describe(self.range(region))).collect())
    }

    pub fn file_names(&self) -> HashSet<&str> {
        self.regions.iter().flat_map(|region| &region.files).map(|file| file.name.as_str()).collect()
    }

    pub fn next_sequence(&mut self) -> u64 {
        self.sequence += 1;
        self.sequence
    }
}

impl DataFile {
    /// With a new name, and no size yet.
    pub fn new(family: &str, sequence: u64) -> Self {
        Self { family: family.into(), name: format!("{}_SeqId_{sequence}_", unique_name()), sequence, size: 0 }
    }

    /// The sequence id in a name that [`Self::new`] gave.
    pub fn sequence_in(name: &str) -> Option<u64> {
        name.split_once("_SeqId_")?.1.strip_suffix('_')?.parse().ok()
    }
}

pub(crate) fn unique_name() -> String {
    Uuid::new_v4().simple().to_string()
}
