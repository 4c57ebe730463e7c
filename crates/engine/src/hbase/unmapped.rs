//! Opens an HBase table that is named by its own name, and needs no table in the catalog.

use skep_hiveql::ast::AsOf;
use skep_model::{Result, TableName};
use skep_snapshot::Root;

use super::sources::SourceSpec;
use super::{Place, snapshots};
use crate::catalog::{Binding, FullName, HBase, Storage, Table};
use crate::context::StatementContext;

/// The source that the session's settings choose, by the same rules as for a mapped table.
pub(super) async fn choose_source(
    context: &StatementContext,
    name: &TableName,
    as_of: Option<&AsOf>,
) -> Result<SourceSpec> {
    let mut hbase = HBase { table: name.clone(), binding: Binding::Embedded, owner_token: None, quorum: None };
    let table = Table {
        name: FullName { database: name.namespace().into(), table: name.name().into() },
        external: true,
        temporary: true,
        created_millis: context.now_millis,
        columns: Vec::new(),
        properties: Default::default(),
        serde_properties: Default::default(),
        storage: Storage::Hbase(hbase.clone()),
    };
    let place = Place::of(context, &table, &hbase)?;
    hbase.binding = match root_of_named_snapshot(context, &place, name, as_of).await? {
        Some(root) => Binding::Snapshots { root: root.url().clone() },
        None => place.binding(context).await?,
    };
    snapshots::choose_source(context, &table, &hbase, as_of).await
}

/// A named snapshot is read with no call to any server, so the cluster is not asked for its id.
async fn root_of_named_snapshot(
    context: &StatementContext,
    place: &Place,
    table: &TableName,
    as_of: Option<&AsOf>,
) -> Result<Option<Root>> {
    let (Some(snapshot), Place::Cluster(_)) = (snapshots::named(context, &context.config, as_of), place) else {
        return Ok(None);
    };
    let root = Root::new(context.files.clone(), place.backend(context)?.root().await?);
    Ok((root.describe(&snapshot).await?.table == *table).then_some(root))
}
