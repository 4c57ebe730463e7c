//! Which source a read uses, and the snapshots that skep takes for itself.

use std::time::Duration;

use skep_fs::{Url, UrlExt, found};
use skep_hiveql::ast::AsOf;
use skep_model::{Backend, Config, Error, Result, TableName};
use skep_snapshot::Root;
use uuid::Uuid;

use super::place::{self, Place, ROOT_DIR};
use super::sources::{SourceSpec, Temporary};
use crate::catalog::{Binding, HBase, OwnSnapshot, Table};
use crate::context::StatementContext;
use crate::settings::known::{READ_MODE, SNAPSHOT_EXPIRY, SNAPSHOT_LABELS};

const SNAPSHOT_NAME: &str = "hive.hbase.snapshot.name";

/// After this HBase itself removes a snapshot whose reader was killed.
const TEMPORARY_LIFE: Duration = Duration::from_secs(24 * 3600);

/// A named snapshot is read with no call to any server.
pub(super) async fn choose_source(
    context: &StatementContext,
    table: &Table,
    hbase: &HBase,
    as_of: Option<&AsOf>,
) -> Result<SourceSpec> {
    let config = place::config(context, table, hbase);
    let from_files = |root: &Root, name| SourceSpec::Snapshot {
        root: root.url().clone(),
        name,
        now_millis: SNAPSHOT_EXPIRY.is(&config, "now").then_some(context.now_millis),
        ignore_labels: SNAPSHOT_LABELS.is(&config, "true"),
    };
    let only_snapshots = matches!(hbase.binding, Binding::Snapshots { .. });
    let unless_only = || config.get(SNAPSHOT_NAME).filter(|_| only_snapshots).map(|name| name.trim().to_owned());
    if let Some(name) = named(context, &config, as_of).or_else(unless_only) {
        let root = root(context, table, hbase, &config).await?;
        let of = root.describe(&name).await?.table;
        if of == hbase.table {
            return Ok(from_files(&root, name));
        }
        let mismatch = format!("snapshot {name} is of HBase table {of}, and {} uses {}", table.name, hbase.table);
        if matches!(as_of, Some(AsOf::Version(_))) || only_snapshots {
            return Err(Error::Invalid(mismatch));
        }
        context.sources.notify_once(context, format!("{mismatch}, so it is not read from that snapshot"));
    }
    if only_snapshots {
        let root = root(context, table, hbase, &config).await?;
        let mut names = snapshots_of(&root, &hbase.table).await?;
        if names.len() > 1 {
            let (root, names) = (root.url().to_hadoop(), names.join(", "));
            return Err(Error::Invalid(format!(
                "{root} has several snapshots of {}; SET {SNAPSHOT_NAME} to one of {names}",
                hbase.table
            )));
        }
        return Ok(from_files(&root, names.remove(0)));
    }
    let place = Place::bound(context, table, hbase).await?;
    // The embedded store's view of a table is already as fixed as a snapshot.
    if READ_MODE.is(&config, "snapshot") && place != Place::Embedded && !context.changes_rows {
        let backend = place.backend(context)?;
        let root = Root::new(context.files.clone(), backend.root().await?);
        check_owner(&root, table, hbase, true).await?;
        if !context.sources.is_plan_only() {
            return Ok(from_files(&root, take_temporary(context, backend, hbase).await?));
        }
        context
            .sources
            .notify_once(context, format!("{} is planned as live; running it will take a snapshot", table.name));
    }
    Ok(SourceSpec::Live { place, table: hbase.table.clone() })
}

/// An UPDATE or a DELETE chooses its rows by what the tables hold now, so no setting makes it read a snapshot.
pub(super) fn named(context: &StatementContext, config: &Config, as_of: Option<&AsOf>) -> Option<String> {
    match as_of {
        Some(AsOf::Version(name)) => Some(name.clone()),
        _ => config.get(SNAPSHOT_NAME).filter(|_| !context.changes_rows).map(|name| name.trim().to_owned()),
    }
}

/// Where the table's named snapshots are.
async fn root(context: &StatementContext, table: &Table, hbase: &HBase, config: &Config) -> Result<Root> {
    let at = |url| Root::new(context.files.clone(), url);
    // The user may point at an export or at another cluster's copy on purpose. A site file may not.
    if let Some(path) =
        config.get(ROOT_DIR).filter(|_| context.session.settings.is_explicit(ROOT_DIR, &table.all_properties()))
    {
        return Ok(at(context.files.parse(&path)?));
    }
    match (&hbase.binding, Place::of(context, table, hbase)?) {
        (Binding::Snapshots { root }, _) => Ok(at(root.clone())),
        (Binding::Cluster { .. }, place @ (Place::Cluster(_) | Place::Snapshots(_))) => {
            let root = at(if let Place::Snapshots(url) = place { url } else { place.backend(context)?.root().await? });
            check_owner(&root, table, hbase, false).await?;
            Ok(root)
        }
        _ => Ok(at(Place::bound(context, table, hbase).await?.backend(context)?.root().await?)),
    }
}

