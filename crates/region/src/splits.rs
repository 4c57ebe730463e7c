//! Cuts a scan into shares of about equal size. Cuts are rows, so each share sees all of a row's cells and markers.

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use skep_hfile::Extent;
use skep_model::{KeyRange, KeyRanges, Result, Scan, Split};

use crate::scan::FamilyScan;
use crate::store::{FILES_OPENING, Member};
use crate::table::{FileId, Table};
use crate::visibility::Rules;

/// What one key is taken to cost in each file: a compressed block.
const LOOKUP_BYTES: u64 = 16 << 10;

pub(crate) async fn plan(table: &Table, scan: &Scan, target_bytes: u64) -> Result<Vec<Split>> {
    let families = FamilyScan::plan(table, scan)?;
    let families: Vec<_> =
        (0..).zip(&families).filter_map(|(index, scan)| Some((index, &scan.as_ref()?.rules))).collect();
    let (mut extents, mut measuring) = (Vec::new(), Vec::new());
    for index in table.regions_in(&scan.ranges) {
        let region = &table.regions[index];
        let ranges = scan.ranges.within(&region.range);
        let stores = || families.iter().map(|&(family, _)| &region.stores[family]);
        for block in stores().flat_map(|store| &store.memory) {
            let end = Some(KeyRange::successor(block.row_key(block.row_count() - 1)));
            let held = ranges.within(&KeyRange { start: Bytes::copy_from_slice(block.row_key(0)), end });
            extents
                .extend(held.first().map(|held| Extent { row: held.start.clone(), bytes: block.bytes().len() as u64 }));
        }

        // Files are opened only to cut a large region, or to weigh a part of one.
        let files = || stores().flat_map(|store| &store.files);
        let (count, bytes) = (files().count() as u64, files().fold(0, |sum, file| file.share().saturating_add(sum)));
        if count == 0 {
        } else if ranges[..] == [region.range.clone()] && bytes <= target_bytes {
            extents.push(Extent { row: region.range.start.clone(), bytes });
        } else if ranges.iter().all(|range| range.as_point().is_some()) {
            let bytes = (count * LOOKUP_BYTES).min(bytes.div_ceil(ranges.len() as u64));
            extents.extend(ranges.into_iter().map(|range| Extent { row: range.start, bytes }));
        } else {
            let grain = target_bytes / 2 / count.isqrt();
            for &(family, rules) in &families {
                measuring
                    .extend(table.files_of(index, family).map(|file| measure(table, file, &scan.ranges, rules, grain)));
            }
        }
    }
    let mut measured = stream::iter(measuring).buffer_unordered(FILES_OPENING);
    while let Some(more) = measured.try_next().await? {
        extents.extend(more);
    }
    extents.sort_by(|a, b| a.row.cmp(&b.row));
    let mut splits = cut(&scan.ranges, &extents, target_bytes);
    if scan.reverse {
        splits.reverse();
    }
    Ok(splits)
}

/// The extents of a file, each moved up to the first row that the scan can want of it.
async fn measure(table: &Table, file: FileId, ranges: &KeyRanges, rules: &Rules, grain: u64) -> Result<Vec<Extent>> {
    let member = Member::open(table, file).await?;
    let ranges = member.narrow(&ranges.within(&table.regions[file.region].range), rules);
    let mut extents = member.file.extents(ranges[..].into(), grain).await?;
    for extent in &mut extents {
        if let Some(range) = ranges.get(ranges.partition_point(|range| range.ends_by(&extent.row))) {
            extent.row = (&extent.row).max(&range.start).clone();
        }
    }
    Ok(extents)
}

/// The splits cover all of `ranges`, unless there is nothing to read.
fn cut(ranges: &KeyRanges, extents: &[Extent], target_bytes: u64) -> Vec<Split> {
    let mut left = extents.iter().fold(0, |sum, extent| extent.bytes.saturating_add(sum));
    let even_share = |left: u64| left / left.div_ceil(target_bytes.max(1)).max(1);
    let (mut splits, mut start, mut bytes) = (Vec::new(), Bytes::new(), 0u64);
    for (before, extent) in extents.iter().scan(None, |last, extent| Some((last.replace(extent), extent))) {
        let is_new_row = before.is_some_and(|before| before.row < extent.row);
        if is_new_row && bytes.saturating_add(extent.bytes / 2) > even_share(left) {
            let share =
                KeyRange { start: std::mem::replace(&mut start, extent.row.clone()), end: Some(extent.row.clone()) };
            splits.push(Split { ranges: ranges.within(&share), bytes });
            (left, bytes) = (left.saturating_sub(bytes), 0);
        }
        bytes = bytes.saturating_add(extent.bytes);
    }
    if !extents.is_empty() {
        splits.push(Split { ranges: ranges.within(&KeyRange { start, end: None }), bytes });
    }
    splits
}
