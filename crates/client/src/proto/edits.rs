//! The calls that only the shell makes.

use bytes::Bytes;
use prost::Message;
use skep_model::proto::TableName;

use super::Service::{Admin, Client, Master};
use super::data::RowResult;
use super::master::Procedure;
use super::{Lane, Method, Object, RegionSpecifier};

pub const EDIT: Method<EditRequest, EditResponse> = Method::new(Client, "Mutate").in_lane(Lane::Write);
pub const MIDDLE_KEY: Method<MiddleKeyRequest, MiddleKey> = Method::new(Admin, "GetRegionInfo");
pub const TRUNCATE: Method<TruncateRequest, Procedure> = Method::new(Master, "truncateTable");

pub const APPEND: i32 = 0;
pub const INCREMENT: i32 = 1;

#[derive(Clone, Message)]
pub struct EditRequest {
    #[prost(message, required, tag = 1)]
    pub region: RegionSpecifier,
    #[prost(message, required, tag = 2)]
    pub edit: Edit,
    #[prost(uint64, required, tag = 4)]
    pub nonce_group: u64,
}

/// A mutation of one column, with its cell inside the message.
#[derive(Clone, Message)]
pub struct Edit {
    #[prost(bytes = "bytes", required, tag = 1)]
    pub row: Bytes,
    #[prost(int32, required, tag = 2)]
    pub kind: i32,
    #[prost(message, required, tag = 3)]
    pub family: FamilyValue,
    #[prost(message, repeated, tag = 5)]
    pub attributes: Vec<Object>,
    #[prost(uint64, required, tag = 9)]
    pub nonce: u64,
}

#[derive(Clone, Message)]
pub struct FamilyValue {
    #[prost(string, required, tag = 1)]
    pub name: String,
    #[prost(message, required, tag = 2)]
    pub cell: ColumnValue,
}

#[derive(Clone, Message)]
pub struct ColumnValue {
    #[prost(bytes = "bytes", required, tag = 1)]
    pub qualifier: Bytes,
    #[prost(bytes = "bytes", required, tag = 2)]
    pub value: Bytes,
    #[prost(int64, required, tag = 3)]
    pub timestamp: i64,
}

#[derive(Clone, Message)]
pub struct EditResponse {
    #[prost(message, optional, tag = 1)]
    pub result: Option<RowResult>,
}

#[derive(Clone, Message)]
pub struct MiddleKeyRequest {
    #[prost(message, required, tag = 1)]
    pub region: RegionSpecifier,
    #[prost(bool, required, tag = 3)]
    pub with_middle_key: bool,
}

#[derive(Clone, Message)]
pub struct MiddleKey {
    /// From HBase 2.
    #[prost(bytes = "bytes", optional, tag = 6)]
    pub key: Option<Bytes>,
}

#[derive(Clone, Message)]
pub struct TruncateRequest {
    #[prost(message, required, tag = 1)]
    pub table: TableName,
    #[prost(bool, required, tag = 2)]
    pub keep_splits: bool,
    #[prost(uint64, required, tag = 3)]
    pub nonce_group: u64,
    #[prost(uint64, required, tag = 4)]
    pub nonce: u64,
}
