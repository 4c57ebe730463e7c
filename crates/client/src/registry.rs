//! Finds a cluster's id, its master and the server of `hbase:meta`.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use bytes::Bytes;
use futures::future::select_ok;
use skep_model::Error;

use crate::failure::{Attempt, Failure};
use crate::proto::registry::{ACTIVE_MASTER, CLUSTER_ID, ClusterId, Holder, META_LOCATIONS};
use crate::rpc::Transport;
use crate::zookeeper::{self, decode_node};
use crate::{Address, Endpoint};

/// One reading of the registry. A role that nobody holds just now is `None`.
pub struct Landmarks {
    pub id: String,
    pub master: Option<Endpoint>,
    pub meta: Option<Endpoint>,
    is_stale: AtomicBool,
}

impl Landmarks {
    /// Must run on the network runtime.
    pub async fn read(transport: Arc<Transport>) -> Attempt<Self> {
        let landmarks = match transport.settings.address() {
            Address::ZooKeeper { quorum, parent } => Self::from_zookeeper(&transport, quorum, parent).await?,
            Address::Servers(servers) => {
                let asked = servers.iter().map(|server| Box::pin(Self::from_server(&transport, server)));
                select_ok(asked).await?.0
            }
        };
        *transport.cluster_id.lock() = Some(landmarks.id.clone());
        Ok(landmarks)
    }

    pub fn is_fresh(&self) -> bool {
        !self.is_stale.load(Relaxed)
    }

    /// Has the registry read again for the next attempt.
    pub fn mark_stale(&self) {
        self.is_stale.store(true, Relaxed);
    }

    async fn from_zookeeper(transport: &Transport, quorum: &[Endpoint], parent: &str) -> Attempt<Self> {
        let nodes = zookeeper::read(transport, quorum, parent, &["hbaseid", "master", "meta-region-server"]).await?;
        let holder = |index: usize| decode_node::<Holder>(nodes[index].as_ref()?)?.server?.endpoint();
        let id = nodes[0].as_ref().and_then(|node| decode_node::<ClusterId>(node)?.id).ok_or_else(|| {
            let address = transport.settings.address();
            Failure::fatal(Error::Unavailable, format!("no HBase is registered at {address} (zookeeper.znode.parent)"))
        })?;
        Ok(Self { id, master: holder(1), meta: holder(2), is_stale: false.into() })
    }

    async fn from_server(transport: &Arc<Transport>, server: &Endpoint) -> Attempt<Self> {
        let (id, master, meta) = tokio::try_join!(
            transport.call(server, &CLUSTER_ID, &(), Bytes::new()),
            transport.call(server, &ACTIVE_MASTER, &(), Bytes::new()),
            transport.call(server, &META_LOCATIONS, &(), Bytes::new()),
        )?;
        let primary = meta.message.replicas.into_iter().find(|replica| replica.region.replica() == 0);
        Ok(Self {
            id: id.message.id.ok_or_else(|| Failure::lost(server, "it does not know the cluster's id yet"))?,
            master: master.message.server.and_then(|name| name.endpoint()),
            meta: primary.and_then(|replica| replica.server?.endpoint()),
            is_stale: false.into(),
        })
    }
}
