//! MSCK, which compares a table's partitions with its directories.

use std::collections::HashSet;

use skep_fs::UrlExt;
use skep_model::{Error, Result};

use super::partitions::partitioned;
use crate::catalog::{Partition, Table};
use crate::context::StatementContext;
use crate::files::{partition_dir, partition_name, partition_text, partition_values};
use crate::rows::Rows;

/// Without `repair` it only tells the differences.
pub(super) async fn reconcile(
    context: &StatementContext,
    table: &Table,
    repair: bool,
    add: bool,
    drop: bool,
) -> Result<Option<Rows>> {
    let Ok(files) = partitioned(table) else { return Ok(None) };
    let columns = &files.partition_columns;
    let names: Vec<_> = columns.iter().map(|column| &column.field.name).collect();
    let discovered = context.warehouse()?.discover_partitions(&files.location, &names).await?;
    if let Some(stray) = discovered.strays.first() {
        let count = discovered.strays.len();
        context.notify(format!(
            "{count} paths belong to no partition of {}, such as {}",
            table.name,
            stray.to_hadoop()
        ));
    }
    let known = context.catalog().partitions(&table.name)?;
    let mut known_values: HashSet<_> = known.iter().map(|partition| partition.values.clone()).collect();
    let mut new = Vec::new();
    for found in discovered.partitions {
        let normal = |(column, value): (&crate::catalog::Column, &Option<String>)| {
            partition_text(&column.field, &partition_values(&column.field, [value.as_deref()])?, 0)
        };
        let values = columns.iter().zip(&found.values).map(normal).collect::<Result<_>>();
        let values = values.map_err(|cause| Error::BadValue(format!("{}: {cause}", found.location.to_hadoop())))?;
        let mut partition = Partition { values, ..Partition::default() };
        partition.location = (partition_dir(files, &partition)? != found.location).then_some(found.location);
        if known_values.insert(partition.values.clone()) {
            new.push(partition);
        }
    }
    let mut gone = Vec::new();
    for partition in known {
        if !context.files.exists(&partition_dir(files, &partition)?).await? {
            gone.push(partition);
        }
    }
    let list = |heading: &str, partitions: &[Partition]| {
        let names =
            partitions.iter().map(|partition| format!("\t{}:{}", table.name.table, partition_name(columns, partition)));
        (!partitions.is_empty()).then(|| format!("{heading}:{}", names.collect::<String>()))
    };
    let differences = [list("Partitions not in metastore", &new), list("Partitions missing from filesystem", &gone)];
    let mut lines = Vec::from_iter(differences.into_iter().flatten());
    if repair {
        let (removed, added) = (if drop { &gone[..] } else { &[] }, if add { &new[..] } else { &[] });
        context.catalog().change_partitions(&table.name, removed, added)?;
        let (name, of) = (&table.name, |partition: &Partition| partition_name(columns, partition));
        lines.extend(added.iter().map(|it| format!("Repair: Added partition to metastore {}:{}", name.table, of(it))));
        lines.extend(removed.iter().map(|it| format!("Repair: Dropped partition from metastore {name}:{}", of(it))));
    }
    Rows::lines("result", lines).map(Some)
}
