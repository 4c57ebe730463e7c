//! The columns that a table takes from its format: those of an Avro schema, or all text for `OpenCSVSerde`.

use skep_model::{Error, Result};

use crate::catalog::{Column, Properties, Storage, Table};
use crate::context::StatementContext;
use crate::files;

const MAX_SCHEMA_BYTES: u64 = 16 << 20;

/// Reads each `avro.schema.url` that is not among the `earlier` properties into its `avro.schema.literal`, and
/// gives the table the columns that its schemas call for.
pub(super) async fn apply_schemas(context: &StatementContext, table: &mut Table, earlier: &Properties) -> Result<()> {
    let properties = table.all_properties();
    for (name, url) in properties.iter().filter(|(name, url)| earlier.get(*name) != Some(url) && *url != "none") {
        let Some(prefix) = name.strip_suffix("avro.schema.url") else { continue };
        let literal = format!("{prefix}avro.schema.literal");
        if properties.get(&literal).is_none_or(|text| text == "none" || earlier.get(&literal) == Some(text)) {
            table.properties.insert(literal, read_schema(context, url).await?);
        }
    }
    let fields = match &table.storage {
        Storage::Files(stored) => files::format(context, table, stored)?.table_columns(&table.fields())?,
        Storage::Hbase(_) if table.columns.is_empty() => skep_mapping::generated_columns(&table.all_properties())?,
        _ => return Ok(()),
    };
    let comment = |name: &str| table.columns.iter().find(|column| column.field.name == name)?.comment.clone();
    table.columns = fields.into_iter().map(|field| Column { comment: comment(&field.name), field }).collect();
    Ok(())
}

async fn read_schema(context: &StatementContext, path: &str) -> Result<String> {
    let url = context.files.parse(path)?;
    if context.files.stat(&url).await?.size > MAX_SCHEMA_BYTES {
        return Err(Error::Limit(format!("avro.schema.url names a file above {} MiB", MAX_SCHEMA_BYTES >> 20)));
    }
    Ok(String::from_utf8_lossy(&context.files.read(&url).await?).trim_start_matches('\u{feff}').into())
}
