//! ALTER TABLE for what a partition has of its own: its format, and the table that it belongs to.

use skep_formats::Storage;
use skep_hiveql::SqlResult;
use skep_hiveql::ast::{AlterAction, ColumnDef, PartitionValue};
use skep_model::{Error, Result};

use super::alter::{move_directory, new_storage};
use super::partitions::{find, label, matching, partitioned};
use crate::catalog::{self, Files, FullName, Partition, Table};
use crate::context::StatementContext;
use crate::files::{partition_dir, table_dir};

/// `ALTER TABLE … PARTITION (…) action`. Columns and properties are always the table's, so they can only be confirmed.
pub(super) fn alter(
    context: &StatementContext,
    table: &Table,
    spec: &[PartitionValue],
    action: AlterAction,
) -> SqlResult<()> {
    let files = partitioned(table)?;
    let has_column =
        |new: &ColumnDef| table.columns.iter().any(|it| it.field.name == new.name.name && it.field.ty == new.ty);
    let is_as_table = match &action {
        AlterAction::SetFileFormat { .. } => true,
        AlterAction::SetSerde { properties, .. } | AlterAction::SetSerdeProperties(properties) => {
            properties.iter().all(|it| table.serde_properties.get(&it.key) == Some(&it.value))
        }
        AlterAction::AddColumns { columns, .. } | AlterAction::ReplaceColumns { columns, .. } => {
            columns.iter().all(has_column)
        }
        AlterAction::ChangeColumn { new, .. } => has_column(new),
        _ => false,
    };
    if !is_as_table {
        return Err(Error::Unsupported("a partition with other columns or properties than its table".into()).into());
    }
    // A dry run writes no partitions, so it cannot tell which would exist.
    if context.is_dry_run() || !matches!(action, AlterAction::SetFileFormat { .. } | AlterAction::SetSerde { .. }) {
        return matching(context, table, spec).map(drop);
    }
    let Some(old) = find(context, table, spec)? else { return Ok(()) };
    let storage = new_storage(context, old.storage.unwrap_or(files.storage()?), &action)?;
    let new = Partition { storage: Some(storage), ..old.clone() };
    Ok(context.catalog().change_partitions(&table.name, &[old], &[new])?)
}

/// Gives each partition its format in full, so that it keeps that when its table's changes.
pub(super) fn pin_formats(context: &StatementContext, name: &FullName, storage: Storage) -> Result<()> {
    let old = context.catalog().partitions(name)?;
    let pinned = |old: &Partition| Partition { storage: old.storage.or(Some(storage)), ..old.clone() };
    context.catalog().change_partitions(name, &old, &Vec::from_iter(old.iter().map(pinned)))
}

/// EXCHANGE PARTITION: moves the matching partitions of `source`, with their directories, into `target`.
pub(super) async fn exchange(
    context: &StatementContext,
    target: &Table,
    source: &Table,
    spec: &[PartitionValue],
) -> SqlResult<()> {
    let (from, to) = (partitioned(source)?, partitioned(target)?);
    let keys = |files: &Files| catalog::fields(&files.partition_columns);
    if source.fields() != target.fields() || keys(from) != keys(to) {
        Err(Error::Invalid(format!("{} and {} must have the same columns", source.name, target.name)))?;
    }
    let moved = matching(context, source, spec)?;
    if context.is_dry_run() {
        return Ok(());
    }
    if moved.is_empty() {
        Err(Error::NotFound(format!("such a partition of {}", source.name)))?;
    }
    if let Some(taken) = matching(context, target, spec)?.first() {
        Err(Error::AlreadyExists(label(target, taken)))?;
    }
    for old in &moved {
        // The target may later delete them, so only files that the source could delete may go.
        context.warehouse()?.check_overwrite(&table_dir(from), &partition_dir(from, old)?).await?;
    }
    for old in moved {
        let storage = Some(old.storage.unwrap_or(from.storage()?));
        let new = Partition { values: old.values.clone(), location: None, storage };
        let (old_dir, new_dir) = (partition_dir(from, &old)?, partition_dir(to, &new)?);
        let record = || {
            context.catalog().change_partitions(&target.name, &[], &[new])?;
            context.catalog().change_partitions(&source.name, &[old], &[])
        };
        move_directory(context, from, &old_dir, &new_dir, record).await?;
    }
    Ok(())
}
