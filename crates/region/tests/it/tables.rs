//! Small tables in memory.

use std::sync::Arc;

use bytes::Bytes;
use futures::TryStreamExt;
use skep_fs::MemoryFile;
use skep_hfile::{Provenance, StoredCell, Tags, WriteOptions, write_file};
use skep_model::*;
use skep_region::*;

pub const NOW: i64 = 100_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub row: Vec<u8>,
    pub family: String,
    pub qualifier: Vec<u8>,
    pub timestamp: i64,
    pub kind: CellKind,
    pub value: Vec<u8>,
    pub tags: Vec<u8>,
    pub sequence_id: i64,
}

pub fn put(row: impl Into<Vec<u8>>, qualifier: impl Into<Vec<u8>>, value: impl Into<Vec<u8>>) -> Entry {
    let (row, qualifier, value) = (row.into(), qualifier.into(), value.into());
    Entry { row, family: "f".into(), qualifier, timestamp: 7, kind: CellKind::PUT, value, tags: vec![], sequence_id: 0 }
}

pub fn tag(kind: u8, payload: &[u8]) -> Vec<u8> {
    [&[0, 1 + payload.len() as u8, kind], payload].concat()
}

impl Entry {
    pub fn key(&self) -> Key<'_> {
        let Self { row, family, qualifier, timestamp, kind, .. } = self;
        Key { row, family: family.as_bytes(), qualifier, timestamp: *timestamp, kind: *kind }
    }

    pub fn stored(&self) -> StoredCell<'_> {
        let cell = Cell { key: self.key(), value: &self.value };
        StoredCell { cell, tags: Tags(&self.tags), sequence_id: self.sequence_id }
    }
}

impl From<StoredCell<'_>> for Entry {
    fn from(StoredCell { cell: Cell { key, value }, tags, sequence_id }: StoredCell) -> Self {
        let family = String::from_utf8(key.family.into()).unwrap();
        let (timestamp, kind, tags) = (key.timestamp, key.kind, tags.0.into());
        Self { family, timestamp, kind, tags, sequence_id, ..put(key.row, key.qualifier, value) }
    }
}

pub fn family() -> FamilySchema {
    FamilySchema::new("f").unwrap()
}

pub fn write_options(family: &str, block_bytes: usize) -> WriteOptions {
    let options = WriteOptions::new(&FamilySchema::new(family).unwrap(), &Config::default()).unwrap();
    WriteOptions { block_bytes, index_block_bytes: 300, tags: true, sequence_ids: true, ..options }
}

pub fn file_bytes(entries: &[Entry]) -> Bytes {
    write_file(&write_options("f", 1000), entries.iter().map(Entry::stored), &Provenance::default()).unwrap().0
}

pub fn store_file(family: &str, name: &str, bytes: Bytes) -> StoreFile {
    let (size, file) = (bytes.len() as u64, MemoryFile::open(name, bytes));
    let open: Opener = Arc::new(move || Box::pin(std::future::ready(Ok(file.clone()))));
    StoreFile { family: family.into(), name: name.into(), size, half: None, open }
}

pub fn source(families: Vec<FamilySchema>, regions: Vec<RegionFiles>, options: ReadOptions) -> FileSource {
    FileSource::new(TableSchema::new("t".parse().unwrap(), families), regions, options).unwrap()
}

/// One region with one file.
pub fn region_of(entries: &[Entry]) -> Vec<RegionFiles> {
    vec![RegionFiles { files: vec![store_file("f", "a", file_bytes(entries))], ..RegionFiles::default() }]
}

pub fn whole() -> Scan {
    Scan::new(vec![Column::family("f")])
}

pub async fn batches(source: &FileSource, scan: &Scan, target_bytes: u64) -> Result<Vec<CellBatch>> {
    let mut batches = Vec::new();
    for split in source.splits(scan, target_bytes).await? {
        batches.extend(source.scan(scan, split).try_collect::<Vec<_>>().await?);
    }
    Ok(batches)
}

pub async fn rows(source: &FileSource, scan: &Scan, target_bytes: u64) -> Result<Vec<Vec<Entry>>> {
    let entries = |row: Row| row.cells().map(|cell| StoredCell::from(cell).into()).collect();
    Ok(batches(source, scan, target_bytes).await?.iter().flat_map(CellBatch::rows).map(entries).collect())
}
