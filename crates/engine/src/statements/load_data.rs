//! LOAD DATA, which moves or copies files into a table without reading their rows.

use skep_fs::UrlExt;
use skep_hiveql::ast::Load;
use skep_hiveql::{At, SqlResult};
use skep_warehouse::LoadData;

use super::partitions;
use crate::catalog::Storage;
use crate::context::StatementContext;
use crate::files;

pub(super) async fn load(context: &StatementContext, load: Load) -> SqlResult<()> {
    let table = context.table(&load.table)?;
    let Storage::Files(stored) = &table.storage else {
        return Err(load.table.span.invalid(format!("{} is not a table of files; use INSERT … SELECT", table.name)));
    };
    let partition = partitions::named(&table, &load.partition).at(load.table.span)?;
    let known = context.catalog().partitions(&table.name)?.into_iter().find(|known| known.values == partition.values);
    let mut partition = known.unwrap_or(partition);
    if !load.overwrite {
        files::check_appendable(stored, &partition).at(load.table.span)?;
    }
    partition.storage = None;
    let source =
        if load.local { context.files.parse_local(&load.path.value) } else { context.files.parse(&load.path.value) };
    let source = source.at(load.path.span)?;

    let warehouse = context.warehouse()?;
    let storage = stored.storage()?;
    for file in warehouse.load_sources(&source).await.at(load.path.span)?.iter().filter(|file| file.size > 0) {
        let head = context.files.open(&file.url).await?.read_range(0..file.size.min(4)).await?;
        let fits = match storage {
            skep_formats::Storage::Parquet => head.starts_with(b"PAR1"),
            skep_formats::Storage::Avro => head.starts_with(b"Obj\x01"),
            skep_formats::Storage::Orc => head.starts_with(b"ORC"),
            _ => {
                !matches!(*head, [b'P', b'A', b'R', b'1'] | [b'O', b'b', b'j', 1] | [b'O', b'R', b'C', 0..b' ' | 0x80..])
            }
        };
        if !fits {
            let (file, format) = (file.url.to_hadoop(), storage.name());
            return Err(load
                .path
                .span
                .invalid(format!("{file} is not in the format of {}, which is {format}", table.name)));
        }
    }
    let dir = files::partition_dir(stored, &partition)?;
    let load = LoadData { source, dir, keep_source: load.local, overwrite: load.overwrite };
    files::report(context, warehouse.load_data(&files::table_dir(stored), &load).await?);
    if !stored.partition_columns.is_empty() {
        let loaded = [partition];
        context.catalog().change_partitions(&table.name, &loaded, &loaded)?;
    }
    Ok(())
}
