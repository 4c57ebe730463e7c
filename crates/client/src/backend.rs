//! Namespaces, tables and snapshots.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use skep_model::proto::SnapshotDescription;
use skep_model::{
    Admin, Backend, Error, Region, Result, SnapshotInfo, Source, TableName, TableSchema, Writer, check_name, proto,
};
use url::Url;

use crate::Cluster;
use crate::failure::{Task, missing_table};
use crate::proto::edits::{TRUNCATE, TruncateRequest};
use crate::proto::master::{self, About, DeleteNamespaceRequest, ModifyRequest, Once, OnceAt, nonce, v1};
use crate::table_state::TableState;

const FLUSHED_SNAPSHOT: i32 = 1;

#[async_trait]
impl Backend for Cluster {
    async fn id(&self) -> Result<String> {
        Ok(self.retrying(&Task::new("reach HBase"), || self.landmarks()).await?.id.clone())
    }

    async fn root(&self) -> Result<Url> {
        self.settings().directories.root()
    }

    async fn namespaces(&self) -> Result<Vec<String>> {
        let found = self.ask_master(&Task::new("list HBase's namespaces"), &master::NAMESPACES, &()).await?;
        Ok(sorted(found.items.into_iter().map(|namespace| namespace.name).collect()))
    }

    async fn create_namespace(&self, name: &str) -> Result<()> {
        self.put_namespace(name, &Default::default(), true).await
    }

    async fn delete_namespace(&self, name: &str) -> Result<()> {
        TableName::check_namespace(name)?;
        let request = DeleteNamespaceRequest { name: name.into(), nonce_group: nonce(), nonce: nonce() };
        self.run_procedure(&Task::on_namespace("delete", name), &master::DELETE_NAMESPACE, &request).await
    }

    async fn tables(&self) -> Result<Vec<TableName>> {
        let found = self.ask_master(&Task::new("list HBase's tables"), &master::TABLE_NAMES, &()).await?;
        found.items.iter().map(TableName::try_from).collect::<Result<_>>().map(sorted)
    }

    async fn describe(&self, table: &TableName) -> Result<TableSchema> {
        self.read_schema(&Task::on_table("describe", table), table).await
    }

    async fn regions(&self, table: &TableName) -> Result<Vec<Region>> {
        let task = Task::on_table("list the regions of", table);
        let regions = self.all_regions(&task, table).await?;
        Ok(regions.iter().map(|location| location.to_region()).collect())
    }

    async fn create_table(&self, schema: &TableSchema, splits: &[Bytes]) -> Result<()> {
        self.region_cache().forget_table(&schema.name);
        let request = OnceAt::new(descriptor(schema), splits.to_vec());
        self.run_procedure(&Task::on_table("create", &schema.name), &master::CREATE_TABLE, &request).await
    }

    async fn alter_table(&self, schema: &TableSchema) -> Result<()> {
        let (task, table) = (Task::on_table("alter", &schema.name), proto::TableName::from(&schema.name));
        let request = ModifyRequest { table, schema: descriptor(schema), nonce_group: nonce(), nonce: nonce() };
        if let Some(id) = self.ask_master(&task, &master::MODIFY_TABLE, &request).await?.id {
            return self.await_procedure(&task, id).await;
        }
        // HBase 1 answers before the regions have reopened.
        let request = About { subject: request.table };
        let has_reopened =
            || async { Ok(self.ask_master(&task, &master::ALTER_STATUS, &request).await?.regions_left == 0) };
        self.poll_until(&task, has_reopened).await
    }

    async fn is_enabled(&self, table: &TableName) -> Result<bool> {
        Ok(self.known_state(&Task::on_table("read the state of", table), table).await? == TableState::Enabled)
    }

    async fn set_enabled(&self, table: &TableName, enabled: bool) -> Result<()> {
        let (verb, method, wanted) = match enabled {
            true => ("enable", &master::ENABLE_TABLE, TableState::Enabled),
            false => ("disable", &master::DISABLE_TABLE, TableState::Disabled),
        };
        let task = Task::on_table(verb, table);
        let is_settled = || async {
            Ok(matches!(self.known_state(&task, table).await?, TableState::Enabled | TableState::Disabled))
        };
        self.poll_until(&task, is_settled).await?;
        if self.known_state(&task, table).await? == wanted {
            return Ok(());
        }
        self.region_cache().forget_table(table);
        self.run_procedure(&task, method, &Once::new(table.into())).await
    }

