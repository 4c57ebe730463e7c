//! Creating, emptying and deleting HBase tables. Nothing is deleted without proof of ownership and a snapshot.

use skep_fs::found;
use skep_load::Sorted;
use skep_model::{Backend, Error, Result, SAFETY_SNAPSHOT_LIFE, TableSchema, disable_behind_snapshot};
use uuid::Uuid;

use super::place::ROOT_DIR;
use super::shape::{self, FROM_SNAPSHOT};
use super::{Place, snapshots};
use crate::catalog::{Binding, HBase, Storage, Table};
use crate::context::StatementContext;

/// The descriptor's attribute that holds the token of the catalog table which created it.
const OWNER: &str = "skep.owner";

/// Adopts the HBase table or creates it, and returns `hbase` with where it is and whether it is ours.
/// `rows` are those of a CREATE … AS SELECT, which adopts nothing.
pub(crate) async fn create_or_adopt(
    context: &StatementContext,
    table: &Table,
    mut hbase: HBase,
    rows: Option<&Sorted>,
) -> Result<HBase> {
    let families = super::mapping(context, table)?.families();
    let mut place = Place::of(context, table, &hbase)?;
    if let Place::Snapshots(root) = &place {
        match snapshots::check_exported(context, root, &hbase.table, &families).await {
            Ok(()) if rows.is_none() => return Ok(HBase { binding: place.binding(context).await?, ..hbase }),
            // A script that has SET the root to read an export may still make tables of its own.
            _ if !table.external && context.session.settings.is_explicit(ROOT_DIR, &Default::default()) => {
                place = Place::Embedded
            }
            checked => checked?,
        }
    }
    hbase.binding = place.binding(context).await?;
    let backend = place.backend(context)?;
    let name = &hbase.table;
    context.resources.touched.hbase_table(name);
    let properties = table.all_properties();
    if let Some(existing) = found(visible_schema(&*backend, name).await)? {
        if properties.contains_key(FROM_SNAPSHOT) || rows.is_some() {
            return Err(Error::AlreadyExists(format!("HBase table {name}")));
        }
        families.iter().try_for_each(|family| existing.family(family).map(drop))?;
        if !table.external {
            context.notify(format!("HBase table {name} exists and is adopted; DROP will leave it"));
        }
        if properties.keys().any(|name| shape::is_shaping(name)) {
            context.notify(format!("HBase table {name} exists, so its regions and families stay as they are"));
        }
        return Ok(hbase);
    }

    let (mut schema, splits) = shape::new_table(name, &families, &properties, rows)?;
    if !backend.namespaces().await?.iter().any(|namespace| namespace == name.namespace()) {
        backend.create_namespace(name.namespace()).await?;
        context.notify(format!("created the HBase namespace {}", name.namespace()));
    }
    let token = Uuid::new_v4().to_string();
    if let Some(snapshot) = properties.get(FROM_SNAPSHOT) {
        backend.clone_snapshot(snapshot, name).await?;
        schema = backend.describe(name).await?;
        schema.attributes.insert(OWNER.into(), token.clone());
        backend.alter_table(&schema).await?;
    } else {
        schema.attributes.insert(OWNER.into(), token.clone());
        backend.create_table(&schema, &splits).await?;
        if table.external {
            context.notify(format!("HBase table {name} did not exist, so it was created in {}", hbase.binding));
        }
    }
    Ok(HBase { owner_token: Some(token), ..hbase })
}

/// A user who may only read or write a table can map it all the same.
async fn visible_schema(backend: &dyn Backend, name: &skep_model::TableName) -> Result<TableSchema> {
    match backend.describe(name).await {
        Err(Error::Denied(_)) => Ok(TableSchema::undescribed(name.clone())),
        described => described,
    }
}

/// After an ALTER that points a table at another cluster or HBase table, binds it to that one.
pub(crate) async fn rebind(context: &StatementContext, old: &Table, table: &mut Table) -> Result<()> {
    let (Storage::Hbase(was), Storage::Hbase(hbase)) = (&old.storage, &table.storage) else { return Ok(()) };
    let mut hbase = hbase.clone();
    let (before, after) = (old.all_properties(), table.all_properties());
    if super::NAME_PROPERTIES.iter().any(|name| before.get(*name) != after.get(*name)) {
        hbase.table = super::table_name(table)?;
    }
    let wanted_id = table.properties.remove(super::CLUSTER_ID);
    let place = Place::of(context, table, &hbase)?;
    let is_moved = place.address()? != Place::of(context, old, was)?.address()? || hbase.table != was.table;
    if wanted_id.is_none() && !is_moved {
        return Ok(());
    }
    hbase.binding = place.binding(context).await?;
    if wanted_id.is_some_and(|id| id != hbase.binding.id()) {
        return Err(Error::Invalid(format!("the settings name {}, which has another id", hbase.binding)));
    }
    let families = super::mapping(context, table)?.families();
    match &place {
        Place::Snapshots(root) => snapshots::check_exported(context, root, &hbase.table, &families).await?,
        _ => {
            let schema = visible_schema(&*place.backend(context)?, &hbase.table).await?;
            families.iter().try_for_each(|family| schema.family(family).map(drop))?;
        }
    }
    context.notify(format!("{} now uses HBase table {} in {}", table.name, hbase.table, hbase.binding));
    table.storage = Storage::Hbase(hbase);
    Ok(())
}

