//! What opens a connection, a request and a reply.

use bytes::Bytes;
use prost::Message;

#[derive(Clone, Message)]
pub struct ConnectionHeader {
    #[prost(message, optional, tag = 1)]
    pub user: Option<User>,
    #[prost(string, required, tag = 2)]
    pub service: String,
    #[prost(string, required, tag = 3)]
    pub cell_codec: String,
    #[prost(message, required, tag = 5)]
    pub version: VersionInfo,
    #[prost(string, optional, tag = 6)]
    pub cipher: Option<String>,
}

/// Sent only to a client that has asked for a cipher.
#[derive(Message)]
pub struct ConnectionReply {
    #[prost(message, required, tag = 1)]
    pub keys: CipherKeys,
}

/// In and out are the client's.
#[derive(Message)]
pub struct CipherKeys {
    #[prost(bytes = "vec", tag = 2)]
    pub in_key: Vec<u8>,
    #[prost(bytes = "vec", tag = 3)]
    pub in_vector: Vec<u8>,
    #[prost(bytes = "vec", tag = 4)]
    pub out_key: Vec<u8>,
    #[prost(bytes = "vec", tag = 5)]
    pub out_vector: Vec<u8>,
}

#[derive(Clone, Message)]
pub struct User {
    #[prost(string, required, tag = 1)]
    pub name: String,
}

#[derive(Clone, Message)]
pub struct VersionInfo {
    #[prost(string, required, tag = 1)]
    pub version: String,
    #[prost(string, required, tag = 2)]
    pub url: String,
    #[prost(string, required, tag = 3)]
    pub revision: String,
    #[prost(string, required, tag = 4)]
    pub user: String,
    #[prost(string, required, tag = 5)]
    pub date: String,
    #[prost(string, required, tag = 6)]
    pub checksum: String,
    #[prost(uint32, required, tag = 7)]
    pub major: u32,
    #[prost(uint32, required, tag = 8)]
    pub minor: u32,
}

#[derive(Clone, Copy, Message)]
pub struct CellBlock {
    #[prost(uint32, required, tag = 1)]
    pub length: u32,
}

#[derive(Clone, Message)]
pub struct RequestHeader {
    #[prost(uint32, required, tag = 1)]
    pub call_id: u32,
    #[prost(string, required, tag = 3)]
    pub method: String,
    #[prost(bool, required, tag = 4)]
    pub has_parameter: bool,
    #[prost(message, optional, tag = 5)]
    pub cell_block: Option<CellBlock>,
    #[prost(uint32, required, tag = 7)]
    pub timeout_millis: u32,
}

#[derive(Clone, Message)]
pub struct ResponseHeader {
    #[prost(uint32, optional, tag = 1)]
    pub call_id: Option<u32>,
    #[prost(message, optional, tag = 2)]
    pub exception: Option<Exception>,
    #[prost(message, optional, tag = 3)]
    pub cell_block: Option<CellBlock>,
}

#[derive(Clone, Message)]
pub struct Exception {
    #[prost(string, optional, tag = 1)]
    pub class: Option<String>,
    #[prost(bytes = "bytes", optional, tag = 2)]
    pub stack_trace: Option<Bytes>,
    #[prost(bool, optional, tag = 5)]
    pub do_not_retry: Option<bool>,
}
