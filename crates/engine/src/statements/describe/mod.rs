//! DESCRIBE, laid out as Hive's command line prints it.

mod details;

use itertools::Itertools;
use skep_fs::UrlExt;
use skep_hiveql::ast::{Describe, Detail, Ident};
use skep_hiveql::{At, SqlResult};
use skep_model::Result;
use skep_types::{Field, HiveType};

use super::partitions;
use crate::catalog::{Column, Partition, Properties, Storage, Table};
use crate::context::StatementContext;
use crate::hbase::HANDLER_CLASS;
use crate::rows::Rows;
use crate::settings::{shown, user_name};

type Line = [String; 3];

pub(super) fn describe(context: &StatementContext, what: Describe) -> SqlResult<Rows> {
    match what {
        Describe::Database { name, extended } => {
            let database = context.catalog().database(&name.name).at(name.span)?;
            let location = context.database_dir(&database)?.to_hadoop();
            let properties =
                database.properties.iter().map(|(name, value)| format!("{name}={}", shown(name, value))).join(", ");
            let properties =
                if extended && !properties.is_empty() { format!("{{{properties}}}") } else { String::new() };
            let row =
                [database.name, database.comment.unwrap_or_default(), location, user_name(), "USER".into(), properties];
            Ok(Rows::text(["db_name", "comment", "location", "owner_name", "owner_type", "parameters"], [row])?)
        }
        Describe::Function { name, .. } => {
            let line = if skep_planner::function_names().contains(&name.as_str())
                || context.session.macros.contains_key(&name)
            {
                format!("There is no documentation for function '{name}'")
            } else {
                format!("Function '{name}' does not exist.")
            };
            Ok(Rows::lines("tab_name", [line])?)
        }
        Describe::Table { name, detail, partition, column } => {
            let table = context.table(&name)?;
            let partition = partitions::find(context, &table, &partition).at(name.span)?;
            let lines = if column.is_empty() {
                table_lines(&table, partition.as_ref(), detail)?
            } else {
                column_lines(&table, &column)?
            };
            Ok(Rows::text(["col_name", "data_type", "comment"], lines)?)
        }
    }
}

fn table_lines(table: &Table, partition: Option<&Partition>, detail: Detail) -> Result<Vec<Line>> {
    let header = || [format!("# {}", padded("col_name")), padded("data_type"), padded("comment")];
    // These SerDes give Hive their own account of the columns.
    let has_own_comments = matches!(&table.storage, Storage::Files(files) if matches!(files.storage(), Ok(skep_formats::Storage::Csv | skep_formats::Storage::Json)));
    let line =
        |column: &Column| if has_own_comments { deserialized_line(column.field.clone()) } else { column_line(column) };
    let mut lines = Vec::from_iter((detail == Detail::Formatted).then(header));
    lines.extend(table.columns.iter().map(line));
    if detail != Detail::Formatted {
        lines.extend(table.partition_columns().iter().map(column_line));
    }
    if !table.partition_columns().is_empty() {
        lines.extend([heading(""), heading("# Partition Information"), header()]);
        lines.extend(table.partition_columns().iter().map(column_line));
    }
    match detail {
        Detail::Plain => {}
        Detail::Extended => lines.extend([heading(""), details::in_one_line(table, partition)?]),
        Detail::Formatted => lines.extend([vec![heading("")], details::formatted(table, partition)?].concat()),
    }
    Ok(lines)
}

/// With those that Hive adds, and with secrets masked.
pub(super) fn table_properties(table: &Table) -> Properties {
    let external = table.external.then_some(("EXTERNAL", "TRUE"));
    let handler = matches!(table.storage, Storage::Hbase(_)).then_some(("storage_handler", HANDLER_CLASS));
    let given = table.properties.iter().map(|(name, value)| (name.as_str(), value.as_str()));
    given.chain(external).chain(handler).map(|(name, value)| (name.into(), shown(name, value))).collect()
}

/// A column, or the fields of the struct that `path` leads to.
fn column_lines(table: &Table, path: &[Ident]) -> SqlResult<Vec<Line>> {
    let mut fields: Vec<Field> = table.all_columns().map(|column| column.field.clone()).collect();
    for step in path {
        let found = fields.iter().find(|field| field.name == step.name).cloned();
        fields = match found
            .ok_or_else(|| step.span.invalid(format!("{} has no column or field {}", table.name, step.name)))?
        {
            Field { ty: HiveType::Struct(inner), .. } => inner,
            field => vec![field],
        };
    }
    Ok(fields.into_iter().map(deserialized_line).collect())
}

fn deserialized_line(field: Field) -> Line {
    column_line(&Column { field, comment: Some("from deserializer".into()) })
}

fn column_line(column: &Column) -> Line {
    [&column.field.name, &column.field.ty.to_string(), column.comment.as_deref().unwrap_or_default()].map(padded)
}

fn heading(text: &str) -> Line {
    [text, " ", " "].map(String::from)
}

pub(super) fn padded(text: impl AsRef<str>) -> String {
    format!("{:<20}", text.as_ref())
}
