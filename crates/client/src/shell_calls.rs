//! The cluster as an [`Admin`].

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use futures::stream::BoxStream;
use skep_model::{
    Admin, CellBatch, CellEdit, EditKind, Error, KeyRange, Result, SERVER_TIME, Scan, Selection, Selector, Source,
    Split, TableName,
};

use crate::failure::{Failure, Task};
use crate::proto::admin::{self, CompactRequest, RegionRequest, StateRequest};
use crate::proto::edits::{self, ColumnValue, Edit, EditRequest, FamilyValue, MiddleKeyRequest};
use crate::proto::master::{self, Namespace, Once, Property, nonce};
use crate::proto::{Method, Object, Part, RegionSpecifier, data};
use crate::scan::Account;
use crate::{Cluster, Table, cell_block};

struct Selected {
    cluster: Cluster,
    table: Table,
    selection: Selection,
    account: Arc<Account>,
}

impl Selector for Selected {
    fn source(&self) -> &dyn Source {
        &self.table
    }

    fn select(&self, scan: &Scan, split: Split) -> BoxStream<'static, Result<CellBatch>> {
        let (name, selection) = (self.table.schema().name.clone(), Some(self.selection.clone()));
        self.cluster.read_selected(name, scan.over(split.ranges), selection, self.account.clone())
    }
}

#[async_trait]
impl Admin for Cluster {
    async fn status(&self) -> Result<String> {
        let status = self.ask_master(&Task::new("read HBase's status"), &master::CLUSTER_STATUS, &()).await?.subject;
        let (backups, live, dead) = (status.backup_masters.len(), status.live_servers.len(), status.dead_servers.len());
        let regions: usize = status.live_servers.iter().map(|server| server.load.regions.len()).sum();
        let load = regions as f64 / live.max(1) as f64;
        Ok(format!("1 active master, {backups} backup masters, {live} servers, {dead} dead, {load:.4} average load"))
    }

    async fn selector(&self, table: &TableName, selection: Selection) -> Result<Arc<dyn Selector>> {
        let table = self.table(table).await?;
        Ok(Arc::new(Selected { cluster: self.clone(), table, selection, account: Arc::default() }))
    }

    /// By the nonce, a server knows a call that it has already applied.
    async fn edit(&self, table: &TableName, edit: CellEdit) -> Result<Bytes> {
        let CellEdit { row, family, qualifier, kind, mut attributes, ttl_millis } = edit;
        let big_endian = |number: i64| Bytes::copy_from_slice(&number.to_be_bytes());
        attributes.extend(ttl_millis.map(|millis| ("_ttl".into(), big_endian(millis))));
        let (kind, value, timestamp) = match kind {
            EditKind::Put { value, timestamp } => (data::PUT, value, timestamp),
            EditKind::Increment(amount) => (edits::INCREMENT, big_endian(amount), SERVER_TIME),
            EditKind::Append(value) => (edits::APPEND, value, SERVER_TIME),
        };
        let edit = Edit {
            row,
            kind,
            family: FamilyValue { name: family, cell: ColumnValue { qualifier, value, timestamp } },
            attributes: attributes.into_iter().map(|(class, value)| Object { class, state: Some(value) }).collect(),
            nonce: nonce(),
        };
        let nonce_group = nonce();
        let attempt = || async {
            let region = self.locate(table, &edit.row).await?;
            let request = EditRequest { region: region.specifier(), edit: edit.clone(), nonce_group };
            let reply = self.call_region(&region, &edits::EDIT, &request).await?;
            let in_block = cell_block::split_first(&reply.cells).map(|(cell, _)| Bytes::copy_from_slice(cell.value));
            match in_block.or_else(|| Some(reply.message.result?.cells.pop()?.value)) {
                None if kind != data::PUT => Err(Failure::garbled(region.server()?, "it has no new value")),
                value => Ok(value.unwrap_or_default()),
            }
        };
        self.retrying(&Task::on_table("write to", table), attempt).await
    }

    async fn flush_regions(&self, table: &TableName, within: &KeyRange) -> Result<()> {
        self.ask_each("flush", table, within, &admin::FLUSH, |region| RegionRequest { region }).await.map(drop)
    }

    async fn compact_regions(
        &self,
        table: &TableName,
        within: &KeyRange,
        family: Option<&str>,
        major: bool,
    ) -> Result<()> {
        let request = |region| CompactRequest { region, major, family: family.map(String::from) };
        self.ask_each("compact", table, within, &admin::COMPACT, request).await.map(drop)
    }

    async fn compactions(&self, table: &TableName) -> Result<(bool, bool)> {
        let request = |region| StateRequest { region, with_compaction: true };
        let verb = "read the compaction state of";
        let states = self.ask_each(verb, table, &KeyRange::ALL, &admin::REGION_STATE, request).await?;
        let any = |bit| states.iter().any(|state| state.compaction & bit != 0);
        Ok((any(1), any(2)))
    }

    async fn middle_key(&self, table: &TableName, key: &[u8]) -> Result<Option<Bytes>> {
        let request = |region| MiddleKeyRequest { region, with_middle_key: true };
        let (_, middle) =
            self.ask_region(&Task::on_table("split", table), table, key, &edits::MIDDLE_KEY, request).await?;
        Ok(middle.key.filter(|key| !key.is_empty()))
    }

    async fn split_at(&self, table: &TableName, key: &[u8]) -> Result<()> {
        self.split(table, key).await
    }

    async fn restore_snapshot(&self, name: &str, table: &TableName) -> Result<()> {
        self.restore(&Task::on_snapshot("restore", name, Some(table)), name, table).await
    }

    async fn namespace_properties(&self, name: &str) -> Result<BTreeMap<String, String>> {
        let all = self.ask_master(&Task::on_namespace("describe", name), &master::NAMESPACES, &()).await?;
        let found = all.items.into_iter().find(|namespace| namespace.name == name);
        let found = found.ok_or_else(|| Error::NotFound(format!("HBase namespace {name}")))?;
        Ok(found.properties.into_iter().map(|property| (property.name, property.value)).collect())
    }

    async fn put_namespace(&self, name: &str, properties: &BTreeMap<String, String>, is_new: bool) -> Result<()> {
        TableName::check_namespace(name)?;
        let properties = properties.clone().into_iter().map(|(name, value)| Property { name, value }).collect();
        let request = Once::new(Namespace { name: name.into(), properties });
        let (verb, method) =
            if is_new { ("create", &master::CREATE_NAMESPACE) } else { ("alter", &master::MODIFY_NAMESPACE) };
        self.run_procedure(&Task::on_namespace(verb, name), method, &request).await
    }
}

impl Cluster {
    /// Asks the regions that hold any key of `within`, one after another.
    async fn ask_each<Q: Part, R: Part>(
        &self,
        verb: &str,
        table: &TableName,
        within: &KeyRange,
        method: &Method<Q, R>,
        request: impl Fn(RegionSpecifier) -> Q + Sync,
    ) -> Result<Vec<R>> {
        let (task, mut answers) = (Task::on_table(verb, table), Vec::new());
        let mut next = Some(within.start.clone());
        while let Some(key) = next.filter(|key| !within.ends_by(key)) {
            let (range, answer) = self.ask_region(&task, table, &key, method, &request).await?;
            answers.push(answer);
            next = range.end;
        }
        Ok(answers)
    }
}
