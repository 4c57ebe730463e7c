//! `ClientService`: scans, gets, mutations and bulk loads.

use bytes::Bytes;
use prost::Message;
use skep_model::proto::TableName;

use super::Service::Client;
use super::{Lane, Method, Object, Part, RegionSpecifier};

pub const SCAN: Method<ScanRequest, ScanResponse> = Method::new(Client, "Scan").in_lane(Lane::Read);
pub const GET_MANY: Method<MultiRequest<Get>, MultiResponse> = Method::new(Client, "Multi").in_lane(Lane::Read);
pub const MUTATE_MANY: Method<MultiRequest<Mutate>, MultiResponse> = Method::new(Client, "Multi").in_lane(Lane::Write);
pub const MUTATE_GUARDED: Method<GuardedRequest, MultiResponse> = Method::new(Client, "Multi").in_lane(Lane::Write);
pub const PREPARE_LOAD: Method<PrepareLoadRequest, LoadToken> = Method::new(Client, "PrepareBulkLoad");
pub const LOAD: Method<LoadRequest, LoadResponse> = Method::new(Client, "BulkLoadHFile").in_lane(Lane::Load);
pub const CLEAN_UP_LOAD: Method<LoadToken, ()> = Method::new(Client, "CleanupBulkLoad");

/// With no qualifier, the whole family.
#[derive(Clone, PartialEq, Message)]
pub struct Column {
    #[prost(bytes = "bytes", required, tag = 1)]
    pub family: Bytes,
    #[prost(bytes = "bytes", repeated, tag = 2)]
    pub qualifiers: Vec<Bytes>,
}

#[derive(Clone, Copy, Message)]
pub struct TimeRange {
    #[prost(int64, required, tag = 1)]
    pub from: i64,
    #[prost(int64, required, tag = 2)]
    pub to: i64,
}

pub const READ_ADAPTIVELY: i32 = 0;
pub const READ_BY_POSITION: i32 = 2;

/// It has no field for the read point: passing one back to a reopened scanner can lose a row.
#[derive(Clone, Message)]
pub struct Scan {
    #[prost(message, repeated, tag = 1)]
    pub columns: Vec<Column>,
    /// Names and values, which have the form of an [`Object`].
    #[prost(message, repeated, tag = 2)]
    pub attributes: Vec<Object>,
    #[prost(bytes = "bytes", required, tag = 3)]
    pub start_row: Bytes,
    #[prost(bytes = "bytes", required, tag = 4)]
    pub stop_row: Bytes,
    #[prost(message, optional, tag = 5)]
    pub filter: Option<Object>,
    #[prost(message, optional, tag = 6)]
    pub time_range: Option<TimeRange>,
    #[prost(uint32, optional, tag = 7)]
    pub max_versions: Option<u32>,
    #[prost(bool, required, tag = 8)]
    pub cache_blocks: bool,
    #[prost(uint32, optional, tag = 9)]
    pub cells_per_result: Option<u32>,
    #[prost(uint64, optional, tag = 10)]
    pub max_reply_bytes: Option<u64>,
    #[prost(bool, required, tag = 15)]
    pub reversed: bool,
    #[prost(bool, required, tag = 21)]
    pub include_start_row: bool,
    #[prost(bool, required, tag = 22)]
    pub include_stop_row: bool,
    #[prost(int32, required, tag = 23)]
    pub read_type: i32,
}

#[derive(Clone, Message)]
pub struct ScanRequest {
    #[prost(message, optional, tag = 1)]
    pub region: Option<RegionSpecifier>,
    #[prost(message, optional, tag = 2)]
    pub scan: Option<Scan>,
    #[prost(uint64, optional, tag = 3)]
    pub scanner_id: Option<u64>,
    #[prost(uint32, required, tag = 4)]
    pub max_results: u32,
    #[prost(bool, required, tag = 5)]
    pub close: bool,
    #[prost(uint64, optional, tag = 6)]
    pub sequence: Option<u64>,
    #[prost(bool, required, tag = 7)]
    pub handles_partials: bool,
    #[prost(bool, required, tag = 8)]
    pub handles_heartbeats: bool,
    #[prost(bool, required, tag = 9)]
    pub track_metrics: bool,
    #[prost(uint32, optional, tag = 11)]
    pub rows_left: Option<u32>,
}

