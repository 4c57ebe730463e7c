//! Binds an INSERT's query to the columns of its target.

use datafusion::logical_expr::LogicalPlan;
use skep_hiveql::ast::{DirectoryTarget, Insert, InsertTarget, Query, TableTarget};
use skep_hiveql::{At, SqlResult};
use skep_model::{Error, Result};
use skep_planner::InsertInto;
use skep_types::{Field, HiveType};

use super::files::FileTarget;
use crate::catalog::{self, Files, HBase, Storage, Table};
use crate::context::StatementContext;
use crate::hbase::HFileTarget;
use crate::statements::definition::{self, Holder};
use crate::statements::partitions;
use crate::{files, query};

pub(super) enum Target {
    HBase { table: Box<Table>, hbase: HBase },
    Files(Box<FileTarget>),
    HFiles(Box<HFileTarget>),
}

pub(super) struct Bound {
    pub target: Target,
    /// Gives the target's stored columns, then its dynamic partition columns.
    pub plan: LogicalPlan,
}

/// `None` if IF NOT EXISTS leaves nothing to do.
pub(super) fn bind(context: &StatementContext, insert: &Insert) -> SqlResult<Option<Bound>> {
    match &insert.target {
        InsertTarget::Table(target) => bind_table(context, target, &insert.query),
        InsertTarget::Directory(target) => bind_directory(context, target, &insert.query).map(Some),
    }
}

fn bind_table(context: &StatementContext, clause: &TableTarget, query: &Query) -> SqlResult<Option<Bound>> {
    let (table, span) = (context.table(&clause.name)?, clause.name.span);
    let stated = partitions::stated_values(&table, &clause.partition)?;
    let fixed: Vec<_> = stated.iter().map_while(Clone::clone).collect();
    if stated[fixed.len()..].iter().any(Option::is_some) {
        return Err(span.invalid("a partition column with a value cannot follow one without"));
    }
    let columns = [table.fields(), catalog::fields(&table.partition_columns()[fixed.len()..])].concat();
    let mut filled = Vec::new();
    for name in &clause.columns {
        let index = columns.iter().position(|column| column.name == name.name);
        let index =
            index.ok_or_else(|| name.span.error(Error::NotFound(format!("column {} of {}", name.name, table.name))))?;
        if filled.contains(&index) {
            return Err(name.span.invalid(format!("column {} is named twice", name.name)));
        }
        filled.push(index);
    }
    if filled.is_empty() {
        filled.extend(0..columns.len());
    }
    let plan = bind_query(context, &table, &columns, &filled, query)?;
    if let Some(target) = HFileTarget::of(context, &table).at(span)? {
        return Ok(Some(Bound { target: Target::HFiles(Box::new(target)), plan }));
    }
    let target = match table.storage.clone() {
        Storage::View(_) => return Err(span.invalid(format!("{} is a view, so it takes no rows", table.name))),
        Storage::Hbase(hbase) => Target::HBase { table: Box::new(table), hbase },
        Storage::Files(files) => {
            if clause.if_not_exists && context.catalog().partitions(&table.name)?.iter().any(|it| it.values == fixed) {
                return Ok(None);
            }
            Target::Files(Box::new(FileTarget {
                fixed,
                overwrite: clause.overwrite,
                ..of_table(context, &table, files)?
            }))
        }
    };
    Ok(Some(Bound { target, plan }))
}

/// The query of a CREATE TABLE … AS SELECT. A partition column that PARTITIONED BY only names may be anywhere in it.
pub(super) fn bind_new(context: &StatementContext, table: &Table, query: &Query) -> SqlResult<LogicalPlan> {
    let columns: Vec<_> = table.all_columns().map(|column| column.field.clone()).collect();
    let selected = query::bind(context, query)?.columns;
    let by_name: Option<Vec<_>> =
        selected.iter().map(|field| columns.iter().position(|column| column == field)).collect();
    let by_name = by_name.filter(|filled| !table.partition_columns().is_empty() && filled.len() == columns.len());
    bind_query(context, table, &columns, &by_name.unwrap_or_else(|| (0..columns.len()).collect()), query)
}

fn bind_query(
    context: &StatementContext,
    table: &Table,
    columns: &[Field],
    filled: &[usize],
    query: &Query,
) -> SqlResult<LogicalPlan> {
    let into =
        InsertInto { table: &table.name.to_string(), columns, filled, bad_values: &context.bad_values_of(table)? };
    Ok(query::bind_insert(context, query, &into)?.plan)
}

/// Replaces whatever a new table's directory holds.
pub(super) fn whole_table(context: &StatementContext, table: &Table) -> Result<Target> {
    let Storage::Files(files) = &table.storage else { return Err(Error::internal("not a table of files")) };
    Ok(Target::Files(Box::new(of_table(context, table, files.clone())?)))
}

fn of_table(context: &StatementContext, table: &Table, files: Files) -> Result<FileTarget> {
    if HFileTarget::of(context, table)?.is_some() {
        return Err(Error::Unsupported("HiveHFileOutputFormat in CREATE … AS SELECT (create it, then INSERT)".into()));
    }
    let format = files::format(context, table, &files)?;
    Ok(FileTarget {
        table: Some(table.name.clone()),
        files,
        format,
        columns: table.fields(),
        fixed: Vec::new(),
        overwrite: true,
    })
}

fn bind_directory(context: &StatementContext, clause: &DirectoryTarget, query: &Query) -> SqlResult<Bound> {
    let path = &clause.path;
    if path.value.contains("${") || path.value.trim().is_empty() {
        return Err(path.span.invalid("the directory's path is empty, or holds a variable that is not set"));
    }
    let location = if clause.local { context.files.parse_local(&path.value) } else { context.files.parse(&path.value) };
    let (holder, properties) =
        definition::holder(&Default::default(), clause.row_format.clone(), clause.storage.clone())?;
    let Holder::Files(storage) = holder else { return Err(path.span.invalid("a directory cannot be stored in HBase")) };
    if properties.contains_key(crate::hbase::OUTPUT_FORMAT) {
        return Err(path.span.unsupported("HiveHFileOutputFormat for a directory"));
    }
    let selected = query::bind(context, query)?.columns;
    // Hive's names for the columns of a file that has no table.
    let column = |(index, field): (usize, Field)| {
        Field::new(format!("_col{index}"), if field.ty == HiveType::Void { HiveType::String } else { field.ty })
    };
    let columns: Vec<_> = selected.into_iter().enumerate().map(column).collect();
    let filled = Vec::from_iter(0..columns.len());
    let into = InsertInto { table: &path.value, columns: &columns, filled: &filled, bad_values: &context.bad_values };
    let plan = query::bind_insert(context, query, &into)?.plan;
    let format = skep_formats::Format::new(storage, &properties, &context.config).at(path.span)?;
    let files = Files::new(location.at(path.span)?, storage, Vec::new());
    let target = FileTarget { table: None, files, format, columns, fixed: Vec::new(), overwrite: true };
    Ok(Bound { target: Target::Files(Box::new(target)), plan })
}
