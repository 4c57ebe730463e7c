//! HBase's stock filters.

use bytes::Bytes;
use prost::Message;

use super::Object;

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
