//! Which cells count: markers, versions and expiry (`ScanQueryMatcher`, `ScanDeleteTracker`).
//!
//! With MIN_VERSIONS, HBase lets one more expired version through when a scan names its columns. The rules here are
//! those of a scan of whole families, so that projection never changes an answer.

use std::ops::{Range, RangeInclusive};

use skep_hfile::{Block, StoredCell};
use skep_model::{CellKind, Error, FamilySchema, Result, TimeRange, same_bytes};

use crate::Compaction;

const ALL_TIME: RangeInclusive<i64> = i64::MIN..=i64::MAX;
#[expect(clippy::reversed_empty_ranges)]
const NO_TIME: RangeInclusive<i64> = i64::MAX..=i64::MIN;

#[derive(Clone, Copy, PartialEq, Eq)]
enum KeepDeleted {
    Never,
    UntilExpired,
    Always,
}

/// The rules of one family in one scan.
pub(crate) struct Rules {
    now: i64,
    /// Anything older has outlived the family's TTL.
    oldest_live: i64,
    min_versions: u32,
    max_versions: u32,
    keep_deleted: KeepDeleted,
    /// The timestamps of the puts that are wanted.
    puts: RangeInclusive<i64>,
    /// The timestamps of the markers that take effect.
    markers: RangeInclusive<i64>,
    compaction: Option<Compaction>,
    is_raw: bool,
}

impl Rules {
    pub fn for_scan(family: &FamilySchema, now: i64, time_range: TimeRange, max_versions: u32) -> Result<Self> {
        let rules = Self::of_family(family, now)?;
        let puts =
            if time_range == TimeRange::ALL { ALL_TIME } else { time_range.start..=time_range.end.saturating_sub(1) };
        let markers = if rules.keep_deleted == KeepDeleted::Never { *puts.start()..=i64::MAX } else { puts.clone() };
        Ok(Self { max_versions: rules.max_versions.min(max_versions), puts, markers, ..rules })
    }

    pub fn raw(self, max_versions: u32) -> Self {
        Self { is_raw: true, max_versions, oldest_live: i64::MIN, ..self }
    }

    pub fn for_compaction(family: &FamilySchema, now: i64, compaction: Compaction) -> Result<Self> {
        let rules = Self::of_family(family, now)?;
        let markers = match rules.keep_deleted {
            KeepDeleted::Never => ALL_TIME,
            KeepDeleted::UntilExpired => i64::MIN..=rules.oldest_live.saturating_sub(1),
            KeepDeleted::Always => NO_TIME,
        };
        Ok(Self { markers, compaction: Some(compaction), ..rules })
    }

    fn of_family(family: &FamilySchema, now: i64) -> Result<Self> {
        if family.flag("NEW_VERSION_BEHAVIOR") {
            let family = &family.name;
            return Err(Error::Unsupported(format!(
                "reading the files of family {family}, with NEW_VERSION_BEHAVIOR,"
            )));
        }
        let keep_deleted = match family.attributes.get("KEEP_DELETED_CELLS") {
            Some(mode) if mode.eq_ignore_ascii_case("TRUE") => KeepDeleted::Always,
            Some(mode) if mode.eq_ignore_ascii_case("TTL") => KeepDeleted::UntilExpired,
            _ => KeepDeleted::Never,
        };
        let ttl_seconds = family.attribute::<i32>("TTL")?.filter(|seconds| !matches!(*seconds, -1 | i32::MAX));
        Ok(Self {
            now,
            oldest_live: ttl_seconds.map_or(i64::MIN, |seconds| now.saturating_sub(1000 * i64::from(seconds))),
            min_versions: family.attribute("MIN_VERSIONS")?.unwrap_or(0),
            max_versions: family.attribute("VERSIONS")?.unwrap_or(1),
            keep_deleted,
            puts: ALL_TIME,
            markers: ALL_TIME,
            compaction: None,
            is_raw: false,
        })
    }

    /// Whether a file whose cells have or cover these timestamps can change the answer.
    pub fn cares_for(&self, timestamps: &RangeInclusive<i64>) -> bool {
        timestamps.start() <= self.puts.end() && *timestamps.end() >= self.oldest_shown()
    }

    /// Whether every cell of the block is visible, unless a cell outside it hides it.
    #[inline]
    pub fn shows_all(&self, block: &Block) -> bool {
        let timestamps = block.timestamps();
        block.is_simple()
            && self.max_versions > 0
            && *timestamps.start() >= self.oldest_shown()
            && timestamps.end() <= self.puts.end()
    }

