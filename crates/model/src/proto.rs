//! The protobuf messages that HBase both sends over RPC and stores in snapshots, with only the fields that skep uses.

use std::collections::BTreeMap;
use std::time::Duration;

use bytes::Bytes;
use prost::Message;

use crate::{Error, FamilySchema, Result, SnapshotInfo};

/// What HBase puts before some stored messages.
pub const MAGIC: &[u8] = b"PBUF";

#[derive(Clone, PartialEq, Message)]
pub struct TableName {
    #[prost(string, required, tag = 1)]
    pub namespace: String,
    #[prost(string, required, tag = 2)]
    pub qualifier: String,
}

/// A key and a value. HBase's pairs of bytes and pairs of strings are the same on the wire.
#[derive(Clone, PartialEq, Message)]
pub struct Pair {
    #[prost(bytes = "bytes", required, tag = 1)]
    pub key: Bytes,
    #[prost(bytes = "bytes", required, tag = 2)]
    pub value: Bytes,
}

#[derive(Clone, PartialEq, Message)]
pub struct ColumnFamilySchema {
    #[prost(string, required, tag = 1)]
    pub name: String,
    #[prost(message, repeated, tag = 2)]
    pub attributes: Vec<Pair>,
    #[prost(message, repeated, tag = 3)]
    pub configuration: Vec<Pair>,
}

#[derive(Clone, PartialEq, Message)]
pub struct TableSchema {
    #[prost(message, required, tag = 1)]
    pub name: TableName,
    #[prost(message, repeated, tag = 2)]
    pub attributes: Vec<Pair>,
    #[prost(message, repeated, tag = 3)]
    pub families: Vec<ColumnFamilySchema>,
    #[prost(message, repeated, tag = 4)]
    pub configuration: Vec<Pair>,
}

#[derive(Clone, PartialEq, Message)]
pub struct RegionInfo {
    #[prost(uint64, required, tag = 1)]
    pub id: u64,
    #[prost(message, required, tag = 2)]
    pub table: TableName,
    #[prost(bytes = "bytes", optional, tag = 3)]
    pub start_key: Option<Bytes>,
    #[prost(bytes = "bytes", optional, tag = 4)]
    pub end_key: Option<Bytes>,
    #[prost(bool, optional, tag = 5)]
    pub offline: Option<bool>,
    #[prost(bool, optional, tag = 6)]
    pub split: Option<bool>,
    #[prost(int32, optional, tag = 7)]
    pub replica: Option<i32>,
}

#[derive(Clone, PartialEq, Message)]
pub struct SnapshotDescription {
    #[prost(string, required, tag = 1)]
    pub name: String,
    #[prost(string, optional, tag = 2)]
    pub table: Option<String>,
    #[prost(int64, optional, tag = 3)]
    pub created_millis: Option<i64>,
    /// 0 of a disabled table, 1 flushed, 2 not flushed.
    #[prost(int32, optional, tag = 4)]
    pub kind: Option<i32>,
    #[prost(int32, optional, tag = 5)]
    pub version: Option<i32>,
    #[prost(int64, optional, tag = 8)]
    pub ttl_seconds: Option<i64>,
}

impl From<&crate::TableName> for TableName {
    fn from(name: &crate::TableName) -> Self {
        Self { namespace: name.namespace().into(), qualifier: name.name().into() }
    }
}

impl TryFrom<&TableName> for crate::TableName {
    type Error = Error;

    fn try_from(name: &TableName) -> Result<Self> {
        Self::new(&name.namespace, &name.qualifier)
    }
}

impl From<&crate::TableSchema> for TableSchema {
    fn from(schema: &crate::TableSchema) -> Self {
        let family = |family: &FamilySchema| ColumnFamilySchema {
            name: family.name.clone(),
            attributes: to_pairs(&family.attributes),
            configuration: to_pairs(&family.configuration),
        };
        Self {
            name: (&schema.name).into(),
            attributes: to_pairs(&schema.attributes),
            families: schema.families.iter().map(family).collect(),
            configuration: to_pairs(&schema.configuration),
        }
    }
}

impl TryFrom<&TableSchema> for crate::TableSchema {
    type Error = Error;

    fn try_from(schema: &TableSchema) -> Result<Self> {
        let family = |family: &ColumnFamilySchema| {
            Ok(FamilySchema {
                attributes: from_pairs(&family.attributes),
                configuration: from_pairs(&family.configuration),
                ..FamilySchema::new(&family.name)?
            })
        };
        Ok(Self {
            attributes: from_pairs(&schema.attributes),
            configuration: from_pairs(&schema.configuration),
            ..Self::new((&schema.name).try_into()?, schema.families.iter().map(family).collect::<Result<_>>()?)
        })
    }
}

impl TryFrom<&SnapshotDescription> for SnapshotInfo {
    type Error = Error;

    fn try_from(snapshot: &SnapshotDescription) -> Result<Self> {
        let ttl = snapshot.ttl_seconds.filter(|&seconds| seconds > 0);
        Ok(Self {
            name: snapshot.name.clone(),
            table: snapshot.table().parse()?,
            created_millis: snapshot.created_millis(),
            ttl: ttl.map(|seconds| Duration::from_secs(seconds as u64)),
        })
    }
}

impl RegionInfo {
    pub fn range(&self) -> crate::KeyRange {
        crate::KeyRange::from_hbase(
            self.start_key.clone().unwrap_or_default(),
            self.end_key.clone().unwrap_or_default(),
        )
    }
}

// An attribute may be binary, as a wrapped encryption key is. One character per byte carries it through an ALTER.
fn from_pairs(pairs: &[Pair]) -> BTreeMap<String, String> {
    let text = |bytes: &Bytes| bytes.iter().copied().map(char::from).collect();
    pairs.iter().map(|pair| (text(&pair.key), text(&pair.value))).collect()
}

fn to_pairs(map: &BTreeMap<String, String>) -> Vec<Pair> {
    let bytes = |text: &String| {
        let one_per_character: Result<Vec<u8>, _> = text.chars().map(u8::try_from).collect();
        Bytes::from(one_per_character.unwrap_or_else(|_| text.clone().into_bytes()))
    };
    map.iter().map(|(key, value)| Pair { key: bytes(key), value: bytes(value) }).collect()
}
