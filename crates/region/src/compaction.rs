//! The cells that survive a compaction (`CompactionScanQueryMatcher`), with no row ever held whole.

use skep_hfile::StoredCell;
use skep_model::{Error, KeyRange, KeyRanges, Result};

use crate::merge::Merge;
use crate::store::{self, Wanted};
use crate::table::{Table, family_index};
use crate::visibility::{Rules, Tracker};

/// Both kinds drop cells that are hidden, expired or beyond the family's versions, as far as KEEP_DELETED_CELLS allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compaction {
    /// Keeps markers, since files that take no part may hold what they hide. A flush is one too.
    Minor,
    /// Drops markers. It must read all of a store's files.
    Major,
}

pub struct CompactingScan {
    merge: Merge,
    rules: Rules,
    tracker: Tracker,
    has_tags: bool,
}

impl CompactingScan {
    pub(crate) async fn open(
        table: &Table,
        region: usize,
        within: &KeyRange,
        family: &str,
        compaction: Compaction,
    ) -> Result<Self> {
        let range = &table.regions.get(region).ok_or_else(|| Error::internal("no such region to compact"))?.range;
        let rules = Rules::for_compaction(table.schema.family(family)?, table.options.now_millis, compaction)?;
        let family = family_index(&table.schema, family)?;
        let has_tags = store::members(table, region, family).await?.iter().any(|member| member.file.info().has_tags());
        let wanted = [Wanted { family, rules: &rules, qualifiers: None }];
        let merge = Merge::new(
            store::cursors(table, region, &KeyRanges::from(range.clone()).within(within), &wanted, &[]).await?,
        );
        Ok(Self { merge, rules, tracker: Tracker::default(), has_tags })
    }

    /// Whether the output needs room for tags.
    pub fn has_tags(&self) -> bool {
        self.has_tags
    }

    /// Hands on the next cells, about a block of them, and gives `false` when there were no more.
    /// Keys strictly ascend. The values of MOB references are not read.
    pub async fn next(&mut self, mut take: impl FnMut(StoredCell) -> Result<()>) -> Result<bool> {
        if !self.merge.refill().await? {
            return Ok(false);
        }
        self.merge.drain(usize::MAX, |run| {
            run.rows.clone().try_for_each(|row| {
                self.tracker.visit(&self.rules, run.block, run.part(row), |_, stored, is_kept| {
                    let sequence_id = run.standing.sequence_id.unwrap_or(stored.sequence_id);
                    if is_kept { take(StoredCell { sequence_id, ..stored }) } else { Ok(()) }
                })
            })
        })?;
        Ok(true)
    }
}
