//! Skip-scans with stock filters.
//!
//! `FuzzyRowFilter` seeks, but knows only fixed positions. Where a separator ends the lead, it gets a pattern for
//! each length of lead that has been seen, and one that keeps every seek within the current lead. So the server
//! lands on the first row of each lead, and a guard stops it there if that length is new. The scan then *sifts*: a
//! regular expression reads every row, and lets through those that pass and those that teach the new length.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use skep_model::{CellBatch, KeyRange, KeyTail, Stride};

use super::regex;
use crate::proto::Object;
use crate::proto::filter;

/// The server tries every pattern at every seek.
const MAX_PREFIXES: usize = 64;
const MAX_PREFIX_BYTES: usize = 64;
/// A pattern for a longer lead reaches into the tails of shorter ones. Beyond this, it matches or stops at most rows.
const MAX_SPREAD: usize = 8;

/// How one scanner tests keys.
#[derive(Default)]
pub struct KeyFilters {
    pub filters: Vec<Object>,
    pub gait: Gait,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Gait {
    /// Reads every row.
    #[default]
    Steady,
    Seeking,
    /// Seeks, and may be stopped before the end of its range.
    Guarded,
    /// Reads every row, until one shows a new length of lead.
    Learning,
}

pub struct Skipper {
    /// Matches the keys that pass all the tails.
    passing: String,
    seeker: Option<Seeker>,
}

struct Seeker {
    tail: KeyTail,
    /// Each tail that passes starts with one of these.
    prefixes: BTreeSet<Vec<u8>>,
    /// The last byte of the lead's last separator.
    separator: Option<u8>,
    /// The bytes of the lead after that.
    fixed: usize,
    lengths: Option<RangeInclusive<usize>>,
    is_learning: bool,
}

impl Skipper {
    /// A guard makes the server build each row whole, so rows that may be wide do without.
    pub fn new(tails: &[KeyTail], may_guard: bool, may_seek: bool) -> Option<Self> {
        let seeker = tails.iter().filter_map(Seeker::new).find(|seeker| may_guard || seeker.separator.is_none());
        let passing = tails.iter().map(regex::key_tail).collect();
        (!tails.is_empty()).then(|| Self { passing, seeker: seeker.filter(|_| may_seek) })
    }

    pub fn filters(&self) -> KeyFilters {
        let passing = &self.passing;
        let (filters, gait) = match &self.seeker {
            None => (vec![filter::keys_matching(format!(r"\A{passing}"))], Gait::Steady),
            Some(seeker @ Seeker { separator: None, .. }) => {
                (vec![seeker.fuzzy(seeker.fixed..=seeker.fixed)], Gait::Seeking)
            }
            Some(seeker @ Seeker { lengths: Some(lengths), is_learning: false, .. }) => {
                let is_known = filter::keys_matching(regex::lead_length(&seeker.tail, true, Some(lengths)));
                (vec![filter::while_passing(is_known), seeker.fuzzy(lengths.clone())], Gait::Guarded)
            }
            Some(seeker) => {
                let is_new = regex::lead_length(&seeker.tail, false, seeker.lengths.as_ref());
                (vec![filter::keys_matching(format!(r"\A(?:{passing}|{is_new})"))], Gait::Learning)
            }
        };
        KeyFilters { filters, gait }
    }

    pub fn note_stopped(&mut self) {
        self.seeker.iter_mut().for_each(|seeker| seeker.is_learning = true);
    }