/// Removes the HBase table of a CREATE that failed later on, if that statement made it.
pub(crate) async fn undo_create(context: &StatementContext, table: &Table, hbase: &HBase) -> Result<()> {
    if hbase.owner_token.is_none() {
        return Ok(());
    }
    let backend = Place::bound(context, table, hbase).await?.backend(context)?;
    if is_owner(hbase, &backend.describe(&hbase.table).await?) {
        backend.set_enabled(&hbase.table, false).await?;
        backend.delete_table(&hbase.table).await?;
    }
    Ok(())
}

/// Whether DROP needs to ask HBase at all.
pub(crate) fn may_delete(table: &Table, hbase: &HBase) -> bool {
    let may_own = table.is_purged_on_drop() || (!table.external && hbase.owner_token.is_some());
    may_own && !matches!(hbase.binding, Binding::Snapshots { .. })
}

/// Deletes the HBase table if that is this catalog table's right, and otherwise leaves it.
pub(crate) async fn drop_data(context: &StatementContext, table: &Table, hbase: &HBase) -> Result<()> {
    let name = &hbase.table;
    if !may_delete(table, hbase) {
        if !table.external {
            context.notify(format!("HBase table {name} stays: {} did not create it", table.name));
        }
        return Ok(());
    }
    let backend = Place::bound(context, table, hbase).await?.backend(context)?;
    let Some(schema) = found(backend.describe(name).await)? else { return Ok(()) };
    match obstacle(context, table, hbase, &schema)? {
        Some(reason) => context.notify(format!("HBase table {name} stays: {reason}")),
        None => remove_behind_snapshot(context, &*backend, hbase, "dropped", backend.delete_table(name)).await?,
    }
    Ok(())
}

/// Deletes every row and keeps the regions.
pub(crate) async fn truncate(context: &StatementContext, table: &Table, hbase: &HBase) -> Result<()> {
    let name = &hbase.table;
    let backend = Place::bound(context, table, hbase).await?.backend(context)?;
    let schema = backend.describe(name).await?;
    if let Some(reason) = obstacle(context, table, hbase, &schema)? {
        return Err(Error::Invalid(format!("TRUNCATE would empty HBase table {name}, but {reason}")));
    }
    remove_behind_snapshot(context, &*backend, hbase, "truncated", backend.truncate(name, true)).await
}

/// Why this catalog table may not delete the HBase table's rows.
fn obstacle(context: &StatementContext, table: &Table, hbase: &HBase, schema: &TableSchema) -> Result<Option<String>> {
    if !table.is_purged_on_drop() {
        if table.external {
            return Ok(Some(format!("{} is external, and external.table.purge is not set", table.name)));
        }
        if !is_owner(hbase, schema) {
            return Ok(Some(format!("{} did not create it", table.name)));
        }
    }
    let shares = |other: &Table| match &other.storage {
        Storage::Hbase(theirs) => {
            (&other.name, other.temporary) != (&table.name, table.temporary)
                && theirs.table == hbase.table
                && theirs.binding.is_same_place(&hbase.binding)
        }
        _ => false,
    };
    Ok(context.catalog().tables(None)?.into_iter().find(shares).map(|other| format!("{} also uses it", other.name)))
}

fn is_owner(hbase: &HBase, schema: &TableSchema) -> bool {
    hbase.owner_token.is_some() && schema.attributes.get(OWNER) == hbase.owner_token.as_ref()
}

async fn remove_behind_snapshot(
    context: &StatementContext,
    backend: &dyn Backend,
    hbase: &HBase,
    how: &str,
    remove: impl Future<Output = Result<()>>,
) -> Result<()> {
    let name = &hbase.table;
    let snapshot = snapshots::reserve(context, backend, name, how, SAFETY_SNAPSHOT_LIFE, None).await?;
    disable_behind_snapshot(backend, name, &snapshot).await?;
    remove
        .await
        .inspect_err(|_| context.notify(format!("snapshot {snapshot} keeps the rows of HBase table {name}")))?;
    let in_shell = match hbase.binding {
        Binding::Cluster { .. } => format!(", or run clone_snapshot '{snapshot}', 'NEW_TABLE' in HBase's shell"),
        _ => String::new(),
    };
    context.notify(format!(
        "{how} HBase table {name}. Snapshot {snapshot} keeps its rows for 7 days: to restore them, \
         CREATE a table with TBLPROPERTIES ('{FROM_SNAPSHOT}' = '{snapshot}'){in_shell}"
    ));
    Ok(())
}
