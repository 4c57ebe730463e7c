//! HBase's stock filters.

use bytes::Bytes;
use prost::Message;

use super::Object;

pub const LESS: i32 = 0;
pub const EQUAL: i32 = 2;
pub const GREATER_OR_EQUAL: i32 = 4;

fn filter(class: &str, state: impl Message) -> Object {
    Object { class: format!("org.apache.hadoop.hbase.filter.{class}"), state: Some(state.encode_to_vec().into()) }
}

/// Blanks every value.
pub fn key_only() -> Object {
    filter("KeyOnlyFilter", KeyOnly { length_as_value: false })
}

/// Keeps the first cell of each row.
pub fn first_key_only() -> Object {
    filter("FirstKeyOnlyFilter", ())
}

/// Keeps cells whose qualifier starts with one of `prefixes`, whatever their family.
pub fn qualifier_prefixes(mut prefixes: Vec<Bytes>) -> Object {
    // The server tests only the nearest prefix, so "ab" would hide "ac" from "a".
    prefixes.sort();
    prefixes.dedup_by(|longer, kept| longer.starts_with(kept));
    filter("MultipleColumnPrefixFilter", Prefixes { prefixes })
}

/// Seeks from each range to the next. The list must not be empty.
pub fn row_ranges(ranges: Vec<RowRange>) -> Object {
    filter("MultiRowRangeFilter", RowRanges { ranges })
}

/// Keeps rows whose key holds a match of a regular expression. It reads every row.
pub fn keys_matching(pattern: String) -> Object {
    filter("RowFilter", Wrapper { inner: Comparison { operator: EQUAL, comparator: matching(pattern) } })
}

/// Ends the scan at the first row that `inner` drops.
pub fn while_passing(inner: Object) -> Object {
    filter("WhileMatchFilter", Wrapper { inner })
}

/// Seeks to keys that start like one of the patterns, in which `None` is any byte. Shorter keys may match too.
pub fn fuzzy_keys(patterns: &[Vec<Option<u8>>]) -> Object {
    let pair = |pattern: &Vec<Option<u8>>| FuzzyKey {
        bytes: pattern.iter().map(|byte| byte.unwrap_or(0)).collect(),
        is_free: pattern.iter().map(|byte| u8::from(byte.is_none())).collect(),
    };
    filter("FuzzyRowFilter", FuzzyKeys { keys: patterns.iter().map(pair).collect(), is_mask_v2: true })
}

/// Keeps rows that have the cell, if its newest value satisfies the comparator.
pub fn cell_value(family: String, qualifier: Bytes, comparator: Object) -> Object {
    cell_test(family, qualifier, EQUAL, comparator, true)
}

/// Judges a row by the newest value of one cell.
pub fn cell_test(family: String, qualifier: Bytes, operator: i32, comparator: Object, drops_missing: bool) -> Object {
    let test = CellValue { family, qualifier, operator, comparator, drops_missing, newest_only: true };
    filter("SingleColumnValueFilter", test)
}

pub fn equal_to(value: Bytes) -> Object {
    filter("BinaryComparator", Wrapper { inner: Operand { value } })
}

/// Each byte is one character, and `.` matches line ends too.
pub fn matching(pattern: String) -> Object {
    const DOTALL: i32 = 32;
    filter("RegexStringComparator", Regex { pattern, flags: DOTALL, charset: "ISO-8859-1".into() })
}

/// Keeps what every filter keeps. They are asked in order.
pub fn all_of(mut filters: Vec<Object>) -> Option<Object> {
    const MUST_PASS_ALL: i32 = 1;
    if filters.len() > 1 {
        Some(filter("FilterList", List { operator: MUST_PASS_ALL, filters }))
    } else {
        filters.pop()
    }
}

/// An empty stop has no bound.
#[derive(Clone, Message)]
pub struct RowRange {
    #[prost(bytes = "bytes", required, tag = 1)]
    pub start: Bytes,
    #[prost(bool, required, tag = 2)]
    pub include_start: bool,
    #[prost(bytes = "bytes", required, tag = 3)]
    pub stop: Bytes,
    #[prost(bool, required, tag = 4)]
    pub include_stop: bool,
}

#[derive(Message)]
struct RowRanges {
    #[prost(message, repeated, tag = 1)]
    ranges: Vec<RowRange>,
}

#[derive(Message)]
struct KeyOnly {
    #[prost(bool, required, tag = 1)]
    length_as_value: bool,
}

#[derive(Message)]
struct Prefixes {
    #[prost(bytes = "bytes", repeated, tag = 1)]
    prefixes: Vec<Bytes>,
}

#[derive(Message)]
struct List {
    #[prost(int32, required, tag = 1)]
    operator: i32,
    #[prost(message, repeated, tag = 2)]
    filters: Vec<Object>,
}

#[derive(Message)]
struct Wrapper<M: Message + Default + std::fmt::Debug> {
    #[prost(message, required, tag = 1)]
    inner: M,
}

#[derive(Message)]
struct Comparison {
    #[prost(int32, required, tag = 1)]
    operator: i32,
    #[prost(message, required, tag = 2)]
    comparator: Object,
}

#[derive(Message)]
struct Operand {
    #[prost(bytes = "bytes", required, tag = 1)]
    value: Bytes,
}

#[derive(Message)]
struct Regex {
    #[prost(string, required, tag = 1)]
    pattern: String,
    #[prost(int32, required, tag = 2)]
    flags: i32,
    #[prost(string, required, tag = 3)]
    charset: String,
}

#[derive(Message)]
struct FuzzyKeys {
    #[prost(message, repeated, tag = 1)]
    keys: Vec<FuzzyKey>,
    #[prost(bool, required, tag = 2)]
    is_mask_v2: bool,
}

#[derive(Message)]
struct FuzzyKey {
    #[prost(bytes = "vec", required, tag = 1)]
    bytes: Vec<u8>,
    #[prost(bytes = "vec", required, tag = 2)]
    is_free: Vec<u8>,
}

#[derive(Message)]
struct CellValue {
    #[prost(string, required, tag = 1)]
    family: String,
    #[prost(bytes = "bytes", required, tag = 2)]
    qualifier: Bytes,
    #[prost(int32, required, tag = 3)]
    operator: i32,
    #[prost(message, required, tag = 4)]
    comparator: Object,
    #[prost(bool, required, tag = 5)]
    drops_missing: bool,
    #[prost(bool, required, tag = 6)]
    newest_only: bool,
}
