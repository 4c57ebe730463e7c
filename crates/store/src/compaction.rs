//! Choosing the files of one region and family to merge.

use std::ops::Range;

use skep_model::{Config, Result};

/// With more files than this, a write compacts before it commits.
const CROWDED: usize = 8;

/// HBase's size-ratio rule, under HBase's names `hbase.hstore.compaction.{min,max,ratio,max.size}`.
#[derive(Clone, Copy, Debug)]
pub struct CompactionPolicy {
    pub min_files: usize,
    pub max_files: usize,
    /// A file is left alone while it is more than so many times the size of the newer ones together.
    pub ratio: f64,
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

impl Default for CompactionPolicy {
    fn default() -> Self {
        Self { min_files: 3, max_files: 10, ratio: 1.2, max_file_bytes: u64::MAX }
    }
}

impl CompactionPolicy {
    pub(crate) fn from_config(config: &Config) -> Result<Self> {
        let default = Self::default();
        Ok(Self {
            min_files: config.parse("hbase.hstore.compaction.min")?.unwrap_or(default.min_files),
            max_files: config.parse("hbase.hstore.compaction.max")?.unwrap_or(default.max_files),
            ratio: config.parse("hbase.hstore.compaction.ratio")?.unwrap_or(default.ratio),
            max_file_bytes: config.parse("hbase.hstore.compaction.max.size")?.unwrap_or(default.max_file_bytes),
        })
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
        let balanced =
            |run: &Range<usize>| sizes[run.start] as f64 <= self.ratio * bytes(run.start + 1..run.end) as f64;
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
