//! Enough of Hadoop's RPC for a login and one call. Messages follow their lengths as varints.
//!
//! ```text
//! connection = "hrpc", version 9, 0, -33 for SASL, frame*
//! frame      = u32 length, header, message*
//! ```
//!
//! Under a layer, each frame travels wrapped in the message of another.

use std::io;

use bytes::{Buf, Bytes};
use prost::Message;
use skep_model::{Error, Escaped, Result};

use super::{AUTHENTICATION, SecureHdfs};
use crate::{Channel, Layer, ServerPrincipal, Token};

const PROTOCOL: &str = "org.apache.hadoop.hdfs.protocol.ClientProtocol";
const MAX_FRAME_BYTES: usize = 1 << 20;
const SASL_CALL: i32 = -33;
const CONTEXT_CALL: i32 = -3;

const SUCCESS: i32 = 0;
const NEGOTIATE: i32 = 1;
const INITIATE: i32 = 2;
const RESPONSE: i32 = 4;
const WRAP: i32 = 5;

pub(super) struct Session<'a> {
    address: &'a str,
    channel: Channel,
    layer: Option<Box<dyn Layer>>,
}

impl<'a> Session<'a> {
    pub async fn open(hdfs: &SecureHdfs, address: &'a str, token: Option<&Token>) -> Result<Self> {
        let dialed = tokio::net::TcpStream::connect(address).await;
        let mut session = Self { address, channel: Channel::plain(dialed.map_err(lost(address))?), layer: None };
        match session.log_in(hdfs, token).await {
            Ok(()) => Ok(session),
            Err(Error::Denied(cause)) => Err(Error::Denied(format!("cannot log in to HDFS at {address}: {cause}"))),
            Err(error) => Err(error),
        }
    }

    async fn log_in(&mut self, hdfs: &SecureHdfs, token: Option<&Token>) -> Result<()> {
        self.channel.writer.write(&b"hrpc\x09\x00\xDF"[..]).await.map_err(lost(self.address))?;
        let offer = self.exchange(Sasl { state: NEGOTIATE, ..Sasl::default() }).await?;
        let wanted = if token.is_some() { "TOKEN" } else { "KERBEROS" };
        let mut method = offer.methods.into_iter().find(|method| method.name == wanted).ok_or_else(|| {
            Error::Denied(format!(
                "it is not secured, and skep never falls back. If that is meant, set {AUTHENTICATION}=simple"
            ))
        })?;
        let mut mechanism = match token {
            Some(token) => token.mechanism(&hdfs.protection),
            None => {
                let pattern = format!("{}/{}", method.service(), method.host());
                hdfs.check_principal(&pattern)?;
                let server = ServerPrincipal { pattern, setting: "the NameNode's dfs.namenode.kerberos.principal" };
                hdfs.login.mechanism(&server, method.host(), &hdfs.protection).await?
            }
        };
        let first = mechanism.step(&method.challenge.take().unwrap_or_default())?;
        let mut request = Sasl { state: INITIATE, token: Some(first), methods: vec![method] };
        loop {
            let reply = self.exchange(request).await.map_err(|error| match error {
                Error::Remote(cause) => Error::Denied(format!("{cause}. {}", mechanism.advice())),
                error => error,
            })?;
            let token = reply.token.map(|challenge| mechanism.step(&challenge)).transpose()?;
            if reply.state == SUCCESS {
                break;
            }
            request = Sasl { state: RESPONSE, token, methods: Vec::new() };
        }
        mechanism.agreed().ok_or_else(|| Error::Denied("it did not prove who it is".into()))?;
        self.layer = mechanism.into_layer();
        self.send(frame(CONTEXT_CALL, &Context { protocol: PROTOCOL.into() }.encode_length_delimited_to_vec())).await
    }

    pub async fn call<R: Message + Default>(mut self, method: &str, request: &impl Message) -> Result<R> {
        let call = Call { method: method.into(), protocol: PROTOCOL.into(), version: 1 };
        self.send(frame(
            0,
            &[call.encode_length_delimited_to_vec(), request.encode_length_delimited_to_vec()].concat(),
        ))
        .await?;
        let mut reply = self.receive().await?;
        if let Some(mut layer) = self.layer.take() {
            let wrapped = self.decode::<Sasl>(reply)?.token.unwrap_or_default();
            reply = layer.unwrap(wrapped).map_err(lost(self.address))?;
            reply.advance(reply.len().min(4));
        }
        self.decode(reply)
    }

