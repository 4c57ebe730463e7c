//! Looking at what a test has made.

use std::path::{Path, PathBuf};

use futures::TryStreamExt;
use skep_model::{Escaped, Result, Scan, Source};

/// Each cell of a scan as `row/family:qualifier/timestamp/Put=value`, read in splits of about a block.
pub async fn cells(source: &dyn Source, scan: &Scan) -> Result<Vec<String>> {
    let mut lines = Vec::new();
    for split in source.splits(scan, 64 << 10).await? {
        let mut batches = source.scan(scan, split);
        while let Some(batch) = batches.try_next().await? {
            lines.extend(batch.cells().map(|cell| format!("{:?}={}", cell.key, Escaped(cell.value))));
        }
    }
    Ok(lines)
}

/// The files at any depth, sorted.
pub fn files_under(dir: &Path) -> Vec<PathBuf> {
    let entries = dir.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> =
        entries.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect();
    files.sort();
    files
}

/// Copies the files under `from` to the same places under `to`.
pub fn copy_tree(from: &Path, to: &Path) {
    for file in files_under(from) {
        let target = to.join(file.strip_prefix(from).unwrap());
        std::fs::create_dir_all(target.parent().unwrap()).unwrap();
        std::fs::copy(file, target).unwrap();
    }
}
