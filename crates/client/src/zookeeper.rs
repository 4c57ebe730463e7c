//! Reads HBase's nodes from ZooKeeper, in a session that lasts no longer than that.
//!
//! ```text
//! node = [0xFF, i32 length, that many bytes to skip], "PBUF", message
//! ```

use futures::future::join_all;
use prost::Message;
use skep_model::Error;
use skep_model::proto::MAGIC;
use zookeeper_client::{Client, Error as ZooKeeperError};

use crate::address::join;
use crate::failure::{Attempt, Failure, Remedy};
use crate::rpc::Transport;
use crate::{Endpoint, clock};

/// The data of each of `children` that exists. Must run on the network runtime.
pub async fn read(
    transport: &Transport,
    quorum: &[Endpoint],
    parent: &str,
    children: &[&str],
) -> Attempt<Vec<Option<Vec<u8>>>> {
    let (settings, hosts) = (&transport.settings, join(quorum));
    let connector = Client::connector()
        .with_session_timeout(settings.zookeeper_timeout)
        .with_connection_timeout(settings.connect_timeout.min(settings.contact_timeout / quorum.len() as u32))
        .with_fail_eagerly();
    let reading = async {
        // Dropping the client closes the session in the background.
        let client = connector.connect(&hosts).await?;
        let path = |child| format!("{}/{child}", parent.trim_end_matches('/'));
        let nodes = join_all(children.iter().map(|child| client.get_data(&path(child)))).await;
        let data = nodes.into_iter().map(|node| match node {
            Err(ZooKeeperError::NoNode) => Ok(None),
            node => node.map(|(data, _)| Some(data)),
        });
        data.collect()
    };
    let outcome = clock::timeout(settings.contact_timeout, reading).await.unwrap_or(Err(ZooKeeperError::Timeout));
    outcome.map_err(|error| {
        let message = format!("no answer from ZooKeeper at {hosts} (hbase.zookeeper.quorum)");
        match error {
            ZooKeeperError::NoHosts if !transport.has_made_contact() => Failure::fatal(Error::Unavailable, message),
            ZooKeeperError::NoHosts | ZooKeeperError::Timeout => Failure::new(Remedy::Repeat, message),
            ZooKeeperError::NoAuth | ZooKeeperError::AuthFailed => {
                Failure::fatal(Error::Unsupported, format!("authentication to ZooKeeper, which {hosts} demands,"))
            }
            ZooKeeperError::BadArguments(problem) => {
                Failure::fatal(Error::Invalid, format!("ZooKeeper cannot be asked for {hosts}{parent}: {problem}"))
            }
            error => Failure::new(Remedy::Repeat, format!("{message}: {error}")),
        }
    })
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
