//! `MasterService`: tables, namespaces, snapshots, and the procedures that change them.

use bytes::Bytes;
use prost::Message;
use skep_model::proto::{RegionInfo, SnapshotDescription, TableName, TableSchema};

use super::Service::Master;
use super::admin::RegionLoad;
use super::{Method, Part, RegionSpecifier, ServerName};

pub const PROCEDURE_RESULT: Method<Procedure, ProcedureResult> = Method::new(Master, "getProcedureResult");
pub const CLUSTER_STATUS: Method<(), StatusResponse> = Method::new(Master, "GetClusterStatus");

pub const NAMESPACES: Method<(), Namespaces> = Method::new(Master, "ListNamespaceDescriptors");
pub const CREATE_NAMESPACE: Method<Once<Namespace>, Procedure> = Method::new(Master, "CreateNamespace");
pub const MODIFY_NAMESPACE: Method<Once<Namespace>, Procedure> = Method::new(Master, "ModifyNamespace");
pub const DELETE_NAMESPACE: Method<DeleteNamespaceRequest, Procedure> = Method::new(Master, "DeleteNamespace");

pub const TABLE_NAMES: Method<(), List<TableName>> = Method::new(Master, "GetTableNames");
pub const DESCRIBE: Method<List<TableName>, List<TableSchema>> = Method::new(Master, "GetTableDescriptors");
pub const CREATE_TABLE: Method<OnceAt<TableSchema>, Procedure> = Method::new(Master, "CreateTable");
pub const MODIFY_TABLE: Method<ModifyRequest, Procedure> = Method::new(Master, "ModifyTable");
pub const ALTER_STATUS: Method<About<TableName>, AlterStatus> = Method::new(Master, "GetSchemaAlterStatus");
pub const ENABLE_TABLE: Method<Once<TableName>, Procedure> = Method::new(Master, "EnableTable");
pub const DISABLE_TABLE: Method<Once<TableName>, Procedure> = Method::new(Master, "DisableTable");
pub const DELETE_TABLE: Method<Once<TableName>, Procedure> = Method::new(Master, "DeleteTable");

pub const SNAPSHOTS: Method<(), List<SnapshotDescription>> = Method::new(Master, "GetCompletedSnapshots");
pub const SNAPSHOT: Method<Once<SnapshotDescription>, SnapshotResponse> = Method::new(Master, "Snapshot");
pub const IS_SNAPSHOT_DONE: Method<About<SnapshotDescription>, Done> = Method::new(Master, "IsSnapshotDone");
pub const DELETE_SNAPSHOT: Method<About<SnapshotDescription>, ()> = Method::new(Master, "DeleteSnapshot");
pub const RESTORE: Method<Once<SnapshotDescription>, Procedure> = Method::new(Master, "RestoreSnapshot");

pub const MOVE_REGION: Method<MoveRequest, ()> = Method::new(Master, "MoveRegion");
pub const SPLIT_REGION: Method<OnceAt<RegionInfo>, Procedure> = Method::new(Master, "SplitRegion");
pub const MERGE_REGIONS: Method<MergeRequest, Procedure> = Method::new(Master, "MergeTableRegions");
pub const CALL_COPROCESSOR: Method<CoprocessorRequest, CoprocessorResponse> = Method::new(Master, "ExecMasterService");

/// The calls of HBase 1 that later versions changed or dropped.
pub mod v1 {
    use super::*;

    pub const RESTORE: Method<About<SnapshotDescription>, ()> = Method::new(Master, "RestoreSnapshot");
    pub const IS_RESTORE_DONE: Method<About<SnapshotDescription>, Done> = Method::new(Master, "IsRestoreSnapshotDone");
    pub const MERGE_REGIONS: Method<RegionPair, ()> = Method::new(Master, "DispatchMergingRegions");

    #[derive(Clone, Message)]
    pub struct RegionPair {
        #[prost(message, required, tag = 1)]
        pub left: RegionSpecifier,
        #[prost(message, required, tag = 2)]
        pub right: RegionSpecifier,
    }
}

/// By these two numbers the master knows a request that it has already run. Zero would mean none.
pub fn nonce() -> u64 {
    rand::random::<u64>().max(1)
}

#[derive(Clone, Message)]
pub struct About<T: Part> {
    #[prost(message, required, tag = 1)]
    pub subject: T,
}

#[derive(Clone, Message)]
pub struct List<T: Part> {
    #[prost(message, repeated, tag = 1)]
    pub items: Vec<T>,
}

/// A request that runs once, however often it is sent.
#[derive(Clone, Message)]
pub struct Once<T: Part> {
    #[prost(message, required, tag = 1)]
    pub subject: T,
    #[prost(uint64, required, tag = 2)]
    pub nonce_group: u64,
    #[prost(uint64, required, tag = 3)]
    pub nonce: u64,
}

impl<T: Part> Once<T> {
    pub fn new(subject: T) -> Self {
        Self { subject, nonce_group: nonce(), nonce: nonce() }
    }
}

/// The same, with rows to split at.
#[derive(Clone, Message)]
pub struct OnceAt<T: Part> {
    #[prost(message, required, tag = 1)]
    pub subject: T,
    #[prost(bytes = "bytes", repeated, tag = 2)]
    pub rows: Vec<Bytes>,
    #[prost(uint64, required, tag = 3)]
    pub nonce_group: u64,
    #[prost(uint64, required, tag = 4)]
    pub nonce: u64,
}

