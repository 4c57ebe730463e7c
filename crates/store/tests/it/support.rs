use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use bytes::Bytes;
use skep_fs::{FileSystems, UrlExt};
use skep_hfile::{Provenance, WriteOptions, write_file};
use skep_model::*;
use skep_store::{Options, Store};

/// Row, family, qualifier, timestamp, kind and value.
pub type Edit = (String, &'static str, &'static str, i64, CellKind, String);
/// Values by `row/family:qualifier`.
pub type Contents = BTreeMap<String, String>;

pub fn name(text: &str) -> TableName {
    text.parse().unwrap()
}

/// It flushes after three small statements. It waits a little for locks, since another test's child process holds
/// copies of them until it has started.
pub fn options() -> Options {
    Options { flush_bytes: 2000, lock_patience: Duration::from_secs(1), ..Options::default() }
}

pub fn open(dir: &Path) -> Store {
    open_with(dir, options())
}

pub fn open_with(dir: &Path, options: Options) -> Store {
    Store::with_options(FileSystems::default(), dir, options).unwrap()
}

pub fn schema(table: &str) -> TableSchema {
    TableSchema::new(name(table), vec![FamilySchema::new("f").unwrap(), FamilySchema::new("g").unwrap()])
}

/// Makes `t`, with the families `f` and `g`, split at `m`.
pub async fn create(store: &Store) {
    store.create_table(&schema("t"), &[Bytes::from("m")]).await.unwrap();
}

pub fn put(row: impl ToString, family: &'static str, value: impl ToString) -> Edit {
    (row.to_string(), family, "q", SERVER_TIME, CellKind::PUT, value.to_string())
}

pub fn delete(row: impl ToString, family: &'static str) -> Edit {
    (row.to_string(), family, "", SERVER_TIME, CellKind::DELETE_FAMILY, String::new())
}

fn sorted_cells(edits: &[Edit], stamp: i64) -> Vec<Cell<'_>> {
    let mut cells = Vec::new();
    for &(ref row, family, qualifier, timestamp, kind, ref value) in edits {
        let timestamp = if timestamp == SERVER_TIME { stamp } else { timestamp };
        let key =
            Key { row: row.as_bytes(), family: family.as_bytes(), qualifier: qualifier.as_bytes(), timestamp, kind };
        cells.push(Cell { key, value: value.as_bytes() });
    }
    cells.sort_by_key(|cell| cell.key);
    cells
}

pub async fn mutate(store: &Store, table: &str, edits: &[Edit]) -> Result<()> {
    let mut batch = CellBatchBuilder::default();
    for row in sorted_cells(edits, SERVER_TIME).chunk_by(|a, b| a.key.row == b.key.row) {
        row.iter().for_each(|&cell| batch.push(cell));
        batch.end_row();
    }
    store.writer(&name(table)).await?.mutate(batch.finish(), Durability::SyncWal).await
}

/// One file of one family.
pub async fn stage(writer: &dyn Writer, file_name: &str, edits: &[Edit]) -> Result<Staged> {
    stage_on(&FileSystems::default(), writer, file_name, edits).await
}

async fn stage_on(files: &FileSystems, writer: &dyn Writer, file_name: &str, edits: &[Edit]) -> Result<Staged> {
    let family = writer.schema().family(edits[0].1)?;
    let options = WriteOptions::new(family, &Config::default())?;
    let (bytes, file) =
        write_file(&options, sorted_cells(edits, writer.stamp().unwrap()), &Provenance::bulk_load("test", 0))?;
    let url = writer.staging().await?.child(file_name)?;
    files.write(&url, bytes).await?;
    let (first_row, last_row) = (file.first_row, file.last_row);
    Ok(Staged { url, family: family.name.clone(), first_row, last_row, bytes: file.bytes, cells: file.cells })
}

/// As [`mutate`], by way of files.
pub async fn bulk_load(store: &Store, table: &str, edits: &[Edit]) -> Result<()> {
    let writer = store.writer(&name(table)).await?;
    let mut stores = BTreeMap::<_, Vec<_>>::new();
    for edit in edits {
        stores.entry(format!("{}{}", edit.1, edit.0.as_str() < "m")).or_default().push(edit.clone());
    }
    let mut files = Vec::new();
    for (file_name, edits) in &stores {
        files.push(stage_on(store.files(), &*writer, file_name, edits).await?);
    }
    assert_eq!(writer.adopt(&files).await?, vec![Adopted::Loaded; files.len()]);
    Ok(())
}

pub async fn contents_of(source: &dyn Source) -> Contents {
    try_contents_of(source).await.unwrap()
}

pub async fn try_contents_of(source: &dyn Source) -> Result<Contents> {
    let cells = skep_testkit::cells(source, &Scan::whole(source.schema())).await?;
    let entry = |cell: &String| {
        let (key, value) = cell.split_once('=').unwrap();
        (key.rsplitn(3, '/').last().unwrap().to_owned(), value.to_owned())
    };
    Ok(cells.iter().map(entry).collect())
}

pub async fn contents(store: &Store, table: &str) -> Contents {
    contents_of(&*store.open(&name(table)).await.unwrap()).await
}

/// What [`put`]s and [`delete`]s should leave.
pub fn apply(expected: &mut Contents, edits: &[Edit]) {
    for (row, family, _, _, kind, value) in edits {
        let column = format!("{row}/{family}:q");
        match *kind {
            CellKind::PUT => expected.insert(column, value.clone()),
            _ => expected.remove(&column),
        };
    }
}

/// The HFiles under `dir`, counting each of their links.
pub fn data_files(dir: &Path) -> usize {
    skep_testkit::files_under(dir).iter().filter(|path| path.to_string_lossy().contains("_SeqId_")).count()
}
