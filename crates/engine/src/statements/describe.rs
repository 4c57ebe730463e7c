//! DESCRIBE, laid out as Hive's command line prints it.

use itertools::Itertools;
use skep_fs::UrlExt;
use skep_hiveql::ast::{Describe, Detail, Ident};
use skep_hiveql::{At, SqlResult, mask_secrets};
use skep_model::Result;
use skep_types::{Field, HiveType};

use super::{partitions, show_create};
use crate::catalog::{Column, Partition, Properties, Storage, Table};
use crate::context::StatementContext;
use crate::hbase::{HANDLER_CLASS, SERDE_CLASS};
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
    let header = || ["# col_name", "data_type", "comment"].map(padded);
    let mut lines: Vec<Line> = match detail {
        Detail::Formatted => std::iter::once(header()).chain(table.columns.iter().map(column_line)).collect(),
        _ => table.all_columns().map(column_line).collect(),
    };
    if !table.partition_columns().is_empty() {
        lines.extend([heading(""), heading("# Partition Information"), header()]);
        lines.extend(table.partition_columns().iter().map(column_line));
    }
    if detail != Detail::Plain {
        lines.extend([heading(""), heading("# Detailed Table Information")]);
        lines.extend(details(table, partition)?);
    }
    Ok(lines)
}

fn details(table: &Table, partition: Option<&Partition>) -> Result<Vec<Line>> {
    let created = chrono::DateTime::from_timestamp_millis(table.created_millis).unwrap_or_default();
    let mut lines =
        vec![fact("Database:", &table.name.database), fact("CreateTime:", created.format("%a %b %d %T UTC %Y"))];
    let kind = if table.external { "EXTERNAL_TABLE" } else { "MANAGED_TABLE" };
    let storage = match &table.storage {
        Storage::View(view) => {
            lines.push(fact("Table Type:", "VIRTUAL_VIEW"));
            let text = show_create::escaped(&mask_secrets(&view.query));
            vec![heading("# View Information"), fact("View Original Text:", text)]
        }
        Storage::Files(files) => {
            let location = partition
                .map_or(Ok(files.location.clone()), |partition| crate::files::partition_dir(files, partition))?;
            lines.extend([fact("Location:", location.to_hadoop()), fact("Table Type:", kind)]);
            vec![
                heading("# Storage Information"),
                fact("SerDe Library:", &files.serde),
                fact("InputFormat:", &files.input_format),
                fact("OutputFormat:", files.storage()?.output_format_class()),
            ]
        }
        Storage::Hbase(hbase) => {
            lines.extend([
                fact("HBase Table:", &hbase.table),
                fact("Stored In:", &hbase.binding),
                fact("Table Type:", kind),
            ]);
            vec![heading("# Storage Information"), fact("SerDe Library:", SERDE_CLASS)]
        }
    };
    let pair = |(name, value): (&String, &String)| {
        [String::new(), padded(name), padded(show_create::escaped(&shown(name, value)))]
    };
    lines.push(heading("Table Parameters:"));
    lines.extend(table_properties(table).iter().map(pair));
    lines.push(heading(""));
    lines.extend(storage);
    if !table.serde_properties.is_empty() {
        lines.push(heading("Storage Desc Params:"));
        lines.extend(table.serde_properties.iter().map(pair));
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
    Ok(fields
        .into_iter()
        .map(|field| column_line(&Column { field, comment: Some("from deserializer".into()) }))
        .collect())
}

fn column_line(column: &Column) -> Line {
    [&column.field.name, &column.field.ty.to_string(), column.comment.as_deref().unwrap_or_default()].map(padded)
}

fn heading(text: &str) -> Line {
    [text, " ", " "].map(String::from)
}

fn fact(name: &str, value: impl ToString) -> Line {
    [padded(name), padded(value.to_string()), " ".into()]
}

pub(super) fn padded(text: impl AsRef<str>) -> String {
    format!("{:<20}", text.as_ref())
}
