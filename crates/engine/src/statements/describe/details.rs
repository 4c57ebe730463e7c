//! What DESCRIBE FORMATTED and EXTENDED add. Scripts search it for words such as `Location:`, so those are Hive's.

use itertools::Itertools;
use skep_fs::UrlExt;
use skep_hiveql::mask_secrets;
use skep_model::Result;
use skep_warehouse::DEFAULT_PARTITION;

use super::{Line, heading, padded, table_properties};
use crate::catalog::{Files, Partition, Properties, Storage, Table};
use crate::files::partition_dir;
use crate::hbase::SERDE_CLASS;
use crate::settings::{shown, user_name};
use crate::statements::show_create::escaped;

pub(super) fn formatted(table: &Table, partition: Option<&Partition>) -> Result<Vec<Line>> {
    let created = chrono::DateTime::from_timestamp_millis(table.created_millis).unwrap_or_default();
    let mut lines = match partition {
        Some(partition) => vec![
            heading("# Detailed Partition Information"),
            fact("Partition Value:", values(partition)),
            fact("Database:", &table.name.database),
            fact("Table:", &table.name.table),
        ],
        None => vec![
            heading("# Detailed Table Information"),
            fact("Database:", &table.name.database),
            fact("OwnerType:", "USER"),
            fact("Owner:", user_name()),
        ],
    };
    lines.extend([fact("CreateTime:", created.format("%a %b %d %T UTC %Y")), fact("LastAccessTime:", "UNKNOWN")]);
    lines.extend(partition.is_none().then(|| fact("Retention:", 0)));
    let storage = match &table.storage {
        Storage::View(view) => {
            vec![heading("# View Information"), fact("View Original Text:", escaped(&mask_secrets(&view.query)))]
        }
        Storage::Files(files) => {
            let (location, storage) = place(files, partition)?;
            lines.push(fact("Location:", location));
            vec![
                heading("# Storage Information"),
                fact("SerDe Library:", storage.serde_class()),
                fact("InputFormat:", storage.input_format_class()),
                fact("OutputFormat:", storage.output_format_class()),
                fact("Compressed:", "No"),
                fact("Num Buckets:", -1),
                fact("Bucket Columns:", "[]"),
                fact("Sort Columns:", "[]"),
            ]
        }
        Storage::Hbase(hbase) => {
            lines.extend([fact("HBase Table:", &hbase.table), fact("Stored In:", &hbase.binding)]);
            vec![heading("# Storage Information"), fact("SerDe Library:", SERDE_CLASS)]
        }
    };
    let pair = |(name, value): (&String, &String)| [String::new(), padded(name), padded(escaped(&shown(name, value)))];
    if partition.is_none() {
        lines.extend([fact("Table Type:", kind(table)), heading("Table Parameters:")]);
        lines.extend(table_properties(table).iter().map(pair));
    }
    lines.push(heading(""));
    lines.extend(storage);
    if !table.serde_properties.is_empty() {
        lines.push(heading("Storage Desc Params:"));
        lines.extend(table.serde_properties.iter().map(pair));
    }
    Ok(lines)
}

/// The main fields of the metastore's record, as Thrift prints them.
pub(super) fn in_one_line(table: &Table, partition: Option<&Partition>) -> Result<Line> {
    let map = |properties: &Properties| {
        properties.iter().map(|(name, value)| format!("{name}={}", escaped(&shown(name, value)))).join(", ")
    };
    let (files, serde) = match &table.storage {
        Storage::Files(files) => {
            let (location, storage) = place(files, partition)?;
            let (input, output) = (storage.input_format_class(), storage.output_format_class());
            (format!("location:{location}, inputFormat:{input}, outputFormat:{output}"), storage.serde_class())
        }
        Storage::Hbase(_) => ("location:null".into(), SERDE_CLASS),
        Storage::View(_) => ("location:null".into(), "null"),
    };
    let common = format!(
        "tableName:{}, dbName:{}, createTime:{}, sd:StorageDescriptor({files}, serdeInfo:SerDeInfo(serializationLib:{serde}, parameters:{{{}}}))",
        table.name.table,
        table.name.database,
        table.created_millis / 1000,
        map(&table.serde_properties)
    );
    let (what, fields) = match partition {
        Some(partition) => ("Partition", format!("values:{}, {common}", values(partition))),
        None => {
            ("Table", format!("{common}, parameters:{{{}}}, tableType:{}", map(&table_properties(table)), kind(table)))
        }
    };
    Ok([format!("Detailed {what} Information"), format!("{what}({fields})"), String::new()])
}

/// The directory and the format of a table, or of one of its partitions.
fn place(files: &Files, partition: Option<&Partition>) -> Result<(String, skep_formats::Storage)> {
    let location = partition.map_or(Ok(files.location.clone()), |partition| partition_dir(files, partition))?;
    Ok((location.to_hadoop(), partition.and_then(|partition| partition.storage).unwrap_or(files.storage()?)))
}

fn values(partition: &Partition) -> String {
    format!("[{}]", partition.values.iter().map(|value| value.as_deref().unwrap_or(DEFAULT_PARTITION)).join(", "))
}

fn kind(table: &Table) -> &'static str {
    match table.external {
        _ if table.is_view() => "VIRTUAL_VIEW",
        true => "EXTERNAL_TABLE",
        false => "MANAGED_TABLE",
    }
}

fn fact(name: &str, value: impl ToString) -> Line {
    [padded(name), padded(value.to_string()), " ".into()]
}
