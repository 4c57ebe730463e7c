//! A condition on a later part of the row key, and the seeks that it allows.

use std::fmt;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::hints::Abridged;
use crate::{Escaped, KeyRanges};

/// Passes a key if the bytes that follow its `lead` lie in `ranges`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct KeyTail {
    pub lead: Vec<Stride>,
    pub ranges: KeyRanges,
}

/// A way past some bytes of a key.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Stride {
    Bytes(usize),
    /// To the end of the first occurrence of a separator, which is not empty.
    Through(Bytes),
    /// To so many bytes before the end of the key.
    AllBut(usize),
}

impl KeyTail {
    /// The length of the key's lead, if it has a whole one.
    #[inline]
    pub fn lead_length(&self, key: &[u8]) -> Option<usize> {
        self.lead.iter().try_fold(0, |at, stride| {
            let rest = &key[at..];
            let length = match stride {
                Stride::Bytes(count) => Some(*count).filter(|&count| count <= rest.len())?,
                Stride::Through(separator) => separator.len() + find(rest, separator)?,
                Stride::AllBut(count) => rest.len().checked_sub(*count)?,
            };
            Some(at + length)
        })
    }

    pub fn passes(&self, key: &[u8]) -> bool {
        self.lead_length(key).is_some_and(|length| self.ranges.contains(&key[length..]))
    }

    /// Whether all keys that start with one key's lead have that same lead, so that its rows lie together.
    pub fn allows_seeks(&self) -> bool {
        !self.lead.iter().any(|stride| matches!(stride, Stride::AllBut(_)))
    }

    /// Whether `key` passes. Sets `until` to a higher key, below which all later keys get the same answer, or
    /// empties it if they all do.
    #[inline]
    pub fn judge(&self, key: &[u8], until: &mut Vec<u8>) -> bool {
        until.clear();
        let Some(length) = self.lead_length(key).filter(|_| self.allows_seeks()) else {
            until.extend_from_slice(key);
            until.push(0);
            return self.passes(key);
        };
        let (lead, tail) = key.split_at(length);
        let next = self.ranges.get(self.ranges.partition_point(|range| range.ends_by(tail)));
        let passes = next.is_some_and(|range| *range.start <= *tail);
        until.extend_from_slice(lead);
        match next.and_then(|range| if passes { range.end.as_ref() } else { Some(&range.start) }) {
            Some(bound) => until.extend_from_slice(bound),
            None => {
                while until.pop_if(|byte| *byte == 0xFF).is_some() {}
                until.last_mut().into_iter().for_each(|byte| *byte += 1);
            }
        }
        passes
    }
}

#[inline]
fn find(bytes: &[u8], separator: &[u8]) -> Option<usize> {
    match separator {
        [only] => bytes.iter().position(|byte| byte == only),
        _ => bytes.windows(separator.len()).position(|window| window == separator),
    }
}

/// `?` stands for one byte, and `*` for any number.
impl fmt::Display for KeyTail {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("past ")?;
        for stride in &self.lead {
            match stride {
                Stride::Bytes(count @ ..=4) => f.write_str(&"?".repeat(*count))?,
                Stride::Bytes(count) => write!(f, "?{{{count}}}")?,
                Stride::Through(separator) => write!(f, "*{}", Escaped(separator))?,
                Stride::AllBut(_) => f.write_str("*")?,
            }
        }
        write!(f, " to {}", Abridged(&self.ranges))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::KeyRange;

    #[test]
    fn a_judgement_holds_until_the_key_that_it_names() {
        let longer = |keys: &Vec<Vec<u8>>| {
            Some(keys.iter().flat_map(|key| b"\0a|\xFF".map(|byte| [&key[..], &[byte]].concat())).collect())
        };
        let mut keys: Vec<Vec<u8>> = std::iter::successors(Some(vec![vec![]]), longer).take(5).flatten().collect();
        keys.sort();
        let through = |separator: &'static str| Stride::Through(separator.into());
        for lead in [
            vec![Stride::Bytes(1)],
            vec![through("|")],
            vec![through("|a")],
            vec![Stride::Bytes(1), through("|")],
            vec![Stride::AllBut(1)],
        ] {
            let ranges = [KeyRange::point(b"a"), KeyRange::prefix(b"\xFF")].into_iter().collect();
            let (tail, mut until) = (KeyTail { lead, ranges }, Vec::new());
            for (index, key) in keys.iter().enumerate() {
                let passes = tail.judge(key, &mut until);
                assert!(until.is_empty() || until > *key);
                let mut covered = keys[index..].iter().take_while(|key| until.is_empty() || **key < until);
                assert!(covered.all(|key| tail.passes(key) == passes), "{tail} at {}", Escaped(key));
            }
        }
    }
}
