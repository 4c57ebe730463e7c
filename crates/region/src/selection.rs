//! The columns that a scan wants of one family.

use std::ops::Range;

use bytes::Bytes;
use skep_hfile::Block;
use skep_model::{Column, Qualifiers, same_bytes};

use crate::search::{bisect, gallop};

/// Ascending, and no entry covers another.
pub(crate) struct Selection(Vec<Entry>);

struct Entry {
    qualifier: Bytes,
    is_prefix: bool,
}

impl Entry {
    #[inline(always)]
    fn matches(&self, qualifier: &[u8]) -> bool {
        let head = if self.is_prefix { &qualifier[..qualifier.len().min(self.qualifier.len())] } else { qualifier };
        same_bytes(head, &self.qualifier)
    }

    /// Qualifiers are short, so a loop beats a call to `memcmp`.
    #[inline]
    fn starts_above(&self, qualifier: &[u8]) -> bool {
        self.qualifier.iter().gt(qualifier)
    }
}

impl Selection {
    pub fn new(columns: &[Column], family: &str) -> Self {
        let entry = |column: &Column| match &column.qualifiers {
            Qualifiers::One(name) => Entry { qualifier: name.clone(), is_prefix: false },
            Qualifiers::Prefix(prefix) => Entry { qualifier: prefix.clone(), is_prefix: true },
        };
        let mut entries: Vec<_> = columns.iter().filter(|column| column.family == family).map(entry).collect();
        entries.sort_by(|a, b| (&a.qualifier, !a.is_prefix).cmp(&(&b.qualifier, !b.is_prefix)));
        entries.dedup_by(|next, kept| kept.matches(&next.qualifier));
        Self(entries)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub fn is_whole_family(&self) -> bool {
        matches!(&self.0[..], [only] if only.is_prefix && only.qualifier.is_empty())
    }

    /// The qualifiers, unless there is a prefix among them.
    pub fn names(&self) -> Option<Vec<Bytes>> {
        self.0.iter().map(|entry| (!entry.is_prefix).then(|| entry.qualifier.clone())).collect()
    }

    pub fn contains(&self, qualifier: &[u8]) -> bool {
        let at_or_below = self.0.partition_point(|entry| !entry.starts_above(qualifier));
        self.0[..at_or_below].last().is_some_and(|entry| entry.matches(qualifier))
    }

    /// For ascending qualifiers. `position` starts at 0 and is kept between calls.
    #[inline]
    pub fn contains_next(&self, position: &mut usize, qualifier: &[u8]) -> bool {
        while let Some(entry) = self.0.get(*position) {
            if entry.matches(qualifier) {
                return true;
            }
            if entry.starts_above(qualifier) {
                break;
            }
            *position += 1;
        }
        false
    }

    /// The first selected one among some cells of a row.
    #[inline(always)]
    pub fn first_in(&self, block: &Block, mut cells: Range<usize>) -> Option<usize> {
        match &self.0[..] {
            [only] => cells.find(|&cell| only.matches(block.qualifier(cell))),
            // Most rows start with the first column.
            [first, ..] if first.matches(block.qualifier(cells.start)) => Some(cells.start),
            _ => cells.find(|&cell| self.contains(block.qualifier(cell))),
        }
    }

    /// Finds the selected ones among some cells of a row by bisection.
    pub fn pick(&self, block: &Block, mut cells: Range<usize>, mut take: impl FnMut(Range<usize>)) {
        let qualifier = |cell| block.qualifier(cell);
        for entry in &self.0 {
            let start = bisect(cells.clone(), |cell| entry.starts_above(qualifier(cell)));
            cells.start = gallop(start..cells.end, |cell| entry.matches(qualifier(cell)));
            take(start..cells.start);
        }
    }
}
