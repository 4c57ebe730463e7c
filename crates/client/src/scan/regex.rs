//! Java regular expressions for hints. The server reads each byte as one character, and `.` matches any.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use bytes::Bytes;
use skep_model::{KeyRange, KeyRanges, KeyTail, Stride, ValueForm, ValueTest};

/// The server tries each range on each row. More are merged.
const MAX_RANGES: usize = 64;
/// Each byte of a bound nests one more group. Longer ones are widened.
const MAX_BOUND_BYTES: usize = 64;

/// Matches a key that passes the tail.
pub fn key_tail(tail: &KeyTail) -> String {
    format!(r"(?=\A{}{})", lead(tail), ranges(&tail.ranges))
}

/// Matches a key that passes the tail, and has none of the prefixes there.
pub fn key_tail_without(tail: &KeyTail, prefixes: &BTreeSet<Vec<u8>>) -> String {
    let listed = Vec::from_iter(prefixes.iter().map(|prefix| literal(prefix))).join("|");
    format!(r"(?=\A{}(?!{listed}){})", lead(tail), ranges(&tail.ranges))
}

/// Matches a key that has a lead, of a length that is or is not `within` the given ones.
pub fn lead_length(tail: &KeyTail, within: bool, lengths: Option<&RangeInclusive<usize>>) -> String {
    let sign = if within { '=' } else { '!' };
    let length = lengths.map(|lengths| format!(r"(?<{sign}\A.{{{},{}}})", lengths.start(), lengths.end()));
    format!(r"\A{}{}", lead(tail), length.unwrap_or_default())
}

pub fn value(test: &ValueTest) -> String {
    let unusual = match test.usual {
        ValueForm::Any => String::new(),
        ValueForm::Width(width) => format!(r"|(?!.{{{width}}}\z)"),
        ValueForm::Digits(most) => format!(r"|(?!-?[0-9]{{1,{most}}}\z)"),
    };
    format!(r"\A(?:{}{unusual})", ranges(&test.values))
}

fn lead(tail: &KeyTail) -> String {
    let stride = |stride: &Stride| match stride {
        Stride::Bytes(count) => format!(".{{{count}}}"),
        Stride::Through(byte) if byte.len() == 1 => format!("[^{0}]*+{0}", literal(byte)),
        Stride::Through(separator) => format!("(?>.*?{})", literal(separator)),
        Stride::AllBut(count) => format!(r"(?>.*(?=.{{{count}}}\z))"),
    };
    tail.lead.iter().map(stride).collect()
}

/// Matches where the rest of the bytes lie in one of the ranges.
fn ranges(ranges: &KeyRanges) -> String {
    if ranges.is_empty() {
        return "(?!)".into();
    }
    let hull = |chunk: &[KeyRange]| {
        let (start, end) = (&chunk[0].start, chunk[chunk.len() - 1].end.clone());
        let cut = |end: Bytes| match end.len() {
            ..=MAX_BOUND_BYTES => Some(end),
            _ => KeyRange::prefix(&end[..MAX_BOUND_BYTES]).end,
        };
        range(&KeyRange { start: start.slice(..start.len().min(MAX_BOUND_BYTES)), end: end.and_then(cut) })
    };
    format!("(?:{})", ranges.chunks(ranges.len().div_ceil(MAX_RANGES)).map(hull).collect::<Vec<_>>().join("|"))
}

fn range(range: &KeyRange) -> String {
    if let Some(only) = range.as_point() {
        return literal(only) + r"\z";
    }
    let shared = shared_length(range);
    let below = range.end.as_ref().map(|end| format!("(?!{})", at_least(&end[shared..]))).unwrap_or_default();
    literal(&range.start[..shared]) + &below + &at_least(&range.start[shared..])
}

/// How many bytes both bounds start with, as all keys between them do.
pub fn shared_length(range: &KeyRange) -> usize {
    range.start.iter().zip(range.end.iter().flatten()).take_while(|(a, b)| a == b).count()
}

fn at_least(bound: &[u8]) -> String {
    bound.iter().rev().fold(String::new(), |rest, &byte| match byte.checked_add(1) {
        Some(above) => format!(r"(?:[\x{above:02x}-\xff]|\x{byte:02x}{rest})"),
        None => format!(r"\xff{rest}"),
    })
}

fn literal(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!(r"\x{byte:02x}")).collect()
}
