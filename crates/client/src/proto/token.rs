//! The coprocessor that gives out delegation tokens.

use prost::Message;

use super::{Method, Object, RegionSpecifier, Service};

pub const CALL_COPROCESSOR: Method<CoprocessorRequest, CoprocessorReply> = Method::new(Service::Client, "ExecService");

#[derive(Clone, Message)]
pub struct CoprocessorRequest {
    #[prost(message, required, tag = 1)]
    pub region: RegionSpecifier,
    #[prost(message, required, tag = 2)]
    pub call: CoprocessorCall,
}

#[derive(Clone, Message)]
pub struct CoprocessorCall {
    #[prost(bytes = "vec", required, tag = 1)]
    pub row: Vec<u8>,
    #[prost(string, required, tag = 2)]
    pub service: String,
    #[prost(string, required, tag = 3)]
    pub method: String,
    #[prost(bytes = "vec", required, tag = 4)]
    pub request: Vec<u8>,
}

#[derive(Clone, Message)]
pub struct CoprocessorReply {
    #[prost(message, required, tag = 2)]
    pub result: Object,
}

#[derive(Message)]
pub struct TokenReply {
    #[prost(message, optional, tag = 1)]
    pub token: Option<IssuedToken>,
}

#[derive(Message)]
pub struct IssuedToken {
    #[prost(bytes = "vec", tag = 1)]
    pub identifier: Vec<u8>,
    #[prost(bytes = "vec", tag = 2)]
    pub password: Vec<u8>,
    #[prost(string, tag = 3)]
    pub service: String,
}
