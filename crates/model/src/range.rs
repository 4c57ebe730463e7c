//! Sets of row keys.

use std::fmt;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::Excerpt;

/// Row keys from `start` up to but not including `end`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct KeyRange {
    pub start: Bytes,
    /// `None` has no bound. Unlike in HBase, an empty end admits nothing.
    pub end: Option<Bytes>,
}

impl KeyRange {
    pub const ALL: Self = Self { start: Bytes::new(), end: None };

    /// From HBase's form, in which an empty end has no bound.
    pub fn from_hbase(start: impl Into<Bytes>, end: impl Into<Bytes>) -> Self {
        Self { start: start.into(), end: Some(end.into()).filter(|end| !end.is_empty()) }
    }

    /// The ranges that ascending `splits` cut all keys into.
    pub fn between_splits(splits: &[Bytes]) -> Vec<Self> {
        let starts = std::iter::once(Bytes::new()).chain(splits.iter().cloned());
        let ends = splits.iter().cloned().map(Some).chain([None]);
        starts.zip(ends).map(|(start, end)| Self { start, end }).collect()
    }

    pub fn point(key: &[u8]) -> Self {
        Self { start: Bytes::copy_from_slice(key), end: Some(Self::successor(key)) }
    }

    pub fn prefix(prefix: &[u8]) -> Self {
        let end = prefix.iter().rposition(|&byte| byte != 0xFF).map(|last| {
            let mut end = prefix[..=last].to_vec();
            end[last] += 1;
            end.into()
        });
        Self { start: Bytes::copy_from_slice(prefix), end }
    }

    /// The smallest key above `key`.
    pub fn successor(key: &[u8]) -> Bytes {
        [key, &[0]].concat().into()
    }

    /// The key, if the range holds exactly one.
    pub fn as_point(&self) -> Option<&Bytes> {
        (self.end.as_ref()?.strip_suffix(&[0]) == Some(&self.start)).then_some(&self.start)
    }

    pub fn is_empty(&self) -> bool {
        self.ends_by(&self.start)
    }

    /// Whether every key of the range is below `key`.
    #[inline]
    pub fn ends_by(&self, key: &[u8]) -> bool {
        self.end.as_deref().is_some_and(|end| end <= key)
    }

    pub fn contains(&self, key: &[u8]) -> bool {
        *self.start <= *key && !self.ends_by(key)
    }

    pub fn intersect(&self, other: &Self) -> Option<Self> {
        let end = [&self.end, &other.end].into_iter().flatten().min().cloned();
        Some(Self { start: (&self.start).max(&other.start).clone(), end }).filter(|range| !range.is_empty())
    }
}

impl fmt::Display for KeyRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.as_point(), &self.end) {
            (Some(key), _) => write!(f, "{}", Excerpt(key)),
            (None, Some(end)) => write!(f, "[{}, {})", Excerpt(&self.start), Excerpt(end)),
            (None, None) => write!(f, "[{}, end)", Excerpt(&self.start)),
        }
    }
}

/// Ascending ranges that are not empty and neither overlap nor touch. The default holds no key.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct KeyRanges(Vec<KeyRange>);

impl KeyRanges {
    pub fn all() -> Self {
        Self(vec![KeyRange::ALL])
    }

    pub fn is_all(&self) -> bool {
        self.0 == [KeyRange::ALL]
    }

    pub fn contains(&self, key: &[u8]) -> bool {
        self.ending_after(key).first().is_some_and(|range| range.contains(key))
    }

    /// The keys that are also in `bounds`, in time that follows the size of the answer.
    pub fn within(&self, bounds: &KeyRange) -> Self {
        Self(self.ending_after(&bounds.start).iter().map_while(|range| range.intersect(bounds)).collect())
    }

    pub fn intersect(&self, other: &Self) -> Self {
        Self(other.iter().flat_map(|bounds| self.within(bounds).0).collect())
    }

    pub fn complement(&self) -> Self {
        let starts = std::iter::once(Bytes::new()).chain(self.iter().filter_map(|range| range.end.clone()));
        let ends = self.iter().map(|range| Some(range.start.clone())).chain([None]);
        starts.zip(ends).map(|(start, end)| KeyRange { start, end }).collect()
    }

    fn ending_after(&self, key: &[u8]) -> &[KeyRange] {
        &self.0[self.0.partition_point(|range| range.ends_by(key))..]
    }
}

impl std::ops::Deref for KeyRanges {
    type Target = [KeyRange];

    fn deref(&self) -> &[KeyRange] {
        &self.0
    }
}

impl IntoIterator for KeyRanges {
    type Item = KeyRange;
    type IntoIter = std::vec::IntoIter<KeyRange>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl From<KeyRange> for KeyRanges {
    fn from(range: KeyRange) -> Self {
        [range].into_iter().collect()
    }
}

/// The union of ranges in any order.
impl FromIterator<KeyRange> for KeyRanges {
    fn from_iter<I: IntoIterator<Item = KeyRange>>(ranges: I) -> Self {
        let mut ranges: Vec<_> = ranges.into_iter().filter(|range| !range.is_empty()).collect();
        ranges.sort_by(|a, b| a.start.cmp(&b.start));
        ranges.dedup_by(|next, kept| {
            let joins = kept.end.as_ref().is_none_or(|end| next.start <= end);
            if joins {
                kept.end = kept.end.take().zip(next.end.take()).map(|(a, b)| a.max(b));
            }
            joins
        });
        Self(ranges)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn set_operations_agree_with_membership() {
        let keys: [&[u8]; 6] = [b"", b"a", b"a\0", b"b", b"\xFF", b"\xFF\xFF"];
        let ends = || keys.iter().map(|&key| Some(Bytes::from(key))).chain([None]);
        let ranges: Vec<_> =
            keys.iter().flat_map(|&key| ends().map(move |end| KeyRange { start: key.into(), end })).collect();
        for a in &ranges {
            for b in &ranges {
                let union: KeyRanges = [a.clone(), b.clone()].into_iter().collect();
                let both = KeyRanges::from(a.clone()).intersect(&b.clone().into());
                for key in keys {
                    assert_eq!(union.contains(key), a.contains(key) || b.contains(key));
                    assert_eq!(union.complement().contains(key), !union.contains(key));
                    assert_eq!(both.contains(key), a.contains(key) && b.contains(key));
                }
            }
        }
    }

    #[test]
    fn a_prefix_carries_past_its_highest_bytes() {
        assert_eq!(KeyRange::prefix(b"a\xFF").end.as_deref(), Some(&b"b"[..]));
        assert_eq!(KeyRange::prefix(b"\xFF\xFF").end, None);
    }
}
