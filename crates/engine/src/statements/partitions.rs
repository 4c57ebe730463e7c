//! PARTITION clauses, and the statements that list, add and drop partitions.

use std::cmp::Ordering;
use std::collections::HashSet;

use arrow::array::make_comparator;
use skep_fs::UrlExt;
use skep_hiveql::ast::{Comparison, Expr, ExprKind, Literal, PartitionSpec, PartitionValue, Text};
use skep_hiveql::{At, SqlResult};
use skep_model::{Error, Result};
use skep_types::Field;

use super::alter::move_directory;
use super::drop::remove_files;
use crate::catalog::{Files, FullName, Partition, Storage, Table};
use crate::context::StatementContext;
use crate::files::{partition_dir, partition_name, partition_text, partition_values};

/// For each partition column: its value if the clause gives one, and otherwise `None`.
pub(super) fn stated_values(table: &Table, spec: &[PartitionValue]) -> SqlResult<Vec<Option<Option<String>>>> {
    let mut values = vec![None; table.partition_columns().len()];
    for item in spec {
        let (index, field) = column_of(table, item)?;
        values[index] = item.value.as_ref().map(|value| constant(value, field)).transpose()?;
    }
    Ok(values)
}

/// The one partition that `spec` names, whether or not it exists.
pub(super) fn named(table: &Table, spec: &[PartitionValue]) -> SqlResult<Partition> {
    let values = stated_values(table, spec)?.into_iter().zip(table.partition_columns()).map(|(value, column)| {
        value.ok_or_else(|| {
            Error::Invalid(format!("{} is partitioned: give PARTITION a value for {}", table.name, column.field.name))
        })
    });
    Ok(Partition { values: values.collect::<Result<_>>()?, ..Partition::default() })
}

/// The partition that `spec` names, which must exist; `None` for an empty `spec`.
pub(super) fn find(context: &StatementContext, table: &Table, spec: &[PartitionValue]) -> SqlResult<Option<Partition>> {
    if spec.is_empty() {
        return Ok(None);
    }
    let wanted = named(table, spec)?;
    let found = context.catalog().partitions(&table.name)?.into_iter().find(|it| it.values == wanted.values);
    Ok(Some(found.ok_or_else(|| Error::NotFound(label(table, &wanted)))?))
}

/// The partitions that meet every comparison in `spec`.
pub(super) fn matching(
    context: &StatementContext,
    table: &Table,
    spec: &[PartitionValue],
) -> SqlResult<Vec<Partition>> {
    let mut partitions = context.catalog().partitions(&table.name)?;
    for item in spec {
        let (index, field) = column_of(table, item)?;
        let Some(value) = &item.value else { continue };
        let bound = constant(value, field)?;
        let have = partition_values(field, partitions.iter().map(|partition| partition.values[index].as_deref()))?;
        let compare = make_comparator(&have, &partition_values(field, [bound.as_deref()])?, Default::default());
        let compare = compare.map_err(Error::internal)?;
        let mut orders = (0..partitions.len()).map(|row| compare(row, 0));
        partitions.retain(|partition| {
            let order = orders.next().expect("there is one for each partition");
            (partition.values[index].is_some() || bound.is_none()) && holds(item.comparison, order)
        });
    }
    Ok(partitions)
}

fn holds(comparison: Comparison, order: Ordering) -> bool {
    match comparison {
        Comparison::Eq | Comparison::NullSafeEq => order.is_eq(),
        Comparison::NotEq => order.is_ne(),
        Comparison::Lt => order.is_lt(),
        Comparison::LtEq => order.is_le(),
        Comparison::Gt => order.is_gt(),
        Comparison::GtEq => order.is_ge(),
    }
}

fn column_of<'a>(table: &'a Table, item: &PartitionValue) -> SqlResult<(usize, &'a Field)> {
    let mut fields = table.partition_columns().iter().map(|column| &column.field).enumerate();
    let missing =
        || item.column.span.invalid(format!("{} is not a partition column of {}", item.column.name, table.name));
    fields.find(|(_, field)| field.name == item.column.name).ok_or_else(missing)
}

/// A literal in the one spelling that its column's type has, so that `h=01` and `h=1` are one partition.
fn constant(expr: &Expr, field: &Field) -> SqlResult<Option<String>> {
    fn spelling(expr: &Expr) -> SqlResult<String> {
        Ok(match &expr.kind {
            ExprKind::Negate(inner) => format!("-{}", spelling(inner)?),
            ExprKind::Literal(literal) => match literal {
                Literal::Null => String::new(),
                Literal::Boolean(value) => value.to_string(),
                Literal::TinyInt(value) => value.to_string(),
                Literal::SmallInt(value) => value.to_string(),
                Literal::Int(value) => value.to_string(),
                Literal::BigInt(value) => value.to_string(),
                Literal::Double(value) => value.to_string(),
                Literal::Decimal { unscaled, scale, .. } => {
                    let mut text = Vec::new();
                    skep_types::decimal::write(*unscaled, *scale, &mut text);
                    String::from_utf8_lossy(&text).into_owned()
                }
                Literal::String(text) | Literal::Date(text) | Literal::Timestamp(text) => text.clone(),
            },
            _ => return Err(expr.span.invalid("a partition's value must be a literal")),
        })
    }
    let value = partition_values(field, [Some(spelling(expr)?.as_str())]).at(expr.span)?;
    Ok(partition_text(field, &value, 0)?)
}

