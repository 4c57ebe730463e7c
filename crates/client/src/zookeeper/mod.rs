//! Reads HBase's nodes from ZooKeeper, in a session that lasts no longer than that.
//!
//! ```text
//! node = [0xFF, i32 length, that many bytes to skip], "PBUF", message
//! ```

mod access;
mod session;

use bytes::Bytes;
use prost::Message;
use rand::seq::SliceRandom;
use skep_model::Error;
use skep_model::proto::MAGIC;
use skep_security::{Channel, explain_tls};

pub use self::access::{Access, JAAS_FILE};
use self::session::{Session, Trouble};
use crate::address::join;
use crate::failure::{Attempt, Failure, Remedy};
use crate::rpc::Transport;
use crate::{Endpoint, clock};

type Nodes = Vec<Option<Bytes>>;

/// The data of each of `children` that exists. Must run on the network runtime.
pub async fn read(transport: &Transport, quorum: &[Endpoint], parent: &str, children: &[&str]) -> Attempt<Nodes> {
    let paths: Vec<_> = children.iter().map(|child| format!("{}/{child}", parent.trim_end_matches('/'))).collect();
    let (access, mut members) = (&transport.settings.zookeeper, quorum.to_vec());
    members.shuffle(&mut rand::rng());
    let mut cause = String::new();
    for member in &members {
        let visit = Visit { transport, member, paths: &paths, members: quorum.len() as u32 };
        let denied = |error| Failure::of_login(format_args!("ZooKeeper at {member}"), error);
        cause = match visit.run().await {
            Ok(nodes) => return Ok(nodes),
            Err(Trouble::Login(error)) => return Err(denied(error)),
            Err(Trouble::Refused) => return Err(denied(Error::Denied(format!("the user may not read {parent}")))),
            Err(Trouble::Io(error)) => match access.tls.as_ref().and_then(|tls| explain_tls(&error, tls)) {
                Some(cause) => return Err(denied(Error::Denied(cause))),
                None if is_hang_up(&error) => format!("it hung up. If it demands TLS, check {}", access::TLS),
                None => error.to_string(),
            },
        };
    }
    let message = format!("no answer from ZooKeeper at {} (hbase.zookeeper.quorum): {cause}", join(quorum));
    Err(if transport.has_made_contact() {
        Failure::new(Remedy::Repeat, message)
    } else {
        Failure::fatal(Error::Unavailable, message)
    })
}

fn is_hang_up(error: &std::io::Error) -> bool {
    matches!(error.kind(), std::io::ErrorKind::UnexpectedEof | std::io::ErrorKind::ConnectionReset)
}

/// The questions to one member of the quorum.
struct Visit<'a> {
    transport: &'a Transport,
    member: &'a Endpoint,
    paths: &'a [String],
    members: u32,
}

impl Visit<'_> {
    async fn run(&self) -> Result<Nodes, Trouble> {
        let access = &self.transport.settings.zookeeper;
        if !access.logs_in_at_once {
            match self.in_time(async { self.open().await?.read(self.paths).await }).await {
                Err(Trouble::Refused) => {}
                outcome => return outcome,
            }
        }
        let mut mechanism = access.mechanism(&self.member.host).await.map_err(Trouble::Login)?;
        self.in_time(async {
            let mut session = self.open().await?;
            match session.log_in(&mut *mechanism).await {
                Ok(()) => session.read(self.paths).await,
                Err(Trouble::Refused) => {
                    Err(Trouble::Login(Error::Denied(format!("it refused. {}", mechanism.advice()))))
                }
                Err(trouble) => Err(trouble),
            }
        })
        .await
    }

    async fn open(&self) -> Result<Session, Trouble> {
        let (Transport { settings, zookeeper_tls, .. }, host) = (self.transport, &self.member.host);
        let stream = Channel::dial(host, self.member.port).await?;
        let channel = match &settings.zookeeper.tls {
            Some(tls) => zookeeper_tls.connect(tls, stream, host).await.map_err(Trouble::Login)??,
            None => Channel::plain(stream),
        };
        Ok(Session::open(channel, settings.zookeeper_timeout).await?)
    }

    /// Each member gets its share of the time for a first contact.
    async fn in_time(&self, work: impl Future<Output = Result<Nodes, Trouble>>) -> Result<Nodes, Trouble> {
        let settings = &self.transport.settings;
        let limit = settings.connect_timeout.min(settings.contact_timeout / self.members);
        clock::timeout(limit, work).await.map_err(std::io::Error::from)?
    }
}

pub fn decode_node<M: Message + Default>(node: &[u8]) -> Option<M> {
    let Some(rest) = node.strip_prefix(&[0xFF]) else { return decode_stored(node) };
    let (skipped, rest) = rest.split_first_chunk()?;
    decode_stored(rest.get(u32::from_be_bytes(*skipped) as usize..)?)
}

/// A message after the magic, as HBase stores it.
pub fn decode_stored<M: Message + Default>(bytes: &[u8]) -> Option<M> {
    M::decode(bytes.strip_prefix(MAGIC)?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::proto::registry::ClusterId;

    #[test]
    fn a_node_is_read_with_or_without_its_prefix() {
        let id = |node: &[u8]| decode_node::<ClusterId>(node)?.id;
        let node = b"\xFF\0\0\0\x02..PBUF\x0A\x02id";
        assert_eq!([id(node), id(&node[7..])], [Some("id".into()), Some("id".into())]);
        assert!((0..node.len()).all(|end| id(&node[..end]).is_none()));
    }
}
