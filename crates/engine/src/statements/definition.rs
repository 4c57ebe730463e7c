//! From the clauses of CREATE and ALTER to the catalog's description of a table.

use std::collections::HashSet;

use skep_hiveql::ast::{self, ColumnDef, Constraint, Property, RowFormat};
use skep_hiveql::{At, SqlResult};
use skep_model::{Config, Error, Result};
use skep_types::{Field, HiveType};

use crate::catalog::{Column, Properties, Storage, Table};
use crate::context::StatementContext;
use crate::{files, hbase, settings};

/// What keeps a table's rows.
pub(super) enum Holder {
    HBase,
    Files(skep_formats::Storage),
}

/// The holder that ROW FORMAT and STORED name, and their SerDe properties.
pub(super) fn holder(
    config: &Config,
    row_format: Option<RowFormat>,
    storage: Option<ast::Storage>,
) -> SqlResult<(Holder, Properties)> {
    let (serde, mut given) = match row_format {
        None => (None, Vec::new()),
        Some(RowFormat::Delimited(given)) => (None, given),
        Some(RowFormat::Serde { class, properties }) => (Some(class), properties),
    };
    let is_delimited = serde.is_none() && !given.is_empty();
    let (stored_as, span) = match storage {
        Some(ast::Storage::Handler { class, .. }) if !hbase::is_handler(&class.value) => {
            return Err(class.span.unsupported(format!("the storage handler {}", class.value)));
        }
        Some(ast::Storage::Handler { properties: more, .. }) => {
            given.extend(more);
            return Ok((Holder::HBase, properties(given)?));
        }
        Some(ast::Storage::Classes { input, .. }) if input.value == hbase::INPUT_FORMAT_CLASS => {
            return Ok((Holder::HBase, properties(given)?));
        }
        Some(ast::Storage::Classes { output, .. }) if output.value.ends_with(".HiveHFileOutputFormat") => {
            let mut properties = properties(given)?;
            properties.insert(hbase::OUTPUT_FORMAT.into(), hbase::HFILE_FORMAT_CLASS.into());
            return Ok((Holder::Files(skep_formats::Storage::named(None, None)?), properties));
        }
        Some(ast::Storage::Classes { input, .. }) => (Some(input.value), Some(input.span)),
        Some(ast::Storage::Named(name)) => (Some(name.name), Some(name.span)),
        None if serde.is_some() || is_delimited => (None, None),
        None => (config.get("hive.default.fileformat"), None),
    };
    let storage = skep_formats::Storage::named(stored_as.as_deref(), serde.as_ref().map(|class| class.value.as_str()));
    let span = serde.map(|class| class.span).or(span);
    Ok((Holder::Files(storage.map_err(|cause| skep_hiveql::SqlError { cause, span })?), properties(given)?))
}

pub(super) fn properties(given: Vec<Property>) -> SqlResult<Properties> {
    let checked = |Property { key, value, span }| {
        if key == "transactional" && value.eq_ignore_ascii_case("true") {
            return Err(span.unsupported("a transactional table"));
        }
        if !hbase::is_table_only_property(&key) {
            settings::check(settings::plain_name(&key), &value).at(span)?;
        }
        Ok((key, value))
    };
    given.into_iter().map(checked).collect()
}

/// Adds TBLPROPERTIES, of which Hive gives `EXTERNAL` a meaning of its own.
pub(super) fn add_properties(table: &mut Table, given: Vec<Property>) -> SqlResult<()> {
    table.properties.extend(properties(given)?);
    if let Some(external) = table.properties.remove("EXTERNAL") {
        table.external = external.eq_ignore_ascii_case("true");
    }
    Ok(())
}

pub(super) fn column(definition: ColumnDef) -> Column {
    Column { field: Field::new(definition.name.name, definition.ty), comment: definition.comment }
}

pub(super) fn bucket_columns(buckets: Option<ast::Buckets>, columns: &[Column]) -> SqlResult<Vec<String>> {
    let known = |ast::Ident { name, span }| match columns.iter().any(|column| column.field.name == name) {
        true => Ok(name),
        false => Err(span.error(Error::NotFound(format!("column {name}")))),
    };
    buckets.into_iter().flat_map(|buckets| buckets.columns).map(known).collect()
}

pub(super) fn check_constraint(constraint: &Constraint) -> SqlResult<()> {
    if constraint.enforced { Err(constraint.span.unsupported("an enforced constraint (add DISABLE)")) } else { Ok(()) }
}

/// Names of databases and tables become directories.
pub(super) fn check_identifier(name: &str) -> Result<()> {
    if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        return Err(Error::Invalid(format!(
            "`{}` is not a valid name: use letters, digits and '_'",
            name.escape_debug()
        )));
    }
    Ok(())
}

/// Refuses a table that could not be read or written.
pub(super) fn check(context: &StatementContext, table: &Table) -> Result<()> {
    let invalid = |problem: String| Err(Error::Invalid(problem));
    let mut names = HashSet::new();
    for Field { name, ty } in table.all_columns().map(|column| &column.field) {
        if !names.insert(name) {
            return invalid(format!("{} has two columns named {name}", table.name));
        }
        if !table.is_view() && !is_storable(ty) {
            return invalid(format!("column {name} has the type {ty}, which cannot be stored; cast it"));
        }
    }
    if let Some(column) = table.partition_columns().iter().find(|column| !column.field.ty.is_primitive()) {
        return invalid(format!("partition column {} must have a primitive type", column.field.name));
    }
    match &table.storage {
        _ if table.columns.is_empty() => invalid(format!("{} needs at least one column", table.name)),
        Storage::View(_) => Ok(()),
        Storage::Files(stored) => files::format(context, table, stored).map(drop),
        Storage::Hbase(_) => hbase::check(context, table),
    }
}

fn is_storable(ty: &HiveType) -> bool {
    match ty {
        HiveType::Void | HiveType::IntervalYearMonth | HiveType::IntervalDayTime => false,
        HiveType::Array(element) => is_storable(element),
        HiveType::Map(key, value) => is_storable(key) && is_storable(value),
        HiveType::Struct(fields) => fields.iter().all(|field| is_storable(&field.ty)),
        _ => true,
    }
}
