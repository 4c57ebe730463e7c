//! HBase's calls and messages, with only the fields that the client uses.
//!
//! They are proto2: an absent field differs from a false one, and several defaults are true. Messages that are the
//! same on the wire share a type.

pub mod admin;
pub mod data;
pub mod edits;
pub mod filter;
pub mod filter_tree;
pub mod header;
pub mod master;
pub mod registry;
pub mod token;

use std::fmt::Debug;
use std::marker::PhantomData;

use bytes::Bytes;
use prost::Message;

use crate::Endpoint;

/// What a call or a reply is made of.
pub trait Part: Message + Default + Debug + 'static {}

impl<T: Message + Default + Debug + 'static> Part for T {}

/// A connection serves one of these.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Service {
    Client,
    Admin,
    Master,
    Registry,
}

impl Service {
    pub fn name(self) -> &'static str {
        match self {
            Self::Client => "ClientService",
            Self::Admin => "AdminService",
            Self::Master => "MasterService",
            Self::Registry => "ClientMetaService",
        }
    }
}

/// Which caps on calls in flight a call waits for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lane {
    Control,
    Read,
    Write,
    Load,
}

/// A call that takes `Q` and answers with `R`.
pub struct Method<Q, R> {
    pub service: Service,
    pub name: &'static str,
    pub lane: Lane,
    types: PhantomData<fn(Q) -> R>,
}

impl<Q, R> Method<Q, R> {
    const fn new(service: Service, name: &'static str) -> Self {
        Self { service, name, lane: Lane::Control, types: PhantomData }
    }

    const fn in_lane(self, lane: Lane) -> Self {
        Self { lane, ..self }
    }
}

#[derive(Clone, Message)]
pub struct ServerName {
    #[prost(string, required, tag = 1)]
    pub host: String,
    #[prost(uint32, optional, tag = 2)]
    pub port: Option<u32>,
    #[prost(uint64, optional, tag = 3)]
    pub start_code: Option<u64>,
}

impl ServerName {
    pub fn endpoint(&self) -> Option<Endpoint> {
        Endpoint::advertised(&self.host, self.port?.try_into().ok()?)
    }
}

#[derive(Clone, Message)]
pub struct RegionSpecifier {
    #[prost(int32, required, tag = 1)]
    pub kind: i32,
    #[prost(bytes = "bytes", required, tag = 2)]
    pub value: Bytes,
}

impl RegionSpecifier {
    pub fn by_name(name: Bytes) -> Self {
        Self { kind: 1, value: name }
    }

    pub fn by_encoded_name(name: &str) -> Self {
        Self { kind: 2, value: Bytes::copy_from_slice(name.as_bytes()) }
    }
}

/// A Java class and its serialized state: a filter, or an exception with its stack trace.
#[derive(Clone, Message)]
pub struct Object {
    #[prost(string, required, tag = 1)]
    pub class: String,
    #[prost(bytes = "bytes", optional, tag = 2)]
    pub state: Option<Bytes>,
}
