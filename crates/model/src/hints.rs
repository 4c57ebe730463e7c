//! What a caller knows of the rows that it wants, beyond their key ranges.

use std::fmt;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::{Escaped, KeyRanges, KeyTail, TimeRange};

/// The caller has no use for a row that fails any of these. A source may return such rows all the same.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Hints {
    pub key_tails: Vec<KeyTail>,
    pub values: Vec<ValueTest>,
    /// The row has a visible cell in the scan's columns with such a timestamp. Its other cells are wanted too.
    pub changed: Option<TimeRange>,
}

impl Hints {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// Passes a row that has the cell, if its newest value is among `values` or does not have the `usual` form.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ValueTest {
    pub family: String,
    pub qualifier: Bytes,
    pub values: KeyRanges,
    /// Values of another form pass, so that the caller still sees and reports the bad ones.
    pub usual: ValueForm,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ValueForm {
    Any,
    /// Exactly so many bytes.
    Width(usize),
    /// Perhaps a minus sign, and from one to so many digits.
    Digits(usize),
}

impl ValueTest {
    pub fn passes(&self, value: &[u8]) -> bool {
        let is_usual = match self.usual {
            ValueForm::Any => true,
            ValueForm::Width(width) => value.len() == width,
            ValueForm::Digits(most) => {
                let digits = value.strip_prefix(b"-").unwrap_or(value);
                (1..=most).contains(&digits.len()) && digits.iter().all(u8::is_ascii_digit)
            }
        };
        !is_usual || self.values.contains(value)
    }
}

impl fmt::Display for Hints {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tails = self.key_tails.iter().map(|tail| format!("skip-scan {tail}"));
        let values = self.values.iter().map(ValueTest::to_string);
        let changed = self.changed.map(|TimeRange { start, end }| match end {
            i64::MAX => format!("changed since {start}"),
            _ => format!("changed in [{}, {end})", start.max(0)),
        });
        f.write_str(&tails.chain(values).chain(changed).collect::<Vec<_>>().join("; "))
    }
}

impl fmt::Display for ValueTest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{} in {}", self.family, Escaped(&self.qualifier), Abridged(&self.values))
    }
}

/// Shows the first and the last of many ranges.
pub(crate) struct Abridged<'a>(pub &'a KeyRanges);

impl fmt::Display for Abridged<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0[..] {
            [] => f.write_str("nothing"),
            [first, _, _, .., last] => write!(f, "{} ranges from {first} to {last}", self.0.len()),
            few => f.write_str(&few.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")),
        }
    }
}