    async fn exchange(&mut self, request: Sasl) -> Result<Sasl> {
        self.send(frame(SASL_CALL, &request.encode_length_delimited_to_vec())).await?;
        let reply = self.receive().await?;
        self.decode(reply)
    }

    async fn send(&mut self, mut bytes: Vec<u8>) -> Result<()> {
        if let Some(layer) = &mut self.layer {
            let token = Some(layer.wrap(&bytes).map_err(lost(self.address))?);
            bytes =
                frame(SASL_CALL, &Sasl { state: WRAP, token, methods: Vec::new() }.encode_length_delimited_to_vec());
        }
        self.channel.writer.write(&bytes[..]).await.map_err(lost(self.address))
    }

    async fn receive(&mut self) -> Result<Bytes> {
        self.channel.reader.read_frame(MAX_FRAME_BYTES).await.map_err(lost(self.address))
    }

    fn decode<R: Message + Default>(&self, mut reply: Bytes) -> Result<R> {
        let garbled = |_| Error::Remote(format!("{} does not speak Hadoop's protocol", self.address));
        let header = ResponseHeader::decode_length_delimited(&mut reply).map_err(garbled)?;
        let Some(class) = &header.exception else { return R::decode_length_delimited(reply).map_err(garbled) };
        let text = format!("{}: {:.300}", class.rsplit(['.', '$']).next().unwrap_or_default(), header.message());
        let message =
            format!("{} answered {}", self.address, Escaped(text.lines().next().unwrap_or_default().as_bytes()));
        let may_pass =
            ["StandbyException", "RetriableException", "SafeModeException"].iter().any(|it| class.ends_with(it));
        Err(if may_pass { Error::Unavailable(message) } else { Error::Remote(message) })
    }
}

fn lost(address: &str) -> impl Fn(io::Error) -> Error {
    move |cause| Error::Unavailable(format!("cannot reach HDFS at {address}: {cause}"))
}

fn frame(call_id: i32, messages: &[u8]) -> Vec<u8> {
    const PROTOCOL_BUFFERS: i32 = 2;
    let header = RequestHeader { kind: PROTOCOL_BUFFERS, operation: 0, call_id, client_id: Vec::new() };
    let header = header.encode_length_delimited_to_vec();
    [&((header.len() + messages.len()) as u32).to_be_bytes(), &header[..], messages].concat()
}

#[derive(Message)]
struct RequestHeader {
    #[prost(int32, required, tag = 1)]
    kind: i32,
    #[prost(int32, required, tag = 2)]
    operation: i32,
    #[prost(sint32, required, tag = 3)]
    call_id: i32,
    #[prost(bytes = "vec", required, tag = 4)]
    client_id: Vec<u8>,
}

#[derive(Message)]
struct ResponseHeader {
    #[prost(string, optional, tag = 4)]
    exception: Option<String>,
    #[prost(string, optional, tag = 5)]
    message: Option<String>,
}

#[derive(Message)]
struct Sasl {
    #[prost(int32, required, tag = 2)]
    state: i32,
    #[prost(bytes = "vec", optional, tag = 3)]
    token: Option<Vec<u8>>,
    #[prost(message, repeated, tag = 4)]
    methods: Vec<Method>,
}

#[derive(Message)]
struct Method {
    #[prost(string, required, tag = 1)]
    name: String,
    #[prost(string, required, tag = 2)]
    mechanism: String,
    #[prost(string, optional, tag = 3)]
    service: Option<String>,
    #[prost(string, optional, tag = 4)]
    host: Option<String>,
    #[prost(bytes = "vec", optional, tag = 5)]
    challenge: Option<Vec<u8>>,
}

#[derive(Message)]
struct Context {
    #[prost(string, required, tag = 3)]
    protocol: String,
}

#[derive(Message)]
struct Call {
    #[prost(string, required, tag = 1)]
    method: String,
    #[prost(string, required, tag = 2)]
    protocol: String,
    #[prost(uint64, required, tag = 3)]
    version: u64,
}

#[derive(Message)]
pub(super) struct Renewer {
    #[prost(string, required, tag = 1)]
    pub name: String,
}

#[derive(Message)]
pub(super) struct TokenHolder {
    #[prost(message, optional, tag = 1)]
    pub token: Option<Token>,
}