async fn check_owner(root: &Root, table: &Table, hbase: &HBase, needs_id: bool) -> Result<()> {
    let dir = root.url().to_hadoop();
    let id = match root.cluster_id().await {
        // A secured HBase keeps that file to itself, even from users who may read its tables' files.
        Err(Error::Denied(_)) => return Ok(()),
        id => id?,
    };
    match id {
        Some(id) if id != hbase.binding.id() => Err(Error::Invalid(format!(
            "{ROOT_DIR}, {dir}, belongs to the cluster with id {id}, and {} was created on {}",
            table.name, hbase.binding
        ))),
        None if needs_id => {
            Err(Error::Invalid(format!("{ROOT_DIR}, {dir}, is no cluster's root here: it has no hbase.id")))
        }
        _ => Ok(()),
    }
}

/// At least one.
async fn snapshots_of(root: &Root, table: &TableName) -> Result<Vec<String>> {
    let (ours, others): (Vec<_>, Vec<_>) =
        root.list().await?.into_iter().partition(|snapshot| snapshot.table == *table);
    if ours.is_empty() {
        let hint =
            others.first().map(|other| format!("; {} there is of {}: set hbase.table.name", other.name, other.table));
        let (dir, hint) = (root.url().to_hadoop(), hint.unwrap_or_default());
        return Err(Error::Invalid(format!(
            "no cluster is named, and {dir} has no snapshot of HBase table {table}{hint}"
        )));
    }
    Ok(ours.into_iter().map(|snapshot| snapshot.name).collect())
}

/// The check of a CREATE that has only snapshots to look at: one of them must have the mapped families.
pub(super) async fn check_exported(
    context: &StatementContext,
    url: &Url,
    table: &TableName,
    families: &[String],
) -> Result<()> {
    let root = Root::new(context.files.clone(), url.clone());
    let mut outcome = Ok(());
    for name in snapshots_of(&root, table).await? {
        let schema = root.schema(&name).await?;
        outcome = families.iter().try_for_each(|family| schema.family(family).map(drop));
        if outcome.is_ok() {
            break;
        }
    }
    outcome
}

async fn take_temporary(
    context: &StatementContext,
    backend: std::sync::Arc<dyn Backend>,
    hbase: &HBase,
) -> Result<String> {
    let mut taken = context.sources.taken.lock().await;
    let key = (hbase.binding.id().to_owned(), hbase.table.clone());
    if let Some(name) = taken.get(&key) {
        return Ok(name.clone());
    }
    let owner = context.scratch()?.owner().to_owned();
    let name = reserve(context, &*backend, &hbase.table, "reading", TEMPORARY_LIFE, Some(owner)).await?;
    context.sources.temporary.lock().push(Temporary { backend: backend.clone(), name: name.clone() });
    context.progress().begin("taking a snapshot");
    backend.snapshot(&hbase.table, &name, Some(TEMPORARY_LIFE)).await?;
    taken.insert(key, name.clone());
    Ok(name)
}

/// One that was cut short may still be completed by the master, so it stays in the journal for a later sweep.
pub(super) async fn remove_temporary(context: &StatementContext, snapshot: &Temporary, was_completed: bool) {
    let remove = async {
        if found(snapshot.backend.delete_snapshot(&snapshot.name).await)?.is_some() || was_completed {
            context.catalog().forget_snapshot(&snapshot.name)?;
        }
        Ok::<_, Error>(())
    };
    if let Err(cause) = remove.await {
        context.notify(format!("snapshot {} could not be removed, so a later run will: {cause}", snapshot.name));
    }
}

/// Journals a unique name for a snapshot that is about to be taken.
pub(super) async fn reserve(
    context: &StatementContext,
    backend: &dyn Backend,
    table: &TableName,
    purpose: &str,
    life: Duration,
    owner: Option<String>,
) -> Result<String> {
    sweep(context, backend).await?;
    let time = chrono::DateTime::from_timestamp_millis(context.now_millis).unwrap_or_default().format("%Y%m%d_%H%M%S");
    let table = table.to_string().replace(':', "_");
    let name = format!("skep_{purpose}_{table:.100}_{time}_{:.8}", Uuid::new_v4().simple().to_string());
    let expires_millis = context.now_millis + life.as_millis() as i64;
    context.catalog().remember_snapshot(&OwnSnapshot {
        name: name.clone(),
        cluster_id: backend.id().await?,
        owner,
        expires_millis,
    })?;
    Ok(name)
}

/// Removes this cluster's journalled snapshots whose reader has died or whose time is up.
pub(super) async fn sweep(context: &StatementContext, backend: &dyn Backend) -> Result<()> {
    let cluster_id = backend.id().await?;
    for snapshot in context.catalog().own_snapshots()?.into_iter().filter(|snapshot| snapshot.cluster_id == cluster_id)
    {
        let is_due = match &snapshot.owner {
            Some(owner) => !context.scratch()?.is_alive(owner),
            None => snapshot.expires_millis < context.now_millis,
        };
        if is_due {
            match found(backend.delete_snapshot(&snapshot.name).await) {
                Ok(_) => context.catalog().forget_snapshot(&snapshot.name)?,
                Err(cause) => {
                    context.notify(format!("the old snapshot {} could not be removed: {cause}", snapshot.name))
                }
            }
        }
    }
    Ok(())
}
