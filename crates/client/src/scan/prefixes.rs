//! The few prefixes of a key's tail to which a server is told to seek.
//!
//! A narrow range is covered by what its bounds share and one byte more. A wide or open one, such as "since
//! yesterday", would take thousands of prefixes to cover closely. So only its start is listed, and the others are
//! learnt from the rows. No seek passes the start of a range, and from there the server steps from row to row: it
//! comes to each wanted row that is not listed, where a guard must stop it.

use std::collections::BTreeSet;

use skep_model::{KeyRange, KeyRanges};

use super::regex::shared_length;

/// The server tries every pattern at every seek.
const MAX_PREFIXES: usize = 64;
const MAX_PREFIX_BYTES: usize = 64;
/// A cover is close if the bounds go on for no more than this after what they share.
const CLOSE_BYTES: usize = 3;

type Set = BTreeSet<Vec<u8>>;

pub struct Prefixes {
    pub set: Set,
    /// Whether a wanted tail may start with none of them. The start of each range does.
    pub is_partial: bool,
}

impl Prefixes {
    /// `None` if only the empty prefix would do.
    pub fn of(ranges: &[KeyRange], may_be_partial: bool) -> Option<Self> {
        let cover = few(ranges.iter().flat_map(cover_of).collect()).map(|set| Self { set, is_partial: false });
        let is_close = |range: &KeyRange| {
            range.end.as_ref().is_some_and(|end| range.start.len().max(end.len()) <= shared_length(range) + CLOSE_BYTES)
        };
        if !may_be_partial || cover.is_some() && ranges.iter().all(is_close) {
            return cover;
        }
        let starts = few(ranges.iter().map(|range| range.start.to_vec()).collect());
        starts.map(|set| Self { set, is_partial: true }).or(cover)
    }

    pub fn covers(&self, tail: &[u8]) -> bool {
        self.set.iter().any(|prefix| tail.starts_with(prefix))
    }

    /// Adds the shortest prefix of a wanted tail that holds only wanted ones, and its like among the digits.
    /// `None` as for [`Self::of`].
    pub fn with(&self, tail: &[u8], ranges: &KeyRanges) -> Option<Self> {
        let is_wanted = |prefix: &[u8]| {
            let all = KeyRange::prefix(prefix);
            ranges.within(&all).first() == Some(&all)
        };
        let tail = &tail[..tail.len().min(MAX_PREFIX_BYTES)];
        let shortest = (1..tail.len()).map(|length| &tail[..length]).find(|prefix| is_wanted(prefix)).unwrap_or(tail);
        let mut set = self.set.clone();
        set.insert(shortest.into());
        if let [stem @ .., b'0'..=b'9'] = shortest {
            set.extend((b'0'..=b'9').map(|digit| [stem, &[digit]].concat()).filter(|prefix| is_wanted(prefix)));
        }
        few(set).map(|set| Self { set, is_partial: true })
    }
}

fn few(prefixes: Set) -> Option<Set> {
    let cut = |prefixes: &Set, length: usize| -> Set {
        prefixes.iter().map(|prefix| prefix[..prefix.len().min(length)].into()).collect()
    };
    let mut prefixes = cut(&prefixes, MAX_PREFIX_BYTES);
    for length in (0..prefixes.iter().map(Vec::len).max()?).rev() {
        // Dropping the last digit of 24 hours leaves 3 patterns, which match hardly more rows.
        let shorter = cut(&prefixes, length);
        let drops_digits = prefixes.iter().filter_map(|prefix| prefix.get(length)).all(u8::is_ascii_digit);
        let is_worth_it = drops_digits && prefixes.len() > 8 && shorter.len() * 4 <= prefixes.len() && length > 0;
        if prefixes.len() <= MAX_PREFIXES && !is_worth_it {
            break;
        }
        prefixes = shorter;
    }
    (!prefixes.contains(&[][..])).then_some(prefixes)
}

/// The bytes that the bounds share, with each that can come next.
fn cover_of(range: &KeyRange) -> Vec<Vec<u8>> {
    let (shared, rest) = range.start.split_at(shared_length(range));
    let Some(&first) = rest.first() else { return vec![shared.into()] };
    let last = range.end.as_ref().map_or(0xFF, |end| end[shared.len()] - u8::from(end.len() == shared.len() + 1));
    (first..=last).map(|next| [shared, &[next]].concat()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(prefixes: &Prefixes) -> String {
        String::from_utf8(Vec::from_iter(prefixes.set.clone()).join(&b' ')).unwrap()
    }

    #[test]
    fn narrow_ranges_are_covered_by_few_prefixes() {
        let cover = |ranges: Vec<KeyRange>| Prefixes::of(&ranges, true).filter(|it| !it.is_partial).as_ref().map(shown);
        let hours = (0..24).map(|hour| KeyRange::point(format!("0105{hour:02}").as_bytes()));
        assert_eq!(cover(hours.collect()).unwrap(), "01050 01051 01052");
        let ranges = vec![KeyRange::from_hbase("a15", "a3"), KeyRange::from_hbase("b1", "b20")];
        assert_eq!(cover(ranges).unwrap(), "a1 a2 b1 b2");
        assert!(Prefixes::of(&[KeyRange::from_hbase("a", "")], false).is_none());
    }

    #[test]
    fn a_wide_range_is_learnt_from_its_start_on() {
        let ranges = KeyRanges::from(KeyRange::from_hbase("013100", "020300"));
        let mut prefixes = Prefixes::of(&ranges, true).unwrap();
        for (tail, known) in [("013107", "01310"), ("013123", "0131"), ("020111", "0131 0200 0201 0202")] {
            assert!(prefixes.is_partial && !prefixes.covers(tail.as_bytes()));
            prefixes = prefixes.with(tail.as_bytes(), &ranges).unwrap();
            assert_eq!(shown(&prefixes), known);
        }
    }
}
