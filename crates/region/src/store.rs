//! Chooses and ranks the files of a region that a scan must read (`StoreFileComparators`, `HStoreFile`).

use std::cmp::Reverse;
use std::sync::Arc;

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use skep_hfile::HFile;
use skep_model::{KeyRange, KeyRanges, KeyTail, Result};

use crate::cursor::{Blocks, Course, Cursor, Standing};
use crate::table::{FileId, Table};
use crate::visibility::Rules;
use crate::{Half, StoreFile};

/// What all the files of one scan may ask for ahead of need.
const READ_AHEAD_BYTES: u64 = 12 << 20;
pub(crate) const FILES_OPENING: usize = 16;

/// What a scan wants of one family.
pub(crate) struct Wanted<'a> {
    pub family: usize,
    pub rules: &'a Rules,
    /// If the scan names them all.
    pub qualifiers: Option<&'a [Bytes]>,
}

/// An open file of a store.
pub(crate) struct Member<'a> {
    entry: &'a StoreFile,
    pub file: Arc<HFile>,
}

impl<'a> Member<'a> {
    pub async fn open(table: &'a Table, id: FileId) -> Result<Self> {
        Ok(Self { entry: table.file(id), file: table.open(id).await? })
    }

    /// The parts of `ranges` in which the file can change the answer, going by its keys and timestamps.
    pub fn narrow(&self, ranges: &KeyRanges, rules: &Rules) -> Vec<KeyRange> {
        let info = self.file.info();
        let Some(first) = self.file.first_key() else { return Vec::new() };
        if info.time_range().is_some_and(|timestamps| !rules.cares_for(&timestamps)) {
            return Vec::new();
        }
        let end = info.last_key().map(|last| KeyRange::successor(last.row));
        let held = KeyRange { start: Bytes::copy_from_slice(first.row), end }.intersect(&self.entry.rows());
        held.map(|held| ranges.within(&held)).into_iter().flatten().collect()
    }

    fn sequence_id(&self) -> i64 {
        let info = self.file.info();
        let is_top = matches!(self.entry.half, Some(Half::Top(_)));
        let id =
            self.entry.loaded_sequence_id().or(info.sequence_id()).map_or(-1, |id| id.saturating_add(is_top.into()));
        id.saturating_add((self.is_bulk_loaded() && info.keeps_cell_sequence_ids()).into())
    }

    fn is_bulk_loaded(&self) -> bool {
        self.entry.loaded_sequence_id().is_some() || self.file.info().bulk_load_millis().is_some()
    }

    /// The later file wins a tie.
    fn order(&self) -> impl Ord + use<'a> {
        let loaded = self.file.info().bulk_load_millis().unwrap_or(i64::MAX);
        (self.sequence_id(), Reverse(self.file.byte_count()), loaded, &self.entry.name)
    }

    fn standing(&self, family: usize, rank: usize) -> Standing {
        let takes_file_id = self.is_bulk_loaded() && !self.file.info().keeps_cell_sequence_ids();
        Standing { family, sequence_id: takes_file_id.then(|| self.sequence_id()), rank }
    }
}

/// The files of a store, with the oldest first.
pub(crate) async fn members(table: &Table, region: usize, family: usize) -> Result<Vec<Member<'_>>> {
    let opening: Vec<_> = table.files_of(region, family).map(|id| Member::open(table, id)).collect();
    let mut members: Vec<_> = stream::iter(opening).buffered(FILES_OPENING).try_collect().await?;
    // A store that closed uncleanly still holds the inputs of a compaction, or some of them, beside its output.
    let replaced: Vec<_> = members.iter().flat_map(|member| member.file.info().replaced_files()).collect();
    members.retain(|member| !replaced.iter().any(|name| *name == member.entry.name));
    members.sort_by_cached_key(Member::order);
    Ok(members)
}

/// A cursor for each file, and each store's memory, that has cells in `ranges`. Those lie within the region.
pub(crate) async fn cursors(
    table: &Table,
    region: usize,
    ranges: &KeyRanges,
    wanted: &[Wanted<'_>],
    tails: &[KeyTail],
) -> Result<Vec<Cursor>> {
    let course = &Course { tails: tails.into(), meter: table.meter.clone() };
    let (mut cursors, mut files) = (Vec::new(), Vec::new());
    for wanted in wanted {
        let family = wanted.family;
        for (rank, member) in members(table, region, family).await?.into_iter().enumerate() {
            let ranges = member.narrow(ranges, wanted.rules);
            if !ranges.is_empty() {
                files.push((member.standing(family, rank), member.file, ranges, wanted.qualifiers));
            }
        }
        let memory = &table.regions[region].stores[family].memory;
        if !memory.is_empty() {
            let standing = Standing { family, sequence_id: Some(i64::MAX), rank: usize::MAX };
            cursors.extend(
                Cursor::start(Blocks::Memory(memory.clone().into_iter()), ranges[..].into(), standing, course.clone())
                    .await?,
            );
        }
    }

    let read_ahead = READ_AHEAD_BYTES / files.len().max(1) as u64;
    let starting: Vec<_> = (files.into_iter())
        .map(|(standing, file, ranges, qualifiers)| async move {
            let ranges: Arc<[KeyRange]> = file.filter_ranges(ranges, qualifiers).await?.into();
            let cache = table.cache_for(standing.family, &ranges);
            Cursor::start(
                Blocks::File(Box::new(file.blocks_in(ranges.clone(), read_ahead)?.with_cache(cache))),
                ranges,
                standing,
                course.clone(),
            )
            .await
        })
        .collect();
    let started: Vec<_> = stream::iter(starting).buffered(FILES_OPENING).try_collect().await?;
    cursors.extend(started.into_iter().flatten());
    Ok(cursors)
}
