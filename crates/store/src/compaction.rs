//! Choosing the files of one region and family to merge.

use std::ops::Range;

use skep_model::{Config, FamilySchema, KeyRange, Result, TableSchema};

/// With more files than this, a write compacts before it commits.
const CROWDED: usize = 8;

/// HBase's size-ratio rule, under HBase's names `hbase.hstore.compaction.{min,max,ratio,min.size,max.size}`.
#[derive(Clone, Copy, Debug)]
pub struct CompactionPolicy {
    pub min_files: usize,
    pub max_files: usize,
    /// A file is left alone while it is more than so many times the size of the newer ones together.
    pub ratio: f64,
    /// A smaller file is merged whatever its ratio.
    pub min_file_bytes: u64,
    /// A larger file is only rewritten by a major compaction.
    pub max_file_bytes: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Effort {
    #[default]
    IfCrowded,
    Minor,
    Major,
}

/// The regions and families that a compaction was asked for.
#[derive(Default)]
pub(crate) struct Scope {
    pub within: KeyRange,
    pub family: Option<String>,
}

impl Scope {
    pub fn holds(&self, region: &KeyRange, family: &FamilySchema) -> bool {
        self.within.intersect(region).is_some() && self.family.as_ref().is_none_or(|name| *name == family.name)
    }
}

impl Default for CompactionPolicy {
    fn default() -> Self {
        Self { min_files: 3, max_files: 10, ratio: 1.2, min_file_bytes: 0, max_file_bytes: u64::MAX }
    }
}

impl CompactionPolicy {
    pub(crate) fn with(self, config: &Config) -> Result<Self> {
        let older_name = config.parse("hbase.hstore.compactionThreshold")?;
        Ok(Self {
            min_files: config.parse("hbase.hstore.compaction.min")?.or(older_name).unwrap_or(self.min_files),
            max_files: config.parse("hbase.hstore.compaction.max")?.unwrap_or(self.max_files),
            ratio: config.parse("hbase.hstore.compaction.ratio")?.unwrap_or(self.ratio),
            min_file_bytes: config.parse("hbase.hstore.compaction.min.size")?.unwrap_or(self.min_file_bytes),
            max_file_bytes: config.parse("hbase.hstore.compaction.max.size")?.unwrap_or(self.max_file_bytes),
        })
    }

    /// As in HBase, a table's descriptor overrides the settings, and a family's overrides that.
    pub(crate) fn of_family(self, table: &TableSchema, family: &FamilySchema) -> Result<Self> {
        let layers = [&table.configuration, &table.attributes, &family.configuration, &family.attributes];
        self.with(&layers.into_iter().flatten().collect())
    }

    /// Chooses among files of these sizes, oldest first. Only neighbours merge, so that ties keep their winner.
    pub(crate) fn select(&self, sizes: &[u64], effort: Effort) -> Option<Range<usize>> {
        let min = self.min_files.max(2);
        match effort {
            Effort::Major => return (!sizes.is_empty()).then_some(0..sizes.len()),
            Effort::IfCrowded if sizes.len() <= CROWDED => return None,
            _ => {}
        }
        let first = sizes.iter().rposition(|&size| size > self.max_file_bytes).map_or(0, |large| large + 1);
        let runs = (first..(sizes.len() + 1).saturating_sub(min))
            .map(|start| start..sizes.len().min(start.saturating_add(self.max_files.max(min))));
        let bytes = |run: Range<usize>| sizes[run].iter().sum::<u64>();
        let balanced = |run: &Range<usize>| {
            let oldest = sizes[run.start];
            oldest < self.min_file_bytes || oldest as f64 <= self.ratio * bytes(run.start + 1..run.end) as f64
        };
        let cheapest = || runs.clone().map(|run| run.start..run.start + min).min_by_key(|run| bytes(run.clone()));
        runs.clone().find(balanced).or_else(|| cheapest().filter(|_| sizes.len() > CROWDED))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_old_file_is_left_alone() {
        let policy = CompactionPolicy::default();
        assert_eq!(policy.select(&[1000, 1, 1, 1], Effort::IfCrowded), None);
        assert_eq!(policy.select(&[1000, 1, 1, 1], Effort::Minor), Some(1..4));
        assert_eq!(policy.select(&[1000, 1, 1], Effort::Minor), None);
        let lenient = CompactionPolicy { min_file_bytes: 1001, ..policy };
        assert_eq!(lenient.select(&[1000, 1, 1], Effort::Minor), Some(0..3));
        assert_eq!(policy.select(&[1000], Effort::Major), Some(0..1));
        assert_eq!(
            CompactionPolicy { max_file_bytes: 5, ..policy }.select(&[4, 6, 4, 4, 4], Effort::Minor),
            Some(2..5)
        );
    }

    #[test]
    fn equal_flushes_leave_few_files_and_are_rewritten_few_times() {
        const FLUSHES: u64 = 10_000;
        let (mut sizes, mut rewritten) = (Vec::new(), 0);
        for _ in 0..FLUSHES {
            sizes.push(1);
            while let Some(run) = CompactionPolicy::default().select(&sizes, Effort::IfCrowded) {
                let merged = sizes[run.clone()].iter().sum();
                sizes.splice(run, [merged]);
                rewritten += merged;
            }
            assert!(sizes.len() <= CROWDED);
        }
        assert!(rewritten < 12 * FLUSHES, "{rewritten}");
    }
}
