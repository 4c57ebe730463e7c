//! Tables of files: text, Parquet and ORC, in directories and partitions.

mod scan;
mod table;
mod write;

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, StringArray};
use skep_formats::Format;
use skep_fs::Url;
use skep_model::{Error, Excerpt, Result};
use skep_types::print::ValuePrinter;
use skep_types::{Field, HiveType};
use skep_warehouse::{Committed, DEFAULT_PARTITION, TableDir};

pub(crate) use scan::FileScan;
pub(crate) use table::FileTable;
pub(crate) use write::{FileWrite, WrittenFile};

use crate::catalog::{Column, Files, Partition, Table};
use crate::context::StatementContext;

pub(crate) fn file_name_column() -> Field {
    Field::new("input__file__name", HiveType::String)
}

pub(crate) fn format(context: &StatementContext, table: &Table, files: &Files) -> Result<Format> {
    Format::new(files.storage()?, &table.all_properties(), &context.config)
}

pub(crate) fn table_dir(files: &Files) -> TableDir {
    TableDir { url: files.location.clone(), created_by_skep: files.created_directory }
}

pub(crate) fn report(context: &StatementContext, committed: Committed) {
    if let Some(cause) = committed.leftovers {
        context.notify(format!("the new files are in place, but some old ones remain: {cause}"));
    }
}

/// For a table with no partition columns, its own directory.
pub(crate) fn partition_dir(files: &Files, partition: &Partition) -> Result<Url> {
    match &partition.location {
        Some(location) => Ok(location.clone()),
        None => {
            skep_warehouse::partition_location(&files.location, &names(&files.partition_columns), &partition.values)
        }
    }
}

pub(crate) fn partition_name(columns: &[Column], partition: &Partition) -> String {
    skep_warehouse::partition_name(&names(columns), &partition.values)
}

fn names(columns: &[Column]) -> Vec<&str> {
    columns.iter().map(|column| column.field.name.as_str()).collect()
}

/// New files are in the table's format, so they cannot join those of a partition that has another.
pub(crate) fn check_appendable(files: &Files, partition: &Partition) -> Result<()> {
    if partition.storage.is_none_or(|own| files.storage().is_ok_and(|storage| storage == own)) {
        return Ok(());
    }
    let name = partition_name(&files.partition_columns, partition);
    Err(Error::Invalid(format!("partition {name} has another format than its table; overwrite it instead")))
}

/// The values of a partition column, from their text. As in Hive, the default partition is NULL in any type but
/// STRING and VARCHAR, where it is its name.
pub(crate) fn partition_values<'a>(
    field: &Field,
    texts: impl IntoIterator<Item = Option<&'a str>>,
) -> Result<ArrayRef> {
    let holds_name = match field.ty {
        HiveType::Varchar(length) => usize::from(length) >= DEFAULT_PARTITION.len(),
        ref ty => *ty == HiveType::String,
    };
    let default = holds_name.then_some(DEFAULT_PARTITION);
    let given = |text: &&str| !text.is_empty() && *text != DEFAULT_PARTITION;
    let texts: StringArray = texts.into_iter().map(|text| text.filter(given).or(default)).collect();
    let cast = skep_functions::strict_cast(
        &HiveType::String,
        &field.ty,
        &format!("partition column {}", field.name),
        &Default::default(),
    )?;
    cast.evaluate(&[skep_functions::Value::Array(Arc::new(texts.clone()))], texts.len())
}

/// The text of one value of a partition column; `None` for the default partition.
pub(crate) fn partition_text(field: &Field, values: &dyn Array, row: usize) -> Result<Option<String>> {
    let printer = ValuePrinter::new(values, &field.ty)?;
    if printer.is_null(row) {
        return Ok(None);
    }
    let text = match values.as_string_opt::<i32>() {
        Some(held) => skep_types::string::to_bytes(held.value(row)).into_owned(),
        None => {
            let mut text = Vec::new();
            printer.write(row, &mut text);
            text
        }
    };
    let not_text = |error: std::string::FromUtf8Error| {
        Error::BadValue(format!(
            "partition column {}: {} is not UTF-8, so it cannot name a directory",
            field.name,
            Excerpt(error.as_bytes())
        ))
    };
    Ok(Some(String::from_utf8(text).map_err(not_text)?).filter(|text| !text.is_empty() && text != DEFAULT_PARTITION))
}
