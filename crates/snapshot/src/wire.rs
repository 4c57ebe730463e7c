//! The messages that only snapshots hold, with the fields that skep uses.

use bytes::Bytes;
use prost::Message;
use skep_model::proto::{MAGIC, RegionInfo, TableSchema};
use skep_model::{Error, Result};

/// The manifest version that HBase has written since 0.99.
pub(crate) const CURRENT_VERSION: i32 = 2;

/// `data.manifest`
#[derive(Message)]
pub(crate) struct DataManifest {
    #[prost(message, required, tag = 1)]
    pub schema: TableSchema,
    #[prost(message, repeated, tag = 2)]
    pub regions: Vec<RegionManifest>,
}

#[derive(Message)]
pub(crate) struct RegionManifest {
    #[prost(message, required, tag = 2)]
    pub info: RegionInfo,
    #[prost(message, repeated, tag = 3)]
    pub families: Vec<FamilyFiles>,
}

#[derive(Message)]
pub(crate) struct FamilyFiles {
    #[prost(string, required, tag = 1)]
    pub family: String,
    #[prost(message, repeated, tag = 2)]
    pub files: Vec<StoreFile>,
}

#[derive(Message)]
pub(crate) struct StoreFile {
    #[prost(string, required, tag = 1)]
    pub name: String,
    #[prost(message, optional, tag = 2)]
    pub reference: Option<Reference>,
    #[prost(uint64, optional, tag = 3)]
    pub size: Option<u64>,
}

#[derive(Message)]
pub(crate) struct Reference {
    /// A whole cell key, the first on its row.
    #[prost(bytes = "bytes", required, tag = 1)]
    pub split_key: Bytes,
    /// 0 for the top half, 1 for the bottom.
    #[prost(int32, optional, tag = 2)]
    pub side: Option<i32>,
}

/// `hbase.id`, after the magic.
#[derive(Message)]
pub(crate) struct ClusterId {
    #[prost(string, required, tag = 1)]
    pub id: String,
}

pub(crate) fn decode<M: Message + Default>(file: &str, bytes: Bytes) -> Result<M> {
    let mut rest = bytes.clone();
    M::decode(&mut rest).map_err(|cause| Error::corrupt(file, (bytes.len() - rest.len()) as u64, cause))
}

pub(crate) fn after_magic(file: &str, bytes: Bytes) -> Result<Bytes> {
    match bytes.strip_prefix(MAGIC) {
        Some(rest) => Ok(bytes.slice_ref(rest)),
        None => Err(Error::corrupt(file, 0, "it does not start with PBUF")),
    }
}
