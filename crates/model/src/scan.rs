//! The first seam: what to read, and what can be read.

use async_trait::async_trait;
use bytes::Bytes;
use futures::stream::BoxStream;
use serde::{Deserialize, Serialize};

use crate::{CellBatch, Hints, KeyRange, KeyRanges, Reads, Result, TableSchema, same_bytes};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Qualifiers {
    One(Bytes),
    /// The empty prefix is the whole family.
    Prefix(Bytes),
}

/// Some cells of each row.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Column {
    pub family: String,
    pub qualifiers: Qualifiers,
}

impl Column {
    pub fn one(family: impl Into<String>, qualifier: impl Into<Bytes>) -> Self {
        Self { family: family.into(), qualifiers: Qualifiers::One(qualifier.into()) }
    }

    pub fn family(family: impl Into<String>) -> Self {
        Self { family: family.into(), qualifiers: Qualifiers::Prefix(Bytes::new()) }
    }

    #[inline]
    pub fn matches(&self, family: &[u8], qualifier: &[u8]) -> bool {
        (same_bytes(self.family.as_bytes(), family) || self.family == crate::ANY_FAMILY)
            && match &self.qualifiers {
                Qualifiers::One(name) => same_bytes(name, qualifier),
                Qualifiers::Prefix(prefix) => qualifier.starts_with(prefix),
            }
    }
}

/// Timestamps from `start` up to but not including `end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TimeRange {
    pub start: i64,
    pub end: i64,
}

impl TimeRange {
    pub const ALL: Self = Self { start: 0, end: i64::MAX };
}

/// How a RegionServer is asked. None of it changes an answer, and other sources ignore it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct LiveTuning {
    /// `hbase.scan.cache`
    pub rows_per_call: Option<u32>,
    /// `hbase.scan.batch`
    pub cells_per_result: Option<u32>,
    /// `hbase.scan.cacheblock`
    pub cache_blocks: bool,
    /// `skep.scan.rate`. All the scans of one source share it.
    pub bytes_per_second: Option<u64>,
}

/// What to read. A source returns exactly the rows in `ranges` that have a visible cell in `columns`, less any
/// that it can rule out by the `hints`.
///
/// Each row holds all its visible cells in `decoded`, and at least one cell. It may hold other visible cells too,
/// even outside `columns` and even with their values blanked, where leaving them in is cheaper.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Scan {
    pub ranges: KeyRanges,
    /// The cells that prove that a row exists. Entries may overlap. A family that the table lacks is an error.
    pub columns: Vec<Column>,
    /// Those of `columns` that the caller reads.
    pub decoded: Vec<Column>,
    pub hints: Hints,
    /// Splits and their rows come in descending key order. The cells of a row still ascend.
    pub reverse: bool,
    pub time_range: TimeRange,
    /// Versions of each cell, newest first.
    pub max_versions: u32,
    /// HBase's raw scan: markers come too and hide nothing, and a family's VERSIONS and TTL do not apply.
    pub raw: bool,
    /// The caller reads only where each decoded cell is, so its value may be blanked.
    pub ignores_values: bool,
    /// A row may go on in the next batch, and `max_row_bytes` bounds only each of its parts. Not with `reverse`.
    pub cuts_rows: bool,
    /// The caller wants no more rows than this from a split. The source may return more.
    pub limit: Option<u64>,
    /// A larger row is an error that names its key.
    pub max_row_bytes: u64,
    pub tuning: LiveTuning,
}

impl Scan {
    /// The newest version of `columns`, in every row.
    pub fn new(columns: Vec<Column>) -> Self {
        Self {
            ranges: KeyRanges::all(),
            decoded: columns.clone(),
            columns,
            hints: Hints::default(),
            reverse: false,
            time_range: TimeRange::ALL,
            max_versions: 1,
            raw: false,
            ignores_values: false,
            cuts_rows: false,
            limit: None,
            max_row_bytes: 1 << 30,
            tuning: LiveTuning::default(),
        }
    }

    /// The same scan of other keys. Its own ranges may be many, and are not copied.
    pub fn over(&self, ranges: KeyRanges) -> Self {
        let (columns, decoded) = (self.columns.clone(), self.decoded.clone());
        Self { ranges, columns, decoded, hints: self.hints.clone(), tuning: self.tuning.clone(), ..*self }
    }

    /// The newest version of every cell of a table.
    pub fn whole(schema: &TableSchema) -> Self {
        Self::new(schema.families.iter().map(|family| Column::family(&family.name)).collect())
    }
}

/// A share of a scan. It is key ranges and never a region, so it survives splits and one region can use every core.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Split {
    pub ranges: KeyRanges,
    /// An estimate of the stored bytes to read.
    pub bytes: u64,
}

/// A live table, a snapshot or an embedded table.
#[async_trait]
pub trait Source: Send + Sync {
    fn schema(&self) -> &TableSchema;

    /// The bounds of its regions, ascending.
    async fn region_ranges(&self) -> Result<Vec<KeyRange>>;

    /// Those of the scan's hints that this source acts on.
    fn usable_hints(&self, scan: &Scan) -> Hints;

    /// What all the scans of this source have read so far.
    fn reads(&self) -> Reads;

    /// Cuts the scan's ranges into shares of about `target_bytes`, in the scan's order.
    async fn splits(&self, scan: &Scan, target_bytes: u64) -> Result<Vec<Split>>;

    /// The rows of `split`, which stands in for the scan's own ranges, in its order. Nothing is read before the
    /// first poll, and dropping the stream releases all that it holds. The work of decoding runs in the poll.
    fn scan(&self, scan: &Scan, split: Split) -> BoxStream<'static, Result<CellBatch>>;
}