    async fn delete_table(&self, table: &TableName) -> Result<()> {
        self.region_cache().forget_table(table);
        self.run_procedure(&Task::on_table("delete", table), &master::DELETE_TABLE, &Once::new(table.into())).await
    }

    /// The master's own procedure outlives this process, and keeps the table's permissions.
    async fn truncate(&self, table: &TableName, keep_splits: bool) -> Result<()> {
        self.region_cache().forget_table(table);
        let request = TruncateRequest { table: table.into(), keep_splits, nonce_group: nonce(), nonce: nonce() };
        self.run_procedure(&Task::on_table("truncate", table), &TRUNCATE, &request).await
    }

    async fn open(&self, table: &TableName) -> Result<Arc<dyn Source>> {
        Ok(Arc::new(self.table(table).await?))
    }

    async fn writer(&self, table: &TableName) -> Result<Arc<dyn Writer>> {
        Ok(Arc::new(self.table(table).await?))
    }

    async fn snapshots(&self) -> Result<Vec<SnapshotInfo>> {
        let mut found = self.ask_master(&Task::new("list HBase's snapshots"), &master::SNAPSHOTS, &()).await?.items;
        found.sort_by(|a, b| a.name.cmp(&b.name));
        found.iter().map(SnapshotInfo::try_from).collect()
    }

    async fn snapshot(&self, table: &TableName, name: &str, ttl: Option<Duration>) -> Result<()> {
        let request = Once::new(SnapshotDescription {
            kind: Some(FLUSHED_SNAPSHOT),
            // Zero would mean that it never expires.
            ttl_seconds: ttl.map(|ttl| (ttl.as_secs_f64().ceil() as i64).max(1)),
            ..snapshot_named(name, Some(table))?
        });
        let task = Task::on_snapshot("take", name, Some(table));
        self.known_state(&task, table).await?;
        if let Some(id) = self.ask_master(&task, &master::SNAPSHOT, &request).await?.procedure_id {
            return self.await_procedure(&task, id).await;
        }
        let request = About { subject: request.subject };
        let is_done = || async { Ok(self.ask_master(&task, &master::IS_SNAPSHOT_DONE, &request).await?.done) };
        self.poll_until(&task, is_done).await
    }

    async fn delete_snapshot(&self, name: &str) -> Result<()> {
        let request = About { subject: snapshot_named(name, None)? };
        self.ask_master(&Task::on_snapshot("delete", name, None), &master::DELETE_SNAPSHOT, &request).await
    }

    async fn clone_snapshot(&self, name: &str, table: &TableName) -> Result<()> {
        let task = Task::on_snapshot("clone", name, Some(table));
        // The same call would roll an existing table back.
        if self.table_state(&task, table).await?.is_some() {
            return Err(Error::AlreadyExists(format!("HBase table {table}")));
        }
        self.restore(&task, name, table).await
    }
}

impl Cluster {
    /// Rolls the table back to the snapshot, or creates it from that.
    pub(crate) async fn restore(&self, task: &Task, name: &str, table: &TableName) -> Result<()> {
        let subject = snapshot_named(name, Some(table))?;
        self.region_cache().forget_table(table);
        if !self.is_hbase_1(task).await? {
            return self.run_procedure(task, &master::RESTORE, &Once::new(subject)).await;
        }
        let request = About { subject };
        self.ask_master(task, &v1::RESTORE, &request).await?;
        let is_done = || async { Ok(self.ask_master(task, &v1::IS_RESTORE_DONE, &request).await?.done) };
        self.poll_until(task, is_done).await
    }

    async fn known_state(&self, task: &Task, table: &TableName) -> Result<TableState> {
        self.table_state(task, table).await?.ok_or_else(|| missing_table(table))
    }
}

fn sorted<T: Ord>(mut items: Vec<T>) -> Vec<T> {
    items.sort();
    items
}

fn descriptor(schema: &TableSchema) -> proto::TableSchema {
    let mut schema = schema.clone();
    for family in &mut schema.families {
        // HBase 1 has no default for it.
        family.attributes.entry("VERSIONS".into()).or_insert_with(|| "1".into());
    }
    (&schema).into()
}

fn snapshot_named(name: &str, table: Option<&TableName>) -> Result<SnapshotDescription> {
    check_name("snapshot", name)?;
    Ok(SnapshotDescription { name: name.into(), table: table.map(TableName::to_string), ..Default::default() })
}
