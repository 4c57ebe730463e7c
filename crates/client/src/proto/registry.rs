//! `ClientMetaService`, and what HBase keeps in ZooKeeper.

use prost::Message;
use skep_model::proto::RegionInfo;

use super::Service::Registry;
use super::{Method, ServerName};

pub const CLUSTER_ID: Method<(), ClusterId> = Method::new(Registry, "GetClusterId");
pub const ACTIVE_MASTER: Method<(), Holder> = Method::new(Registry, "GetActiveMaster");
pub const META_LOCATIONS: Method<(), MetaLocations> = Method::new(Registry, "GetMetaRegionLocations");

#[derive(Clone, Message)]
pub struct ClusterId {
    #[prost(string, optional, tag = 1)]
    pub id: Option<String>,
}

/// The server that is the master, or that serves meta.
#[derive(Clone, Message)]
pub struct Holder {
    #[prost(message, optional, tag = 1)]
    pub server: Option<ServerName>,
}

#[derive(Clone, Message)]
pub struct MetaLocations {
    #[prost(message, repeated, tag = 1)]
    pub replicas: Vec<RegionLocation>,
}

#[derive(Clone, Message)]
pub struct RegionLocation {
    #[prost(message, required, tag = 1)]
    pub region: RegionInfo,
    #[prost(message, optional, tag = 2)]
    pub server: Option<ServerName>,
}

/// In meta, or in ZooKeeper for HBase 1.
#[derive(Clone, Message)]
pub struct TableState {
    #[prost(int32, required, tag = 1)]
    pub state: i32,
}
