//! DROP and TRUNCATE of tables and views.

use skep_fs::UrlExt;
use skep_hiveql::ast::{ObjectName, PartitionValue};
use skep_hiveql::{At, SqlResult};
use skep_model::{Error, Result};
use skep_warehouse::Change;

use super::partitions;
use crate::catalog::{Files, Partition, Storage, Table};
use crate::context::StatementContext;
use crate::settings::flag;
use crate::{files, hbase};

pub(super) async fn by_name(
    context: &StatementContext,
    name: &ObjectName,
    is_view: bool,
    if_exists: bool,
) -> SqlResult<()> {
    let full_name = context.full_name(name);
    let _lock = if context.is_dry_run() { None } else { Some(context.lock_name(&full_name).await?) };
    let Some(found) = context.catalog().find_table(&full_name)? else {
        let is_fine = if_exists || flag(&context.config, "hive.exec.drop.ignorenonexistent", true)?;
        return if is_fine { Ok(()) } else { Err(name.span.error(Error::NotFound(format!("table {full_name}")))) };
    };
    match (found.is_view(), is_view) {
        (true, false) | (false, true) if if_exists => Ok(()),
        (true, false) => Err(name.span.invalid(format!("{full_name} is a view; use DROP VIEW"))),
        (false, true) => Err(name.span.invalid(format!("{full_name} is a table; use DROP TABLE"))),
        _ => table(context, &found).await.at(name.span),
    }
}

pub(super) fn may_delete_hbase_table(table: &Table) -> bool {
    matches!(&table.storage, Storage::Hbase(hbase) if hbase::may_delete(table, hbase))
}

pub(super) async fn table(context: &StatementContext, table: &Table) -> Result<()> {
    match &table.storage {
        _ if context.is_dry_run() => {}
        Storage::View(_) => {}
        Storage::Hbase(hbase) => hbase::drop_data(context, table, hbase).await?,
        Storage::Files(files) => remove_files(context, table, files, &files.location).await?,
    }
    context.catalog().drop_table(&table.name)
}

/// Deletes the directory of a table or of one of its partitions, where that is the table's right.
pub(super) async fn remove_files(
    context: &StatementContext,
    table: &Table,
    files: &Files,
    dir: &skep_fs::Url,
) -> Result<()> {
    if context.is_dry_run() || (table.external && !table.is_purged_on_drop()) {
        return Ok(());
    }
    let shares = |other: &Table| match &other.storage {
        Storage::Files(theirs) => {
            other.name != table.name && theirs.location.is_within(dir) && theirs.created_directory
        }
        _ => false,
    };
    if let Some(other) = context.catalog().tables(None)?.into_iter().find(shares) {
        context.notify(format!("the files in {} stay: table {} lies there too", dir.to_hadoop(), other.name));
    } else if !context.warehouse()?.remove(&files::table_dir(files), dir, table.is_purged_on_drop()).await? {
        context.notify(format!("the files in {} stay: skep did not create that directory", dir.to_hadoop()));
    }
    Ok(())
}

/// The table, and those of its partitions that are to be emptied.
pub(super) fn truncatable(
    context: &StatementContext,
    name: &ObjectName,
    partition: &[PartitionValue],
) -> SqlResult<(Table, Vec<Partition>)> {
    let table = context.table(name)?;
    let chosen = partitions::matching(context, &table, partition).at(name.span)?;
    if table.is_view() {
        return Err(name.span.invalid(format!("{} is a view", table.name)));
    }
    if table.external && !table.is_purged_on_drop() {
        return Err(name.span.invalid(format!("{} is external, and external.table.purge is not set", table.name)));
    }
    Ok((table, chosen))
}

pub(super) async fn truncate(
    context: &StatementContext,
    name: &ObjectName,
    partition: &[PartitionValue],
) -> SqlResult<()> {
    let (table, chosen) = truncatable(context, name, partition)?;
    match &table.storage {
        Storage::View(_) => Ok(()),
        Storage::Hbase(hbase) => hbase::truncate(context, &table, hbase).await.at(name.span),
        Storage::Files(files) => {
            let dirs = if files.partition_columns.is_empty() {
                vec![files.location.clone()]
            } else {
                chosen.iter().map(|partition| files::partition_dir(files, partition)).collect::<Result<_>>()?
            };
            let changes = dirs.into_iter().map(|dir| Change { dir, files: Vec::new(), overwrite: true }).collect();
            let committed = context.warehouse()?.begin(&files::table_dir(files)).await?.commit(changes).await?;
            files::report(context, committed);
            Ok(())
        }
    }
}
