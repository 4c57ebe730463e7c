//! SHOW CREATE, laid out as Hive does and in a form that Hive accepts back.

use std::fmt::Write;

use itertools::Itertools;
use skep_fs::{Url, UrlExt};
use skep_hiveql::mask_secrets;
use skep_model::Result;

use crate::catalog::{Column, Database, Properties, Storage, Table};
use crate::hbase::{HANDLER_CLASS, SERDE_CLASS};
use crate::settings::shown;

/// `name` has a database if the user gave one.
pub(super) fn table(table: &Table, name: &str) -> Result<String> {
    let name = identifier(name);
    if let Storage::View(view) = &table.storage {
        let columns = table.columns.iter().map(|column| identifier(&column.field.name)).join(", ");
        return Ok(format!("CREATE VIEW {name} ({columns}) AS {}", mask_secrets(&view.query)));
    }
    let temporary = if table.temporary { "TEMPORARY " } else { "" };
    let external = if table.external { "EXTERNAL " } else { "" };
    let mut sql = format!("CREATE {temporary}{external}TABLE {name}({})", columns(&table.columns));
    let mut properties = table.properties.clone();
    let mut clause = |text: String| {
        let _ = write!(sql, "\n{text}");
    };
    if let Some(comment) = properties.remove("comment") {
        clause(format!("COMMENT {}", literal(&comment)));
    }
    if !table.partition_columns().is_empty() {
        clause(format!("PARTITIONED BY ( {})", columns(table.partition_columns())));
    }
    let serde_properties = match pairs(&table.serde_properties) {
        none if none.is_empty() => none,
        some => format!("WITH SERDEPROPERTIES ( {some})"),
    };
    match &table.storage {
        Storage::Files(files) => {
            let storage = files.storage()?;
            clause(format!("ROW FORMAT SERDE \n  {} ", literal(&files.serde)));
            if !serde_properties.is_empty() {
                clause(serde_properties + " ");
            }
            clause(format!("STORED AS INPUTFORMAT \n  {} ", literal(&files.input_format)));
            clause(format!("OUTPUTFORMAT \n  {}", literal(storage.output_format_class())));
            if !table.temporary {
                clause(location(&files.location));
            }
        }
        Storage::Hbase(hbase) => {
            clause(format!("ROW FORMAT SERDE \n  {} ", literal(SERDE_CLASS)));
            clause(format!("STORED BY \n  {} ", literal(HANDLER_CLASS)));
            clause(serde_properties);
            if let Some(quorum) = &hbase.quorum {
                clause(format!("LOCATION\n  {}", literal(&format!("hbase://{quorum}"))));
            }
        }
        Storage::View(_) => {}
    }
    if !properties.is_empty() {
        clause(format!("TBLPROPERTIES ({})", pairs(&properties)));
    }
    Ok(sql)
}

pub(super) fn database(database: &Database, dir: &Url) -> String {
    let comment = database.comment.as_ref().map(|comment| format!("COMMENT\n  {}", literal(comment)));
    let properties =
        (!database.properties.is_empty()).then(|| format!("WITH DBPROPERTIES ({})", pairs(&database.properties)));
    [Some(format!("CREATE DATABASE {}", identifier(&database.name))), comment, Some(location(dir)), properties]
        .into_iter()
        .flatten()
        .join("\n")
}

fn location(url: &Url) -> String {
    format!("LOCATION\n  {}", literal(&url.to_hadoop()))
}

fn columns(columns: &[Column]) -> String {
    let line = |Column { field, comment }: &Column| {
        let comment = comment.as_ref().map(|comment| format!(" COMMENT {}", literal(comment))).unwrap_or_default();
        format!("\n  {} {}{comment}", identifier(&field.name), type_text(&field.ty))
    };
    columns.iter().map(line).join(", ")
}

/// As the type prints, but with a struct's field names quoted where they must be.
fn type_text(ty: &skep_types::HiveType) -> String {
    use skep_types::HiveType::{Array, Map, Struct};
    let field = |field: &skep_types::Field| {
        let is_plain = skep_hiveql::parse_type(&format!("struct<{}:int>", field.name)).is_ok()
            && field.name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        format!("{}:{}", if is_plain { field.name.clone() } else { identifier(&field.name) }, type_text(&field.ty))
    };
    match ty {
        Array(element) => format!("array<{}>", type_text(element)),
        Map(key, value) => format!("map<{key},{}>", type_text(value)),
        Struct(fields) => format!("struct<{}>", fields.iter().map(field).join(",")),
        primitive => primitive.to_string(),
    }
}

fn pairs(properties: &Properties) -> String {
    properties.iter().map(|(name, value)| format!("\n  {}={}", literal(name), literal(&shown(name, value)))).join(", ")
}

pub(crate) fn identifier(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

pub(crate) fn literal(text: &str) -> String {
    // A variable must not be expanded when the statement is run again.
    format!("'{}'", escaped(text).replace('\'', r"\'").replace(';', r"\;").replace("${", r"\u0024{"))
}

/// With backslashes and control characters as HiveQL writes them.
pub(super) fn escaped(text: &str) -> String {
    let escape = |character: char| match character {
        '\\' | '\t' | '\n' | '\r' => character.escape_default().to_string(),
        control if control.is_control() => format!("\\u{:04X}", u32::from(control)),
        plain => plain.into(),
    };
    text.chars().map(escape).collect()
}
