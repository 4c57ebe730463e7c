//! `AdminService`: what a RegionServer does to one region, and tells about it.

use bytes::Bytes;
use prost::Message;
use skep_model::proto::TableName;

use super::Service::Admin;
use super::{Method, RegionSpecifier};

pub const FLUSH: Method<RegionRequest, ()> = Method::new(Admin, "FlushRegion");
pub const COMPACT: Method<CompactRequest, ()> = Method::new(Admin, "CompactRegion");
pub const STORE_FILES: Method<StoreFilesRequest, StoreFiles> = Method::new(Admin, "GetStoreFile");
pub const REGION_STATE: Method<StateRequest, RegionState> = Method::new(Admin, "GetRegionInfo");
/// From HBase 2.
pub const REGION_LOADS: Method<LoadsRequest, RegionLoads> = Method::new(Admin, "GetRegionLoad");
/// Only in HBase 1.
pub const SPLIT: Method<SplitRequest, ()> = Method::new(Admin, "SplitRegion");

#[derive(Clone, Message)]
pub struct RegionRequest {
    #[prost(message, required, tag = 1)]
    pub region: RegionSpecifier,
}

#[derive(Clone, Message)]
pub struct CompactRequest {
    #[prost(message, required, tag = 1)]
    pub region: RegionSpecifier,
    #[prost(bool, required, tag = 2)]
    pub major: bool,
    /// With none, all of them.
    #[prost(string, optional, tag = 3)]
    pub family: Option<String>,
}

#[derive(Clone, Message)]
pub struct StateRequest {
    #[prost(message, required, tag = 1)]
    pub region: RegionSpecifier,
    #[prost(bool, required, tag = 2)]
    pub with_compaction: bool,
}

#[derive(Clone, Message)]
pub struct RegionState {
    /// 0 for none, 1 minor, 2 major, 3 both.
    #[prost(int32, tag = 2)]
    pub compaction: i32,
}

#[derive(Clone, Message)]
pub struct SplitRequest {
    #[prost(message, required, tag = 1)]
    pub region: RegionSpecifier,
    #[prost(bytes = "bytes", required, tag = 2)]
    pub row: Bytes,
}

#[derive(Clone, Message)]
pub struct StoreFilesRequest {
    #[prost(message, required, tag = 1)]
    pub region: RegionSpecifier,
    /// With none, all of them.
    #[prost(string, repeated, tag = 2)]
    pub families: Vec<String>,
}

#[derive(Clone, Message)]
pub struct StoreFiles {
    #[prost(string, repeated, tag = 1)]
    pub paths: Vec<String>,
}

#[derive(Clone, Message)]
pub struct LoadsRequest {
    #[prost(message, required, tag = 1)]
    pub table: TableName,
}

#[derive(Clone, Message)]
pub struct RegionLoads {
    #[prost(message, repeated, tag = 1)]
    pub loads: Vec<RegionLoad>,
}

#[derive(Clone, Message)]
pub struct RegionLoad {
    #[prost(message, required, tag = 1)]
    pub region: RegionSpecifier,
    #[prost(uint32, tag = 3)]
    pub store_files: u32,
    #[prost(uint32, tag = 5)]
    pub store_file_megabytes: u32,
    #[prost(uint32, tag = 6)]
    pub memstore_megabytes: u32,
    #[prost(uint64, tag = 8)]
    pub reads: u64,
    #[prost(uint64, tag = 9)]
    pub writes: u64,
    #[prost(float, tag = 16)]
    pub locality: f32,
    #[prost(int64, tag = 17)]
    pub last_major_compaction_millis: i64,
}
