//! From a socket to a connection that takes calls: TLS, the preamble, SASL and the connection header.
//!
//! ```text
//! client = u32 length, token
//! server = u32 0, u32 length, token  |  u32 1, u32 length, exception's class, u32 length, message
//! ```

use std::io;

use bytes::Bytes;
use prost::Message;
use skep_model::Error;
use skep_security::sasl::{CounterMode, Level};
use skep_security::{Channel, Mechanism, Token, explain_tls};

use super::{Transport, frame};
use crate::failure::{Attempt, Failure, summary};
use crate::proto::Service;
use crate::proto::header::ConnectionReply;
use crate::security::{AUTHENTICATION, Kerberos, REGION_SERVER_PRINCIPAL, TLS};
use crate::tokens::HBASE_TOKEN;
use crate::{Endpoint, Settings, clock};

const SIMPLE: u8 = 0x50;
const KERBEROS: u8 = 0x51;
const TOKEN: u8 = 0x52;
/// In place of a length, from a server that wants no login.
const NOT_SECURED: u32 = -88_i32 as u32;
const MAX_TOKEN_BYTES: usize = 1 << 20;

pub struct Handshake<'a> {
    pub transport: &'a Transport,
    pub server: &'a Endpoint,
    pub service: Service,
}

impl Handshake<'_> {
    pub async fn run(&self) -> Attempt<Channel> {
        let settings = &self.transport.settings;
        let Some(kerberos) = &settings.security.kerberos else {
            let header = frame::connection_header(self.service, Some(&settings.user), false);
            let greet = async {
                let mut channel = self.dial().await?;
                self.checked(channel.writer.write(&[&preamble(SIMPLE)[..], &header].concat()[..]).await)?;
                Ok(channel)
            };
            return self.in_time(greet).await;
        };
        if let Some(token) = self.token()? {
            return self.in_time(self.log_in(kerberos, TOKEN, token.mechanism(&kerberos.protection))).await;
        }
        let unnamed = format!("{REGION_SERVER_PRINCIPAL} is not set: give the servers' own, such as hbase/_HOST@REALM");
        let mut outcome = Err(Failure::fatal(Error::Invalid, unnamed));
        for principal in kerberos.principals(self.service) {
            outcome = match kerberos.login.mechanism(principal, &self.server.host, &kerberos.protection).await {
                Ok(mechanism) => self.in_time(self.log_in(kerberos, KERBEROS, mechanism)).await,
                Err(error) => Err(Failure::of_login(self.server, error)),
            };
            if outcome.is_ok() {
                break;
            }
        }
        outcome
    }

    /// The one for this cluster. A registry must be logged in to before it tells the cluster's id.
    fn token(&self) -> Attempt<Option<Token>> {
        if !self.transport.settings.security.delegation {
            return Ok(None);
        }
        let mut tokens = Token::from_environment(HBASE_TOKEN).map_err(|error| Failure::of_login(self.server, error))?;
        if let Some(id) = &*self.transport.cluster_id.lock() {
            tokens.retain(|token| token.service == *id);
        }
        Ok(tokens.pop().filter(|_| tokens.is_empty()))
    }

    async fn in_time(&self, work: impl Future<Output = Attempt<Channel>>) -> Attempt<Channel> {
        let limit = self.transport.settings.connect_timeout;
        clock::timeout(limit, work)
            .await
            .map_err(|_| Failure::unreached(self.server, super::connection::silence(limit)))?
    }

    async fn dial(&self) -> Attempt<Channel> {
        let Transport { settings, tls, .. } = self.transport;
        let Endpoint { host, port } = settings.routes.get(self.server).unwrap_or(self.server);
        let stream = Channel::dial(host, *port).await.map_err(|error| Failure::unreached(self.server, error))?;
        let Some(tls_settings) = &settings.security.tls else { return Ok(Channel::plain(stream)) };
        let connected = tls.connect(tls_settings, stream, &self.server.host).await;
        self.checked(connected.map_err(|error| Failure::of_login(self.server, error))?)
    }

    async fn log_in(&self, kerberos: &Kerberos, method: u8, mut mechanism: Box<dyn Mechanism>) -> Attempt<Channel> {
        let refused = |error| Failure::of_login(self.server, error);
        let mut channel = self.dial().await?;
        self.checked(channel.writer.write(&preamble(method)[..]).await)?;
        let mut challenge = Bytes::new();
        let level = loop {
            let response = mechanism.step(&challenge).map_err(refused)?;
            if mechanism.agreed().is_none() || !response.is_empty() {
                self.checked(channel.writer.write_frame(&response).await)?;
            }
            if let Some(level) = mechanism.agreed() {
                break level;
            }
            challenge = match self.checked(read_challenge(&mut channel).await)? {
                Challenge::Token(token) => token,
                Challenge::Refusal(cause) => {
                    return Err(refused(Error::Denied(format!("it answered {cause}. {}", mechanism.advice()))));
                }
                Challenge::NotSecured => {
                    let mend = format!("If that is meant, set {AUTHENTICATION}=simple");
                    return Err(refused(Error::Denied(format!(
                        "it is not secured, and skep never falls back. {mend}"
                    ))));
                }
            };
        };
        mechanism.into_layer().into_iter().for_each(|layer| channel.protect(layer));
        // A token's own cipher is 3DES. Kerberos has AES already, with a faster signature than this mode's.
        let wants_aes = kerberos.offers_aes && method == TOKEN && level == Level::Privacy;
        self.checked(channel.writer.write(&frame::connection_header(self.service, None, wants_aes)[..]).await)?;
        if wants_aes {
            let reply = ConnectionReply::decode(self.checked(channel.reader.read_frame(MAX_TOKEN_BYTES).await)?);
            let keys = reply.map_err(|error| Failure::garbled(self.server, error))?.keys;
            let layer = CounterMode::new([&keys.out_key, &keys.out_vector], [&keys.in_key, &keys.in_vector]);
            channel.protect(Box::new(layer.ok_or_else(|| Failure::garbled(self.server, "its keys are not AES's"))?));
        }
        Ok(channel)
    }

    fn checked<T>(&self, outcome: io::Result<T>) -> Attempt<T> {
        outcome.map_err(|error| {
            let mut failure = broken_at_once(self.server, &self.transport.settings, &error);
            failure.in_doubt = false;
            failure
        })
    }
}