impl<T: Part> OnceAt<T> {
    pub fn new(subject: T, rows: Vec<Bytes>) -> Self {
        Self { subject, rows, nonce_group: nonce(), nonce: nonce() }
    }
}

/// With no id, the work is already done.
#[derive(Clone, Message)]
pub struct Procedure {
    #[prost(uint64, optional, tag = 1)]
    pub id: Option<u64>,
}

pub const RUNNING: i32 = 1;
pub const FINISHED: i32 = 2;

#[derive(Clone, Message)]
pub struct ProcedureResult {
    #[prost(int32, required, tag = 1)]
    pub state: i32,
    #[prost(message, optional, tag = 5)]
    pub exception: Option<ForeignException>,
}

#[derive(Clone, Message)]
pub struct ForeignException {
    /// The class, and as its state the message.
    #[prost(message, required, tag = 2)]
    pub cause: super::Object,
}

#[derive(Clone, Message)]
pub struct Done {
    #[prost(bool, tag = 1)]
    pub done: bool,
}

#[derive(Clone, Message)]
pub struct Namespace {
    #[prost(string, required, tag = 1)]
    pub name: String,
    #[prost(message, repeated, tag = 2)]
    pub properties: Vec<Property>,
}

#[derive(Clone, Message)]
pub struct Property {
    #[prost(string, required, tag = 1)]
    pub name: String,
    #[prost(string, required, tag = 2)]
    pub value: String,
}

pub type Namespaces = List<Namespace>;

#[derive(Clone, Message)]
pub struct DeleteNamespaceRequest {
    #[prost(string, required, tag = 1)]
    pub name: String,
    #[prost(uint64, required, tag = 2)]
    pub nonce_group: u64,
    #[prost(uint64, required, tag = 3)]
    pub nonce: u64,
}

#[derive(Clone, Message)]
pub struct ModifyRequest {
    #[prost(message, required, tag = 1)]
    pub table: TableName,
    #[prost(message, required, tag = 2)]
    pub schema: TableSchema,
    #[prost(uint64, required, tag = 3)]
    pub nonce_group: u64,
    #[prost(uint64, required, tag = 4)]
    pub nonce: u64,
}

#[derive(Clone, Message)]
pub struct AlterStatus {
    #[prost(uint32, tag = 1)]
    pub regions_left: u32,
}

#[derive(Clone, Message)]
pub struct SnapshotResponse {
    /// From HBase 2.6.
    #[prost(uint64, optional, tag = 2)]
    pub procedure_id: Option<u64>,
}

#[derive(Clone, Message)]
pub struct MoveRequest {
    #[prost(message, required, tag = 1)]
    pub region: RegionSpecifier,
    #[prost(message, required, tag = 2)]
    pub destination: ServerName,
}

#[derive(Clone, Message)]
pub struct MergeRequest {
    #[prost(message, repeated, tag = 1)]
    pub regions: Vec<RegionSpecifier>,
    #[prost(uint64, required, tag = 4)]
    pub nonce_group: u64,
    #[prost(uint64, required, tag = 5)]
    pub nonce: u64,
}

pub type StatusResponse = About<ClusterStatus>;

#[derive(Clone, Message)]
pub struct ClusterStatus {
    #[prost(message, repeated, tag = 2)]
    pub live_servers: Vec<LiveServer>,
    #[prost(message, repeated, tag = 3)]
    pub dead_servers: Vec<ServerName>,
    #[prost(message, repeated, tag = 8)]
    pub backup_masters: Vec<ServerName>,
}

#[derive(Clone, Message)]
pub struct LiveServer {
    #[prost(message, required, tag = 1)]
    pub name: ServerName,
    #[prost(message, required, tag = 2)]
    pub load: ServerLoad,
}

#[derive(Clone, Message)]
pub struct ServerLoad {
    #[prost(message, repeated, tag = 5)]
    pub regions: Vec<RegionLoad>,
}

#[derive(Clone, Message)]
pub struct CoprocessorRequest {
    /// The master ignores it.
    #[prost(message, required, tag = 1)]
    pub region: super::RegionSpecifier,
    #[prost(message, required, tag = 2)]
    pub call: CoprocessorCall,
}

#[derive(Clone, Message)]
pub struct CoprocessorCall {
    #[prost(bytes = "bytes", required, tag = 1)]
    pub row: Bytes,
    #[prost(string, required, tag = 2)]
    pub service: String,
    #[prost(string, required, tag = 3)]
    pub method: String,
    #[prost(bytes = "bytes", required, tag = 4)]
    pub request: Bytes,
}

#[derive(Clone, Message)]
pub struct CoprocessorResponse {
    #[prost(message, required, tag = 2)]
    pub value: super::Object,
}

#[derive(Clone, Message)]
pub struct Groups {
    #[prost(message, repeated, tag = 1)]
    pub groups: Vec<Group>,
}

#[derive(Clone, Message)]
pub struct Group {
    #[prost(string, required, tag = 1)]
    pub name: String,
    #[prost(message, repeated, tag = 4)]
    pub servers: Vec<ServerName>,
}
