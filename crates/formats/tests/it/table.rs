//! A table's format and columns, with a directory to try them in.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow::array::RecordBatch;
use futures::TryStreamExt;
use skep_formats::{BatchWriter, FileScan, Format, ScanContext, Storage};
use skep_fs::{FileSystems, local_url};
use skep_model::{Config, Result};
use skep_types::{BadValues, Field, HiveType, print};
use tempfile::TempDir;

pub struct Table {
    pub scan: FileScan,
    pub context: ScanContext,
    pub split_bytes: u64,
    pub memory_budget: usize,
    dir: TempDir,
}

pub fn columns(columns: &[(&str, HiveType)]) -> Vec<Field> {
    columns.iter().map(|(name, ty)| Field::new(*name, ty.clone())).collect()
}

impl Table {
    pub fn new(storage: Storage, columns: Vec<Field>, properties: &[(&str, &str)]) -> Self {
        let properties = properties.iter().map(|&(name, value)| (name.into(), value.into())).collect();
        let format = Format::new(storage, &properties, &Config::from_iter([("hive.local.time.zone", "UTC")])).unwrap();
        let scan = FileScan { format, projection: (0..columns.len()).collect(), columns };
        Self {
            // As a worker would get it.
            scan: serde_json::from_str(&serde_json::to_string(&scan).unwrap()).unwrap(),
            context: ScanContext {
                file_systems: FileSystems::new(Config::default()),
                progress: Arc::default(),
                bad_values: BadValues::default(),
                lines: Arc::default(),
            },
            split_bytes: u64::MAX,
            memory_budget: 64 << 20,
            // Hive passes over a directory whose name starts with a dot.
            dir: TempDir::with_prefix("table").unwrap(),
        }
    }

    pub fn lenient(mut self) -> Self {
        self.context.bad_values = BadValues::default().with_mode(Some("null")).unwrap();
        self
    }

    pub fn put(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.dir.path().join(name);
        std::fs::write(&path, bytes).unwrap();
        path
    }

    pub async fn read(&self, path: &Path) -> Result<Vec<RecordBatch>> {
        let (size, mut batches) = (path.metadata().unwrap().len(), Vec::new());
        for split in self.scan.format.split(&local_url(path)?, size, self.split_bytes) {
            batches.extend(self.scan.read(split, self.context.clone()).try_collect::<Vec<_>>().await?);
        }
        Ok(batches)
    }

    /// The rows as Hive prints them.
    pub fn print(&self, batches: &[RecordBatch]) -> String {
        let columns = Vec::from_iter(self.scan.projection.iter().map(|&index| self.scan.columns[index].clone()));
        let mut text = Vec::new();
        batches.iter().for_each(|batch| print::write_tab_separated(batch, &columns, &mut text).unwrap());
        String::from_utf8(text).unwrap()
    }

    pub async fn rows_in(&self, path: &Path) -> String {
        self.print(&self.read(path).await.unwrap())
    }

    pub async fn rows_of(&self, bytes: impl AsRef<[u8]>) -> String {
        self.rows_in(&self.put("data", bytes)).await
    }

    pub async fn error_in(&self, path: &Path) -> String {
        self.read(path).await.unwrap_err().to_string()
    }

    pub async fn error_of(&self, bytes: impl AsRef<[u8]>) -> String {
        self.error_in(&self.put("data", bytes)).await
    }

    /// Writes the only file of a new directory.
    pub async fn write(&self, batches: &[RecordBatch]) -> Result<PathBuf> {
        let FileScan { format, columns, .. } = &self.scan;
        let path =
            TempDir::with_prefix_in("file", &self.dir).unwrap().keep().join(format!("000000_0{}", format.extension()));
        let file = self.context.file_systems.create(&local_url(&path)?).await?;
        let mut writer = BatchWriter::new(format, columns, file, self.memory_budget)?;
        for batch in batches {
            writer.write(batch).await?;
            assert!(writer.buffered_bytes() <= self.memory_budget);
        }
        let written = writer.finish().await?;
        assert_eq!((written.rows as usize, written.bytes), (row_count(batches), path.metadata().unwrap().len()));
        Ok(path)
    }
}

pub fn row_count(batches: &[RecordBatch]) -> usize {
    batches.iter().map(RecordBatch::num_rows).sum()
}

/// Rows from text with `|` between fields, then `,` and `=` inside them, and `\` to escape.
pub async fn rows(columns: &[Field], text: impl AsRef<[u8]>) -> Vec<RecordBatch> {
    let delimiters = [("field.delim", "|"), ("collection.delim", ","), ("mapkey.delim", "="), ("escape.delim", "\\")];
    let table = Table::new(Storage::Delimited, columns.to_vec(), &delimiters);
    table.read(&table.put("rows", text)).await.unwrap()
}