#[derive(Clone, Message)]
pub struct ScanResponse {
    #[prost(uint32, repeated, tag = 1)]
    pub cells_per_result: Vec<u32>,
    #[prost(uint64, optional, tag = 2)]
    pub scanner_id: Option<u64>,
    #[prost(bool, optional, tag = 3)]
    pub more_results: Option<bool>,
    #[prost(uint32, optional, tag = 4)]
    pub lease_millis: Option<u32>,
    #[prost(message, repeated, tag = 5)]
    pub results: Vec<RowResult>,
    #[prost(bool, repeated, tag = 7)]
    pub partial_flags: Vec<bool>,
    #[prost(bool, optional, tag = 8)]
    pub more_in_region: Option<bool>,
    #[prost(bool, optional, tag = 9)]
    pub heartbeat: Option<bool>,
    #[prost(message, optional, tag = 10)]
    pub metrics: Option<Metrics>,
}

#[derive(Clone, Message)]
pub struct Metrics {
    #[prost(message, repeated, tag = 1)]
    pub metrics: Vec<Metric>,
}

#[derive(Clone, Message)]
pub struct Metric {
    #[prost(string, optional, tag = 1)]
    pub name: Option<String>,
    #[prost(uint64, optional, tag = 2)]
    pub value: Option<u64>,
}

/// A row or a part of one. Its cells are either here or next in the cell block.
#[derive(Clone, Message)]
pub struct RowResult {
    #[prost(message, repeated, tag = 1)]
    pub cells: Vec<InlineCell>,
    #[prost(uint32, optional, tag = 2)]
    pub cells_in_block: Option<u32>,
    #[prost(bool, optional, tag = 5)]
    pub partial: Option<bool>,
}

#[derive(Clone, Message)]
pub struct InlineCell {
    #[prost(bytes = "bytes", tag = 1)]
    pub row: Bytes,
    #[prost(bytes = "bytes", tag = 2)]
    pub family: Bytes,
    #[prost(bytes = "bytes", tag = 3)]
    pub qualifier: Bytes,
    #[prost(int64, tag = 4)]
    pub timestamp: i64,
    #[prost(uint32, tag = 5)]
    pub kind: u32,
    #[prost(bytes = "bytes", tag = 6)]
    pub value: Bytes,
}

#[derive(Clone, Message)]
pub struct MultiRequest<A: Part> {
    #[prost(message, repeated, tag = 1)]
    pub regions: Vec<RegionActions<A>>,
}

#[derive(Clone, Message)]
pub struct RegionActions<A: Part> {
    #[prost(message, required, tag = 1)]
    pub region: RegionSpecifier,
    #[prost(message, repeated, tag = 3)]
    pub actions: Vec<A>,
}

/// A [`MultiRequest`] with conditions.
#[derive(Clone, Message)]
pub struct GuardedRequest {
    #[prost(message, repeated, tag = 1)]
    pub regions: Vec<GuardedActions>,
    /// Before HBase 2.4, for a call with one row.
    #[prost(message, optional, tag = 3)]
    pub condition: Option<Condition>,
}

/// The writes of one row.
#[derive(Clone, Message)]
pub struct GuardedActions {
    #[prost(message, required, tag = 1)]
    pub region: RegionSpecifier,
    #[prost(bool, required, tag = 2)]
    pub atomic: bool,
    #[prost(message, repeated, tag = 3)]
    pub actions: Vec<Mutate>,
    #[prost(message, optional, tag = 4)]
    pub condition: Option<Condition>,
}

impl GuardedActions {
    pub fn on(region: RegionSpecifier, actions: Vec<Mutate>) -> Self {
        Self { region, atomic: true, actions, condition: None }
    }
}

/// Either a comparison of one cell, or a filter.
#[derive(Clone, Message)]
pub struct Condition {
    #[prost(bytes = "bytes", required, tag = 1)]
    pub row: Bytes,
    #[prost(string, optional, tag = 2)]
    pub family: Option<String>,
    #[prost(bytes = "bytes", optional, tag = 3)]
    pub qualifier: Option<Bytes>,
    #[prost(int32, optional, tag = 4)]
    pub operator: Option<i32>,
    #[prost(message, optional, tag = 5)]
    pub comparator: Option<Object>,
    #[prost(message, optional, tag = 7)]
    pub filter: Option<Object>,
}

