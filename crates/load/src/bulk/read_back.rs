//! Proves that a load is visible, by reading some of its cells from the table.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};
use skep_fs::FileSystems;
use skep_hfile::{Block, HFile};
use skep_model::{
    Cell, CellKind, Column, Error, Excerpt, Key, KeyRange, Result, Scan, Source, Split, Staged, Writer, now_millis,
};

pub const SAMPLED_CELLS: u64 = 1000;
/// Cells from one block cost one read, here and on the server.
const CELLS_PER_BLOCK: u64 = 8;
const CALLS_AT_ONCE: usize = 8;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReadBack {
    pub sampled: u64,
    /// Of those, the ones that a read does not return, because the table has a newer version.
    pub behind_newer_cells: u64,
    /// And the ones that a delete marker or the family's TTL hides.
    pub deleted_or_expired: u64,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Place {
    row: Bytes,
    family: String,
    qualifier: Bytes,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Version {
    timestamp: i64,
    value_checksum: u32,
}

/// Cells that are about to be loaded.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Sample(Vec<(Place, Version)>);

impl Sample {
    /// Takes about `count` cells, and the first and last of each file.
    pub async fn draw(&mut self, files: &FileSystems, staged: &[Staged], count: u64) -> Result<()> {
        let cells: u64 = staged.iter().map(|file| file.cells).sum();
        let draws: Vec<_> =
            staged.iter().map(|file| draw_from(files, file, count * file.cells / cells.max(1))).collect();
        let mut draws = stream::iter(draws).buffered(CALLS_AT_ONCE);
        while let Some(drawn) = draws.try_next().await? {
            self.0.extend(drawn);
        }
        Ok(())
    }

    pub fn add(&mut self, more: Self) {
        self.0.extend(more.0);
    }

    /// Fails if a cell is missing and nothing explains that.
    pub async fn read_back(mut self, table: &dyn Source, writer: &dyn Writer) -> Result<ReadBack> {
        // Of the versions of one cell, the newest stays.
        self.0.sort();
        let mut unseen = BTreeMap::new();
        unseen.extend(self.0);
        if unseen.is_empty() {
            return Ok(ReadBack::default());
        }
        let mut report = ReadBack { sampled: unseen.len() as u64, ..ReadBack::default() };
        let columns: HashSet<_> = unseen.keys().map(|at| Column::one(&at.family, at.qualifier.clone())).collect();
        let ranges = unseen.keys().map(|place| KeyRange::point(&place.row)).collect();
        let scan = Scan { ranges, ..Scan::new(columns.into_iter().collect()) };
        let mut batches = table.scan(&scan, Split { ranges: scan.ranges.clone(), bytes: 0 });
        while let Some(batch) = batches.try_next().await? {
            for (place, found) in batch.cells().map(describe) {
                if let Some(&loaded) = unseen.get(&place).filter(|loaded| loaded.timestamp <= found.timestamp) {
                    report.behind_newer_cells += u64::from(found != loaded);
                    unseen.remove(&place);
                }
            }
        }
        report.deleted_or_expired = unseen.len() as u64;
        let excuses: Vec<_> = unseen.iter().map(|(place, version)| explain(writer, place, version.timestamp)).collect();
        stream::iter(excuses).buffered(CALLS_AT_ONCE).try_collect::<()>().await?;
        Ok(report)
    }
}

async fn draw_from(files: &FileSystems, staged: &Staged, count: u64) -> Result<Vec<(Place, Version)>> {
    let file = HFile::open(files.open(&staged.url).await?).await?;
    let blocks = count.div_ceil(CELLS_PER_BLOCK).max(1);
    let extents = file.extents(Arc::new([KeyRange::ALL]), staged.bytes / blocks).await?;
    let extents: Vec<_> = extents.iter().step_by((extents.len() / blocks as usize).max(1)).collect();
    let per_block = (count as usize).div_ceil(extents.len().max(1)).max(1);
    let mut drawn = Vec::new();
    for extent in extents {
        if let Some(block) =
            file.blocks_in(Arc::new([KeyRange { start: extent.row.clone(), end: None }]), 0)?.next().await?
        {
            let step = (block.cell_count() / per_block).max(1);
            drawn.extend(
                (0..block.cell_count()).step_by(step).take(per_block).filter_map(|at| newest_version(&block, at)),
            );
        }
    }
    if let Some(last) = file.info().last_key()
        && let Some(block) = file.block_at(last).await?
    {
        drawn.extend(newest_version(&block, block.cell_count() - 1));
    }
    Ok(drawn)
}

/// `None` for a delete marker, which no read returns.
fn newest_version(block: &Block, index: usize) -> Option<(Place, Version)> {
    let column = |index| (block.cell(index).cell.key.row, block.cell(index).cell.key.qualifier);
    let newest = (0..=index).rev().take_while(|&earlier| column(earlier) == column(index)).last();
    let cell = block.cell(newest.unwrap_or(index)).cell;
    (cell.key.kind == CellKind::PUT).then(|| describe(cell))
}

fn describe(Cell { key, value }: Cell<'_>) -> (Place, Version) {
    let [row, qualifier] = [key.row, key.qualifier].map(Bytes::copy_from_slice);
    let place = Place { row, family: String::from_utf8_lossy(key.family).into_owned(), qualifier };
    (place, Version { timestamp: key.timestamp, value_checksum: crc32fast::hash(value) })
}

async fn explain(writer: &dyn Writer, place: &Place, timestamp: i64) -> Result<()> {
    let ttl_seconds = writer.schema().family(&place.family)?.attribute::<i32>("TTL").ok().flatten();
    if ttl_seconds.is_some_and(|ttl| (1..i32::MAX).contains(&ttl) && timestamp < now_millis() - i64::from(ttl) * 1000) {
        return Ok(());
    }
    let hides = |marker: Key<'_>| match (marker.kind, marker.qualifier == place.qualifier) {
        (CellKind::DELETE_FAMILY, _) | (CellKind::DELETE_COLUMN, true) => marker.timestamp >= timestamp,
        (CellKind::DELETE_FAMILY_VERSION, _) | (CellKind::DELETE, true) => marker.timestamp == timestamp,
        _ => false,
    };
    if writer.markers(&place.row, &place.family).await?.cells().any(|cell| hides(cell.key)) {
        return Ok(());
    }
    Err(Error::Remote(format!(
        "HBase took all files of the load into {}, but row {} lacks its cell {}:{}: see the RegionServer's log",
        writer.schema().name,
        Excerpt(&place.row),
        place.family,
        Excerpt(&place.qualifier)
    )))
}
