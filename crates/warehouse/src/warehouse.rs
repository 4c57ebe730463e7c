//! The entry point, and the making and removing of directories.

use std::path::PathBuf;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use skep_fs::{FileSystems, Stat, Url, UrlExt};
use skep_model::{Error, Result};

use crate::names::KEEP_FILE;

pub(crate) const DIR_MODE: u32 = 0o755;
/// Calls to a remote file system at once.
const CALLS_AT_ONCE: usize = 16;

/// A table's location.
#[derive(Clone, Debug)]
pub struct TableDir {
    pub url: Url,
    /// Whatever lies in such a directory is the table's. Elsewhere only the output of skep and Hive may be deleted.
    pub created_by_skep: bool,
}

/// Cheap to make and to clone.
#[derive(Clone, Debug)]
pub struct Warehouse {
    pub(crate) files: FileSystems,
    pub(crate) lock_dir: PathBuf,
    pub(crate) lock_wait: Duration,
    pub(crate) protected: Vec<Url>,
}

impl Warehouse {
    /// Writers that share `lock_dir` take turns. No directory that is or holds one of `protected` is ever emptied.
    pub fn new(files: FileSystems, lock_dir: PathBuf, protected: Vec<Url>) -> Self {
        Self { files, lock_dir, lock_wait: Duration::from_secs(30), protected }
    }

    /// How long to wait for another writer.
    pub fn with_lock_wait(self, lock_wait: Duration) -> Self {
        Self { lock_wait, ..self }
    }

    /// The paths that match a pattern in Hadoop's glob syntax.
    pub async fn expand(&self, pattern: &Url) -> Result<Vec<Stat>> {
        crate::glob::expand(&self.files, pattern).await
    }

    /// Makes the location of a table or partition, and says whether it was absent.
    pub async fn create_directory(&self, dir: &Url) -> Result<bool> {
        let absent = !self.files.exists(dir).await?;
        if absent {
            self.files.mkdirs(dir, DIR_MODE).await?;
        }
        Ok(absent)
    }

    /// Deletes `dir`, which is the table's location or a partition's, if skep created it. With `purge`, also
    /// deletes another that holds only the output of skep and Hive. False if the files stay.
    pub async fn remove(&self, table: &TableDir, dir: &Url, purge: bool) -> Result<bool> {
        let _lock = self.lock_and_recover(&table.url).await?;
        if !self.files.exists(dir).await? {
            return Ok(true);
        }
        if !purge && !self.owns(table, dir).await? {
            return Ok(false);
        }
        self.check_overwrite(table, dir).await?;
        self.files.delete(dir).await?;
        let below_table = |parent: &Url| !table.url.is_within(parent) && parent.is_within(&table.url);
        for parent in std::iter::successors(dir.parent(), Url::parent).take_while(below_table) {
            if self.files.stat(&parent).await.is_ok_and(|stat| !stat.is_symlink) {
                self.files.delete_if_empty(&parent).await?;
            }
        }
        if !table.url.is_within(dir) {
            self.keep_when_empty(&table.url).await?;
        }
        Ok(true)
    }

    /// The entries of a directory that a listing showed. Some S3 servers go on showing one whose objects are gone.
    pub(crate) async fn list_subdirectory(&self, dir: &Url) -> Result<Option<Vec<Stat>>> {
        match self.files.list(dir).await {
            Err(Error::NotFound(_)) if !self.files.renames_atomically(dir) => Ok(None),
            entries => entries.map(Some),
        }
    }

    /// On S3 a directory may exist only by its files, and an empty table must not read as a vanished one.
    pub(crate) async fn keep_when_empty(&self, dir: &Url) -> Result<()> {
        if self.files.renames_atomically(dir) {
            return Ok(());
        }
        match self.files.write(&dir.child(KEEP_FILE)?, Vec::new()).await {
            Err(Error::AlreadyExists(_)) => Ok(()),
            written => written,
        }
    }
}

/// Runs calls several at a time, and keeps their order.
pub(crate) async fn several_at_once<T>(calls: Vec<impl Future<Output = Result<T>>>) -> Result<Vec<T>> {
    stream::iter(calls).buffered(CALLS_AT_ONCE).try_collect().await
}

/// As [`several_at_once`], for calls that change something: none is still under way when a failure is reported.
pub(crate) async fn change_several_at_once(mut calls: Vec<impl Future<Output = Result<()>>>) -> Result<()> {
    while !calls.is_empty() {
        let round: Vec<_> = calls.drain(..calls.len().min(CALLS_AT_ONCE)).collect();
        futures::future::join_all(round).await.into_iter().collect::<Result<()>>()?;
    }
    Ok(())
}