/// An action that reads.
#[derive(Clone, Message)]
pub struct Get {
    #[prost(uint32, required, tag = 1)]
    pub index: u32,
    #[prost(message, required, tag = 3)]
    pub lookup: Lookup,
}

#[derive(Clone, Message)]
pub struct Lookup {
    #[prost(bytes = "bytes", required, tag = 1)]
    pub row: Bytes,
    #[prost(message, repeated, tag = 2)]
    pub columns: Vec<Column>,
    #[prost(message, optional, tag = 4)]
    pub filter: Option<Object>,
    #[prost(message, optional, tag = 5)]
    pub time_range: Option<TimeRange>,
    #[prost(uint32, optional, tag = 6)]
    pub max_versions: Option<u32>,
    #[prost(bool, required, tag = 7)]
    pub cache_blocks: bool,
}

/// An action that writes.
#[derive(Clone, Message)]
pub struct Mutate {
    #[prost(uint32, required, tag = 1)]
    pub index: u32,
    #[prost(message, required, tag = 2)]
    pub mutation: Mutation,
}

pub const PUT: i32 = 2;
pub const DELETE: i32 = 3;

pub const SKIP_WAL: i32 = 1;
pub const TABLES_DURABILITY: i32 = 0;
pub const SYNC_WAL: i32 = 3;
pub const FSYNC_WAL: i32 = 4;

#[derive(Clone, Message)]
pub struct Mutation {
    #[prost(bytes = "bytes", required, tag = 1)]
    pub row: Bytes,
    #[prost(int32, required, tag = 2)]
    pub kind: i32,
    #[prost(int32, required, tag = 6)]
    pub durability: i32,
    #[prost(uint32, required, tag = 8)]
    pub cells_in_block: u32,
}

#[derive(Clone, Message)]
pub struct MultiResponse {
    #[prost(message, repeated, tag = 1)]
    pub regions: Vec<RegionOutcome>,
    /// Whether the request's condition held.
    #[prost(bool, optional, tag = 2)]
    pub processed: Option<bool>,
}

#[derive(Clone, Message)]
pub struct RegionOutcome {
    #[prost(message, repeated, tag = 1)]
    pub actions: Vec<ActionOutcome>,
    #[prost(message, optional, tag = 2)]
    pub exception: Option<Object>,
    /// Whether the actions' own condition held.
    #[prost(bool, optional, tag = 3)]
    pub processed: Option<bool>,
}

#[derive(Clone, Message)]
pub struct ActionOutcome {
    #[prost(uint32, optional, tag = 1)]
    pub index: Option<u32>,
    #[prost(message, optional, tag = 2)]
    pub result: Option<RowResult>,
    #[prost(message, optional, tag = 3)]
    pub exception: Option<Object>,
}

#[derive(Clone, Message)]
pub struct PrepareLoadRequest {
    #[prost(message, required, tag = 1)]
    pub table: TableName,
    #[prost(message, required, tag = 2)]
    pub region: RegionSpecifier,
}

#[derive(Clone, Message)]
pub struct LoadToken {
    /// The path of a directory that the server made for this load.
    #[prost(string, required, tag = 1)]
    pub directory: String,
    /// Only when cleaning up.
    #[prost(message, optional, tag = 2)]
    pub region: Option<RegionSpecifier>,
}

#[derive(Clone, Message)]
pub struct LoadRequest {
    #[prost(message, required, tag = 1)]
    pub region: RegionSpecifier,
    #[prost(message, repeated, tag = 2)]
    pub files: Vec<FamilyPath>,
    #[prost(bool, required, tag = 3)]
    pub assign_sequence_id: bool,
    #[prost(message, optional, tag = 4)]
    pub hdfs_token: Option<skep_security::Token>,
    #[prost(string, optional, tag = 5)]
    pub token: Option<String>,
}

#[derive(Clone, Message)]
pub struct FamilyPath {
    #[prost(string, required, tag = 1)]
    pub family: String,
    #[prost(string, required, tag = 2)]
    pub path: String,
}

#[derive(Clone, Message)]
pub struct LoadResponse {
    #[prost(bool, required, tag = 1)]
    pub loaded: bool,
}
