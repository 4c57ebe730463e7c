//! ALTER TABLE and ALTER VIEW. Only renaming a table in the warehouse touches its data.

use std::sync::Arc;

use skep_fs::{Url, UrlExt};
use skep_hiveql::ast::{AlterAction, AlterTable, ColumnPosition, Ident, ObjectName};
use skep_hiveql::{At, SqlResult};
use skep_model::{Error, Result};

use super::definition::{self, Holder};
use super::{avro, create, partition_changes, partitions};
use crate::catalog::{Column, Files, Storage, Table};
use crate::context::StatementContext;
use crate::hbase;

pub(super) async fn alter(context: &Arc<StatementContext>, alter: AlterTable) -> SqlResult<()> {
    let AlterTable { name, is_view, partition, action, span } = alter;
    let old = context.table(&name)?;
    if is_view != old.is_view() {
        let (is, verb) = if is_view { ("a table", "TABLE") } else { ("a view", "VIEW") };
        return Err(name.span.invalid(format!("{} is {is}; use ALTER {verb}", old.name)));
    }
    let mut table = old.clone();
    match action {
        AlterAction::Housekeeping | AlterAction::DropConstraint(_) | AlterAction::SetOwner(_) => {}
        // A dry run writes no partitions, so it cannot tell which would exist.
        AlterAction::SetLocation(_) | AlterAction::RenamePartition(_)
            if context.is_dry_run() && !partition.is_empty() =>
        {
            return partitions::named(&table, &partition).map(drop).at(span);
        }
        AlterAction::RenamePartition(to) => return partitions::rename(context, &table, &partition, &to).await.at(span),
        AlterAction::SetBuckets(buckets) => {
            if let Storage::Files(files) = &mut table.storage {
                files.bucket_columns = definition::bucket_columns(buckets, &table.columns)?;
            }
        }
        AlterAction::SetLocation(path) if !partition.is_empty() => {
            return partitions::relocate(context, &table, &partition, &path).at(span);
        }
        _ if !partition.is_empty() => return partition_changes::alter(context, &table, &partition, action).at(span),
        AlterAction::ExchangePartition { partition, source } => {
            return partition_changes::exchange(context, &table, &context.table(&source)?, &partition).await.at(span);
        }
        AlterAction::AddPartitions { if_not_exists, partitions } => {
            return partitions::add(context, &table, partitions, if_not_exists).await.at(span);
        }
        AlterAction::DropPartitions { if_exists, partitions, .. } => {
            return partitions::drop(context, &table, &partitions, if_exists).await.at(span);
        }
        AlterAction::Rename(new_name) => return rename(context, table, &new_name).await.at(new_name.span),
        AlterAction::AddConstraint(constraint) => definition::check_constraint(&constraint)?,
        AlterAction::SetProperties(given) => definition::add_properties(&mut table, given)?,
        AlterAction::UnsetProperties { if_exists, keys } => {
            for key in keys {
                if table.properties.remove(&key.value).is_none() && !if_exists {
                    return Err(key.span.error(Error::NotFound(format!("property {} of {}", key.value, table.name))));
                }
            }
        }
        AlterAction::SetSerdeProperties(given) => table.serde_properties.extend(definition::properties(given)?),
        AlterAction::UnsetSerdeProperties(keys) => {
            table.serde_properties.retain(|name, _| keys.iter().all(|key| key.value != *name))
        }
        AlterAction::SetSerde { .. } | AlterAction::SetFileFormat { .. } => {
            let Storage::Files(files) = &mut table.storage else {
                return Err(span.invalid(format!("{} is not a table of files", old.name)));
            };
            let storage = new_storage(context, files.storage()?, &action).at(span)?;
            partition_changes::pin_formats(context, &old.name, files.storage()?)?;
            files.set_storage(storage);
            if let AlterAction::SetSerde { properties, .. } = action {
                table.serde_properties.extend(definition::properties(properties)?);
            }
        }
        AlterAction::SetLocation(path) => match &mut table.storage {
            Storage::Hbase(hbase) => hbase.quorum = Some(create::quorum(path)?),
            Storage::Files(files) => {
                partitions::pin_locations(context, &old.name, files)?;
                files.location = context.files.parse(&path.value).at(path.span)?;
                files.created_directory =
                    !context.is_dry_run() && context.warehouse()?.create_directory(&files.location).await?;
            }
            Storage::View(_) => return Err(span.invalid("a view has no location")),
        },
        AlterAction::AddColumns { columns, .. } => table.columns.extend(columns.into_iter().map(definition::column)),
        AlterAction::ReplaceColumns { columns, .. } => {
            table.columns = columns.into_iter().map(definition::column).collect()
        }
        AlterAction::ChangeColumn { old, new, position, .. } => {
            let was_at = position_of(&table.columns, &old)?;
            let was = table.columns.remove(was_at);
            let at = match position {
                None => was_at,
                Some(ColumnPosition::First) => 0,
                Some(ColumnPosition::After(name)) => position_of(&table.columns, &name)? + 1,
            };
            let new = definition::column(new);
            table.columns.insert(at, Column { comment: new.comment.or(was.comment), ..new });
        }
        AlterAction::SetQuery(query) => (table.columns, table.storage) = create::view_of(context, &table.name, *query)?,
    }
    avro::apply_schemas(context, &mut table, &old.all_properties()).await.at(span)?;
    definition::check(context, &table).at(span)?;
    if !context.is_dry_run() {
        hbase::rebind(context, &old, &mut table).await.at(span)?;
    }
    Ok(context.catalog().update_table(&old.name, &table)?)
}