    /// Whether the rows of a [`Gait::Learning`] scanner call for other filters.
    pub fn learn(&mut self, batch: &CellBatch) -> bool {
        let Some(seeker) = &mut self.seeker else { return false };
        let known = seeker.lengths.iter().flat_map(|lengths| [*lengths.start(), *lengths.end()]);
        let seen: BTreeSet<_> =
            batch.rows().filter_map(|row| seeker.tail.lead_length(row.key())).chain(known).collect();
        let lengths = seen.first().zip(seen.last()).map(|(&least, &most)| least..=most);
        if lengths == seeker.lengths {
            return false;
        }
        (seeker.lengths, seeker.is_learning) = (lengths, false);
        self.seeker.take_if(|seeker| seeker.lengths.iter().any(|lengths| lengths.end() - lengths.start() > MAX_SPREAD));
        true
    }
}

impl Seeker {
    fn new(tail: &KeyTail) -> Option<Self> {
        let (mut separator, mut fixed) = (None, 0);
        for stride in &tail.lead {
            match stride {
                Stride::Bytes(count) => fixed += count,
                Stride::Through(bytes) => (separator, fixed) = (bytes.last().copied(), 0),
                Stride::AllBut(_) => return None,
            }
        }
        let prefixes = prefixes(&tail.ranges).filter(|_| separator != Some(0xFF))?;
        Some(Self { tail: tail.clone(), prefixes, separator, fixed, lengths: None, is_learning: true })
    }

    fn fuzzy(&self, lengths: RangeInclusive<usize>) -> Object {
        let mut patterns = Vec::new();
        for length in lengths {
            let mut lead = vec![None; length];
            if let Some(separator) = self.separator {
                let at = length - self.fixed - 1;
                patterns.push([&lead[..at], &[Some(separator + 1)]].concat());
                lead[at] = Some(separator);
            }
            let pattern = |prefix: &Vec<u8>| lead.iter().copied().chain(prefix.iter().copied().map(Some)).collect();
            patterns.extend(self.prefixes.iter().map(pattern));
        }
        filter::fuzzy_keys(&patterns)
    }
}

/// A few prefixes that cover the ranges. `None` if only the empty one does.
fn prefixes(ranges: &[KeyRange]) -> Option<BTreeSet<Vec<u8>>> {
    let cut = |prefixes: &BTreeSet<Vec<u8>>, length: usize| -> BTreeSet<Vec<u8>> {
        prefixes.iter().map(|prefix| prefix[..prefix.len().min(length)].into()).collect()
    };
    let mut prefixes = cut(&ranges.iter().flat_map(prefixes_of).collect(), MAX_PREFIX_BYTES);
    for length in (0..prefixes.iter().map(Vec::len).max()?).rev() {
        // Dropping the last digit of 24 hours leaves 3 patterns, which match hardly more rows.
        let shorter = cut(&prefixes, length);
        let is_worth_it = prefixes.len() > 8 && shorter.len() * 4 <= prefixes.len() && length > 0;
        if prefixes.len() <= MAX_PREFIXES && !is_worth_it {
            break;
        }
        prefixes = shorter;
    }
    (!prefixes.contains(&[][..])).then_some(prefixes)
}

/// The bytes that the bounds share, with each that can come next.
fn prefixes_of(range: &KeyRange) -> Vec<Vec<u8>> {
    let (shared, rest) = range.start.split_at(regex::shared_length(range));
    let Some(&first) = rest.first() else { return vec![shared.into()] };
    let last = range.end.as_ref().map_or(0xFF, |end| end[shared.len()] - u8::from(end.len() == shared.len() + 1));
    (first..=last).map(|next| [shared, &[next]].concat()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_become_few_prefixes() {
        let shown = |ranges: Vec<KeyRange>| Some(Vec::from_iter(prefixes(&ranges)?).join(&b' '));
        let hours = (0..24).map(|hour| KeyRange::point(format!("0105{hour:02}").as_bytes()));
        assert_eq!(shown(hours.collect()).unwrap(), b"01050 01051 01052");
        assert_eq!(
            shown(vec![KeyRange::from_hbase("a15", "a3"), KeyRange::from_hbase("b1", "b20")]).unwrap(),
            b"a1 a2 b1 b2"
        );
        assert_eq!(shown(vec![KeyRange::from_hbase("a", "")]), None);
    }
}
