//! Skip-scans with stock filters.
//!
//! `FuzzyRowFilter` seeks, but knows only fixed positions. Where a separator ends the lead, it gets a pattern for
//! each length of lead that has been seen, and one that keeps every seek within the current lead. So the server
//! lands on the first row of each lead, and a guard stops it there if that length is new. The scan then *sifts*: a
//! regular expression reads every row, and lets through those that pass and those that teach the new length. The same
//! guard and sieve teach the [`Prefixes`] of a wide range.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use skep_model::{CellBatch, KeyTail, Stride};

use super::prefixes::Prefixes;
use super::regex;
use crate::proto::Object;
use crate::proto::filter;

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
    /// Reads every row, until one shows a new length of lead or a new prefix.
    Learning,
}

pub struct Skipper {
    /// Matches the keys that pass all the tails.
    passing: String,
    seeker: Option<Seeker>,
}

struct Seeker {
    tail: KeyTail,
    prefixes: Prefixes,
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
        let seeker = tails.iter().find_map(|tail| Seeker::new(tail, may_guard));
        let passing = tails.iter().map(regex::key_tail).collect();
        (!tails.is_empty()).then(|| Self { passing, seeker: seeker.filter(|_| may_seek) })
    }

    pub fn filters(&self) -> KeyFilters {
        let passing = &self.passing;
        let (filters, gait) = match &self.seeker {
            None => (vec![filter::keys_matching(format!(r"\A{passing}"))], Gait::Steady),
            Some(seeker @ Seeker { lengths: Some(lengths), is_learning: false, .. }) => match seeker.guard() {
                Some(guard) => (vec![guard, seeker.fuzzy(lengths.clone())], Gait::Guarded),
                None => (vec![seeker.fuzzy(lengths.clone())], Gait::Seeking),
            },
            Some(seeker) => {
                let wanted = [Some(passing.clone()), seeker.lead_of_length(false), seeker.unlisted()];
                let wanted = Vec::from_iter(wanted.into_iter().flatten()).join("|");
                (vec![filter::keys_matching(format!(r"\A(?:{wanted})"))], Gait::Learning)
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
        let has_learnt = seeker.learn(batch);
        if has_learnt.is_none() {
            self.seeker = None;
        }
        has_learnt.unwrap_or(true)
    }
}

impl Seeker {
    fn new(tail: &KeyTail, may_guard: bool) -> Option<Self> {
        let (mut separator, mut fixed) = (None, 0);
        for stride in &tail.lead {
            match stride {
                Stride::Bytes(count) => fixed += count,
                Stride::Through(bytes) => (separator, fixed) = (bytes.last().copied(), 0),
                Stride::AllBut(_) => return None,
            }
        }
        if separator.is_some_and(|separator| !may_guard || separator == 0xFF) {
            return None;
        }
        let (prefixes, lengths) =
            (Prefixes::of(&tail.ranges, may_guard)?, separator.is_none().then_some(fixed..=fixed));
        Some(Self { tail: tail.clone(), prefixes, separator, fixed, is_learning: lengths.is_none(), lengths })
    }

    /// Whether the rows showed anything new. `None` if they show that seeks do not pay.
    fn learn(&mut self, batch: &CellBatch) -> Option<bool> {
        let mut seen: BTreeSet<_> = self.lengths.iter().flat_map(|known| [*known.start(), *known.end()]).collect();
        let mut is_new = false;
        for key in batch.rows().map(|row| row.key()) {
            let Some(length) = self.tail.lead_length(key) else { continue };
            seen.insert(length);
            if self.tail.passes(key) && !self.prefixes.covers(&key[length..]) {
                (self.prefixes, is_new) = (self.prefixes.with(&key[length..], &self.tail.ranges)?, true);
            }
        }
        let lengths = seen.first().zip(seen.last()).map(|(&least, &most)| least..=most);
        is_new |= lengths != self.lengths;
        (self.lengths, self.is_learning) = (lengths, !is_new);
        self.lengths.iter().all(|lengths| lengths.end() - lengths.start() <= MAX_SPREAD).then_some(is_new)
    }

    /// Ends the scan at a row from which a seek might pass over wanted ones. `None` if there can be no such row.
    fn guard(&self) -> Option<Object> {
        let tests = self.unlisted().map(|unlisted| format!(r"\A(?!{unlisted})")).into_iter();
        let pattern = tests.chain(self.lead_of_length(true)).reduce(|first, second| first + &second)?;
        Some(filter::while_passing(filter::keys_matching(pattern)))
    }

    fn lead_of_length(&self, is_known: bool) -> Option<String> {
        self.separator.map(|_| regex::lead_length(&self.tail, is_known, self.lengths.as_ref()))
    }

    fn unlisted(&self) -> Option<String> {
        self.prefixes.is_partial.then(|| regex::key_tail_without(&self.tail, &self.prefixes.set))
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
            patterns.extend(self.prefixes.set.iter().map(pattern));
        }
        filter::fuzzy_keys(&patterns)
    }
}