pub(super) fn label(table: &Table, partition: &Partition) -> String {
    format!("partition {} of {}", partition_name(table.partition_columns(), partition), table.name)
}

pub(super) fn partitioned(table: &Table) -> Result<&Files> {
    match &table.storage {
        Storage::Files(files) if !files.partition_columns.is_empty() => Ok(files),
        _ => Err(Error::Invalid(format!("{} is not a partitioned table", table.name))),
    }
}

/// For SHOW PARTITIONS.
pub(super) fn names(context: &StatementContext, table: &Table, spec: &[PartitionValue]) -> SqlResult<Vec<String>> {
    let columns = &partitioned(table)?.partition_columns;
    let mut names: Vec<_> = matching(context, table, spec)?.iter().map(|it| partition_name(columns, it)).collect();
    names.sort();
    Ok(names)
}

pub(super) async fn add(
    context: &StatementContext,
    table: &Table,
    specs: Vec<(PartitionSpec, Option<Text>)>,
    if_not_exists: bool,
) -> SqlResult<()> {
    let files = partitioned(table)?;
    let mut known: HashSet<_> = context.catalog().partitions(&table.name)?.into_iter().map(|it| it.values).collect();
    let mut added = Vec::new();
    for (spec, path) in specs {
        let mut partition = named(table, &spec)?;
        partition.location = match path {
            Some(path) if path.value.contains(':') || path.value.starts_with('/') => {
                Some(context.files.parse(&path.value).at(path.span)?)
            }
            Some(path) => Some(files.location.descend(path.value.split_terminator('/')).at(path.span)?),
            None => None,
        };
        if known.insert(partition.values.clone()) {
            added.push(partition);
        } else if !if_not_exists {
            Err(Error::AlreadyExists(label(table, &partition)))?;
        }
    }
    for partition in added.iter().filter(|_| !context.is_dry_run()) {
        context.warehouse()?.create_directory(&partition_dir(files, partition)?).await?;
    }
    Ok(context.catalog().change_partitions(&table.name, &[], &added)?)
}

pub(super) async fn drop(
    context: &StatementContext,
    table: &Table,
    specs: &[PartitionSpec],
    if_exists: bool,
) -> SqlResult<()> {
    let files = partitioned(table)?;
    let may_miss = if_exists
        || context.is_dry_run()
        || crate::settings::flag(&context.config, "hive.exec.drop.ignorenonexistent", true)?;
    let mut dropped = Vec::new();
    for spec in specs {
        if let Some(bare) = spec.iter().find(|item| item.value.is_none()) {
            return Err(bare.column.span.invalid("DROP PARTITION needs a value here"));
        }
        let found = matching(context, table, spec)?;
        if found.is_empty() && !may_miss {
            Err(Error::NotFound(format!("such a partition of {}", table.name)))?;
        }
        dropped.extend(found);
    }
    context.catalog().change_partitions(&table.name, &dropped, &[])?;
    for partition in &dropped {
        remove_files(context, table, files, &partition_dir(files, partition)?).await?;
    }
    Ok(())
}

pub(super) fn relocate(
    context: &StatementContext,
    table: &Table,
    spec: &[PartitionValue],
    path: &Text,
) -> SqlResult<()> {
    let old = Vec::from_iter(find(context, table, spec)?);
    let location = Some(context.files.parse(&path.value).at(path.span)?);
    let new = Partition { location, storage: old.first().and_then(|old| old.storage), ..named(table, spec)? };
    Ok(context.catalog().change_partitions(&table.name, &old, &[new])?)
}

/// As in Hive, a managed table's partition takes its directory along, and an external table's keeps it.
pub(super) async fn rename(
    context: &StatementContext,
    table: &Table,
    from: &[PartitionValue],
    to: &[PartitionValue],
) -> SqlResult<()> {
    let files = partitioned(table)?;
    let old = find(context, table, from)?.ok_or_else(|| Error::Invalid("name the PARTITION to rename".into()))?;
    let mut new = Partition { storage: old.storage, ..named(table, to)? };
    if context.catalog().partitions(&table.name)?.iter().any(|other| other.values == new.values) {
        Err(Error::AlreadyExists(label(table, &new)))?;
    }
    let (old_dir, new_dir) = (partition_dir(files, &old)?, partition_dir(files, &new)?);
    let stays = table.external || old.location.is_some();
    new.location = stays.then(|| old_dir.clone());
    let record = || context.catalog().change_partitions(&table.name, &[old], &[new]);
    Ok(if stays { record() } else { move_directory(context, files, &old_dir, &new_dir, record).await }?)
}

/// Gives each partition its location in full, so that it stays where it is when its table's changes.
pub(super) fn pin_locations(context: &StatementContext, name: &FullName, files: &Files) -> Result<()> {
    let old = context.catalog().partitions(name)?;
    let pinned = |old: &Partition| Ok(Partition { location: Some(partition_dir(files, old)?), ..old.clone() });
    context.catalog().change_partitions(name, &old, &old.iter().map(pinned).collect::<Result<Vec<_>>>()?)
}
