//! SHOW TABLE EXTENDED, laid out as Hive does.

use itertools::Itertools;
use skep_fs::UrlExt;
use skep_model::Result;
use skep_types::HiveType;

use crate::catalog::{Column, Partition, Storage, Table};
use crate::context::StatementContext;
use crate::files::partition_dir;
use crate::settings::user_name;

pub(super) async fn lines(context: &StatementContext, table: &Table, chosen: Option<Partition>) -> Result<Vec<String>> {
    let mut lines = vec![format!("tableName:{}", table.name.table), format!("owner:{}", user_name())];
    let is_partitioned = !table.partition_columns().is_empty();
    let partition_columns = is_partitioned.then(|| thrift_struct("partition_columns", table.partition_columns()));
    let columns = [
        format!("columns:{}", thrift_struct("columns", &table.columns)),
        format!("partitioned:{is_partitioned}"),
        format!("partitionColumns:{}", partition_columns.unwrap_or_default()),
    ];
    let Storage::Files(files) = &table.storage else {
        lines.extend(["location:null", "inputformat:null", "outputformat:null"].map(String::from));
        return Ok(lines.into_iter().chain(columns).chain([String::new()]).collect());
    };
    let dirs = match &chosen {
        Some(partition) => vec![partition_dir(files, partition)?],
        None if is_partitioned => {
            context.catalog().partitions(&table.name)?.iter().map(|it| partition_dir(files, it)).try_collect()?
        }
        None => vec![files.location.clone()],
    };
    let listed = context.warehouse()?.list(&files.location, &dirs).await?;
    let sizes = listed.iter().flatten().map(|file| file.size).collect_vec();
    lines.extend([
        format!("location:{}", if chosen.is_some() { &dirs[0] } else { &files.location }.to_hadoop()),
        format!("inputformat:{}", files.input_format),
        format!("outputformat:{}", files.storage()?.output_format_class()),
    ]);
    lines.extend(columns);
    lines.extend([
        format!("totalNumberFiles:{}", sizes.len()),
        format!("totalFileSize:{}", sizes.iter().sum::<u64>()),
        format!("maxFileSize:{}", sizes.iter().max().unwrap_or(&0)),
        format!("minFileSize:{}", sizes.iter().min().unwrap_or(&0)),
        String::new(),
    ]);
    Ok(lines)
}

fn thrift_struct(name: &str, columns: &[Column]) -> String {
    let member = |column: &Column| format!("{} {}", thrift_type(&column.field.ty), column.field.name);
    format!("struct {name} {{ {}}}", columns.iter().map(member).join(", "))
}

fn thrift_type(ty: &HiveType) -> String {
    match ty {
        HiveType::Boolean => "bool".into(),
        HiveType::TinyInt => "byte".into(),
        HiveType::SmallInt => "i16".into(),
        HiveType::Int => "i32".into(),
        HiveType::BigInt => "i64".into(),
        HiveType::Array(element) => format!("list<{}>", thrift_type(element)),
        HiveType::Map(key, value) => format!("map<{},{}>", thrift_type(key), thrift_type(value)),
        HiveType::Struct(fields) => {
            format!("struct<{}>", fields.iter().map(|it| format!("{}:{}", it.name, thrift_type(&it.ty))).join(","))
        }
        other => other.to_string(),
    }
}
