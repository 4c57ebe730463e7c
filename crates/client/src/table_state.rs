//! Whether a table exists and is enabled. This needs neither the master nor any right.

use bytes::Bytes;
use prost::Message;
use skep_model::network::runtime;
use skep_model::{Error, Result, TableName};

use crate::failure::{Attempt, Failure, Task};
use crate::meta::is_meta;
use crate::proto::data::{Column, Scan};
use crate::proto::registry;
use crate::zookeeper::{self, decode_node};
use crate::{Address, Cluster};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TableState {
    Enabled,
    Disabled,
    Disabling,
    Enabling,
}

impl Cluster {
    /// `None` if there is no such table.
    pub(crate) async fn table_state(&self, task: &Task, table: &TableName) -> Result<Option<TableState>> {
        self.retrying(task, || self.try_table_state(table)).await
    }

    pub(crate) async fn try_table_state(&self, table: &TableName) -> Attempt<Option<TableState>> {
        if is_meta(table) {
            return Ok(Some(TableState::Enabled));
        }
        let stored = match self.state_in_meta(table.to_string()).await {
            Err(failure) if keeps_no_states(&failure) => self.state_in_zookeeper(table).await?,
            stored => stored?,
        };
        let states = [TableState::Enabled, TableState::Disabled, TableState::Disabling, TableState::Enabling];
        let unknown = || Failure::fatal(Error::Remote, "its state is not one that skep knows".into());
        stored.map(|stored| states.get(stored.state as usize).copied().ok_or_else(unknown)).transpose()
    }

    pub(crate) async fn is_hbase_1(&self, task: &Task) -> Result<bool> {
        let probe = || async {
            match self.state_in_meta("hbase:meta".into()).await {
                Err(failure) if keeps_no_states(&failure) => Ok(true),
                stored => stored.map(|_| false),
            }
        };
        self.hbase_1().get_or_try_init(|| self.retrying(task, probe)).await.copied()
    }

    async fn state_in_meta(&self, table: String) -> Attempt<Option<registry::TableState>> {
        let row = Bytes::from(table);
        let scan = Scan {
            columns: vec![Column { family: "table".into(), qualifiers: vec!["state".into()] }],
            start_row: row.clone(),
            stop_row: row,
            include_start_row: true,
            include_stop_row: true,
            cache_blocks: true,
            ..Scan::default()
        };
        let batch = self.read_meta(scan, 1).await?;
        Ok(batch.cells().next().and_then(|cell| Message::decode(cell.value).ok()))
    }

    async fn state_in_zookeeper(&self, table: &TableName) -> Attempt<Option<registry::TableState>> {
        let Address::ZooKeeper { quorum, parent } = self.address().clone() else {
            return Err(Failure::fatal(Error::Unsupported, "reaching HBase 1 without ZooKeeper".into()));
        };
        let (transport, child) = (self.transport().clone(), format!("table/{table}"));
        let nodes = runtime().spawn(async move { zookeeper::read(&transport, &quorum, &parent, &[&child]).await });
        match nodes.await??.pop().flatten().and_then(|node| decode_node(&node)) {
            Some(stored) => Ok(Some(stored)),
            // An enabled table need not have a node.
            None => Ok(self.prefetch_regions(table).await?.then(registry::TableState::default)),
        }
    }
}

/// Meta has had a family for them since HBase 2.
fn keeps_no_states(failure: &Failure) -> bool {
    failure.is("NoSuchColumnFamilyException")
}
