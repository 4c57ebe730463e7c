//! The [`Source`] over store files.

use std::sync::Arc;

use async_trait::async_trait;
use futures::stream::BoxStream;
use skep_hfile::BlockCache;
use skep_model::{CellBatch, FamilySchema, Hints, KeyRange, Reads, Result, Scan, Source, Split, TableSchema};

use crate::scan::RowScan;
use crate::table::Table;
use crate::visibility::Rules;
use crate::{CompactingScan, Compaction, MobFiles, RegionFiles, reverse, splits};

#[derive(Clone)]
pub struct ReadOptions {
    /// The time against which cells expire.
    pub now_millis: i64,
    /// Whether to read cells with visibility labels or ACLs as if they had none, and not refuse them.
    pub ignore_labels: bool,
    /// Without it, a reference to a MOB value is an error.
    pub mob_files: Option<Arc<dyn MobFiles>>,
    /// For lookups of single rows. Scans pass it by.
    pub cache: Option<Arc<BlockCache>>,
}

impl ReadOptions {
    pub fn at(now_millis: i64) -> Self {
        Self { now_millis, ignore_labels: false, mob_files: None, cache: None }
    }
}

/// A fixed set of files and cells in memory. Its scans keep it alive, with all that its openers hold.
#[derive(Clone)]
pub struct FileSource(Arc<Table>);

impl FileSource {
    /// The regions ascend. Keys between them have no rows. Nothing is opened yet.
    pub fn new(schema: TableSchema, regions: Vec<RegionFiles>, options: ReadOptions) -> Result<Self> {
        Table::new(schema, regions, options).map(Arc::new).map(Self)
    }

    /// The cells that a compaction of all the files and memory of one store keeps. `region` counts from 0.
    pub async fn compact(&self, region: usize, family: &str, compaction: Compaction) -> Result<CompactingScan> {
        self.compact_within(region, &KeyRange::ALL, family, compaction).await
    }

    /// The part of [`Self::compact`] that lies in `range`.
    pub async fn compact_within(
        &self,
        region: usize,
        range: &KeyRange,
        family: &str,
        compaction: Compaction,
    ) -> Result<CompactingScan> {
        CompactingScan::open(&self.0, region, range, family, compaction).await
    }
}

#[async_trait]
impl Source for FileSource {
    fn schema(&self) -> &TableSchema {
        &self.0.schema
    }

    /// Values are as quickly tested by the caller, once their blocks are decoded.
    fn usable_hints(&self, scan: &Scan) -> Hints {
        Hints { values: Vec::new(), ..scan.hints.clone() }
    }

    fn reads(&self) -> Reads {
        self.0.meter.total()
    }

    async fn region_ranges(&self) -> Result<Vec<KeyRange>> {
        Ok(self.0.regions.iter().map(|region| region.range.clone()).collect())
    }

    async fn splits(&self, scan: &Scan, target_bytes: u64) -> Result<Vec<Split>> {
        splits::plan(&self.0, scan, target_bytes).await
    }

    fn scan(&self, scan: &Scan, split: Split) -> BoxStream<'static, Result<CellBatch>> {
        let (table, read) = (self.0.clone(), if scan.reverse { reverse::read } else { RowScan::read });
        scan.over(split.ranges).read_changed(move |scan| read(table.clone(), scan))
    }
}

/// Fails if the family has settings under which its files could not be read.
pub fn check_family(family: &FamilySchema) -> Result<()> {
    Rules::for_compaction(family, 0, Compaction::Minor).map(drop)
}