    #[inline]
    fn oldest_shown(&self) -> i64 {
        if self.min_versions == 0 { self.oldest_live.max(*self.puts.start()) } else { *self.puts.start() }
    }

    #[inline]
    fn has_expired(&self, stored: &StoredCell) -> bool {
        let timestamp = stored.cell.key.timestamp;
        (timestamp < self.oldest_live && self.min_versions == 0)
            || (!stored.tags.0.is_empty()
                && stored.tags.ttl().is_some_and(|ttl| timestamp.saturating_add(ttl) < self.now))
    }
}

/// What the earlier cells of one row and family mean for the later ones.
#[derive(Default)]
pub(crate) struct Tracker {
    family: FamilyState,
    column: ColumnState,
    /// The column that `column` is about, kept between blocks and files.
    qualifier: Vec<u8>,
}

#[derive(Default)]
struct FamilyState {
    deleted_through: Option<i64>,
    /// Descending.
    deleted_versions: Vec<i64>,
}

#[derive(Default)]
struct ColumnState {
    deleted_through: Option<i64>,
    deleted_version: Option<i64>,
    versions: u32,
    last: Option<(i64, CellKind)>,
}

/// Cells of one row that lie together in a block.
pub(crate) struct RowPart {
    pub cells: Range<usize>,
    /// Whether cells of this row and family came before.
    pub resumes: bool,
    /// Whether more may follow.
    pub is_open: bool,
}

impl Tracker {
    /// Calls `each` with every cell, its index and whether it counts.
    #[inline]
    pub fn visit<'a>(
        &mut self,
        rules: &Rules,
        block: &'a Block,
        part: RowPart,
        mut each: impl FnMut(usize, StoredCell<'a>, bool) -> Result<()>,
    ) -> Result<()> {
        let mut qualifier = None;
        if part.resumes {
            let first = block.qualifier(part.cells.start);
            qualifier = Some(first).filter(|&first| first == self.qualifier);
        } else {
            self.family.deleted_through = None;
            self.family.deleted_versions.clear();
        }
        for index in part.cells {
            let stored = block.cell(index);
            let this = stored.cell.key.qualifier;
            if !qualifier.replace(this).is_some_and(|last| same_bytes(last, this)) {
                self.column = ColumnState::default();
            }
            each(index, stored, self.counts(rules, &stored))?;
        }
        if part.is_open {
            qualifier.unwrap_or_default().clone_into(&mut self.qualifier);
        }
        Ok(())
    }

    #[inline(always)]
    fn counts(&mut self, rules: &Rules, stored: &StoredCell) -> bool {
        let (timestamp, kind) = (stored.cell.key.timestamp, stored.cell.key.kind);
        // Of cells with one key, the merge gives the winner first.
        if rules.has_expired(stored) || self.column.last.replace((timestamp, kind)) == Some((timestamp, kind)) {
            return false;
        }
        if (CellKind::DELETE..=CellKind::DELETE_FAMILY).contains(&kind) {
            return self.add_marker(rules, timestamp, kind);
        }
        let is_deleted = Some(timestamp) <= self.family.deleted_through.max(self.column.deleted_through)
            || Some(timestamp) == self.column.deleted_version
            || self.family.deleted_versions.binary_search_by(|deleted| timestamp.cmp(deleted)).is_ok();
        if is_deleted || !rules.puts.contains(&timestamp) {
            return false;
        }
        self.column.versions = self.column.versions.saturating_add(1);
        self.column.versions <= rules.max_versions
            && (timestamp >= rules.oldest_live || self.column.versions <= rules.min_versions)
    }

    /// Whether the marker itself is kept.
    fn add_marker(&mut self, rules: &Rules, timestamp: i64, kind: CellKind) -> bool {
        if rules.is_raw {
            return rules.puts.contains(&timestamp) && self.column.versions <= rules.max_versions;
        }
        if !rules.markers.contains(&timestamp) {
            return rules.compaction.is_some();
        }
        match kind {
            CellKind::DELETE_FAMILY => self.family.deleted_through = self.family.deleted_through.max(Some(timestamp)),
            CellKind::DELETE_FAMILY_VERSION => self.family.deleted_versions.push(timestamp),
            CellKind::DELETE_COLUMN => self.column.deleted_through = self.column.deleted_through.max(Some(timestamp)),
            _ => self.column.deleted_version = Some(timestamp),
        }
        rules.compaction == Some(Compaction::Minor)
    }
}