/// Why a connection failed before the server's first answer.
pub fn broken_at_once(server: &Endpoint, settings: &Settings, error: &io::Error) -> Failure {
    let tls = settings.security.tls.as_ref();
    if let Some(cause) = tls.and_then(|tls| explain_tls(error, tls)) {
        return Failure::of_login(server, Error::Denied(cause));
    }
    if error.kind() == io::ErrorKind::InvalidData {
        return Failure::garbled(server, error);
    }
    Failure::hung_up(
        server,
        match tls {
            Some(_) => {
                format!("that has no TLS ({TLS}) or distrusts our certificate (hbase.rpc.tls.keystore.location)")
            }
            None => format!("that demands TLS. If so, set {TLS}=true"),
        },
    )
}

fn preamble(method: u8) -> [u8; 6] {
    [b'H', b'B', b'a', b's', 0, method]
}

enum Challenge {
    Token(Bytes),
    Refusal(String),
    NotSecured,
}

async fn read_challenge(Channel { reader, .. }: &mut Channel) -> io::Result<Challenge> {
    Ok(match (reader.read_u32().await?, reader.read_u32().await?) {
        (0, NOT_SECURED) => Challenge::NotSecured,
        (0, length) if length as usize <= MAX_TOKEN_BYTES => Challenge::Token(reader.read(length as usize).await?),
        (1, length @ ..1000) => {
            let class = reader.read(length as usize).await?;
            let message = reader.read_frame(MAX_TOKEN_BYTES).await.unwrap_or_default();
            let class = class.rsplit(|byte| b".$".contains(byte)).next().unwrap_or_default();
            Challenge::Refusal(summary("", &[class, b": ", &message].concat()))
        }
        // An alert of TLS starts so.
        (status, _) if status >> 16 == 0x1503 => return Err(io::ErrorKind::ConnectionReset.into()),
        _ => return Err(io::Error::new(io::ErrorKind::InvalidData, "it does not answer a login")),
    })
}