fn position_of(columns: &[Column], name: &Ident) -> SqlResult<usize> {
    let missing = || name.span.error(Error::NotFound(format!("column {}", name.name)));
    columns.iter().position(|column| column.field.name == name.name).ok_or_else(missing)
}

/// What SET SERDE or SET FILEFORMAT makes of `old`.
pub(super) fn new_storage(
    context: &StatementContext,
    old: skep_formats::Storage,
    action: &AlterAction,
) -> SqlResult<skep_formats::Storage> {
    match action.clone() {
        AlterAction::SetSerde { class, .. } => {
            skep_formats::Storage::named(Some(old.input_format_class()), Some(&class.value)).at(class.span)
        }
        AlterAction::SetFileFormat { storage, serde } => {
            let serde = serde.map(|class| skep_hiveql::ast::RowFormat::Serde { class, properties: Vec::new() });
            match definition::holder(&context.config, serde, Some(storage))? {
                (Holder::Files(storage), _) => Ok(storage),
                _ => Err(Error::Invalid("a table of files cannot become an HBase table".into()).into()),
            }
        }
        _ => Ok(old),
    }
}

/// As in Hive, a managed table in the warehouse takes its directory along, which frees the old name's.
async fn rename(context: &StatementContext, mut table: Table, new_name: &ObjectName) -> Result<()> {
    let old_name = std::mem::replace(&mut table.name, context.full_name(new_name));
    definition::check_identifier(&table.name.table)?;
    let default_dir = |name: &crate::catalog::FullName| {
        context.database_dir(&context.catalog().database(&name.database)?)?.child(&name.table)
    };
    let (from, to) = (default_dir(&old_name)?, default_dir(&table.name)?);
    if context.catalog().find_table(&table.name)?.is_some() {
        return Err(Error::AlreadyExists(format!("table {}", table.name)));
    }
    match &mut table.storage {
        _ if context.is_dry_run() => context.catalog().update_table(&old_name, &table),
        Storage::Files(files)
            if !table.external && files.location == from && context.files.same_file_system(&from, &to) =>
        {
            let old = files.clone();
            files.location = to.clone();
            move_directory(context, &old, &from, &to, || context.catalog().update_table(&old_name, &table)).await
        }
        _ => context.catalog().update_table(&old_name, &table),
    }
}

/// Moves the directory of a table or partition, and moves it back if `record` fails.
pub(super) async fn move_directory(
    context: &StatementContext,
    files: &Files,
    from: &Url,
    to: &Url,
    record: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let warehouse = context.warehouse()?;
    // Waits for the table's writers, and finishes what a killed one left.
    warehouse.begin(&crate::files::table_dir(files)).await?.abort().await?;
    if let Some(parent) = to.parent() {
        warehouse.create_directory(&parent).await?;
    }
    context.files.rename(from, to).await?;
    let recorded = record();
    if recorded.is_err() {
        context.files.rename(to, from).await?;
    }
    recorded
}
