//! Freeing what nothing names. Only the database says what exists; a listing only shows what may go.
//!
//! A sweep that fails or is killed has done no harm, and the next one does its work.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use skep_fs::{Pin, Stat, Url, UrlExt, found};
use skep_model::Result;

use crate::Store;
use crate::store::TABLES;
use crate::table::Table;

pub(crate) const VIEW_PREFIX: &str = "view-";
pub(crate) const TABLE_LOCK: &str = "lock";
/// Under the root, for whoever holds the store's lock.
pub(crate) const SCRATCH: &str = "scratch";

impl Store {
    /// Deletes all in a table's directory but its files, its readers' files and `staging`. Needs the table's lock.
    pub(crate) async fn sweep_table(&self, table: &Table, staging: &str) -> Result<()> {
        let mut kept = table.file_names();
        kept.extend([TABLE_LOCK, &table.view, staging]);
        self.sweep_dir(&self.table_url(&table.dir)?, &kept).await
    }

    /// Deletes dropped and half-made tables, and expired, deleted and half-made snapshots. Needs the store's lock.
    pub(crate) async fn sweep_store(&self) -> Result<()> {
        *self.0.last_sweep.lock() = Some(Instant::now());
        // In this order, a table that is created meanwhile is either not seen or known.
        let entries = found(self.files().list(&self.url().child(TABLES)?).await)?.unwrap_or_default();
        let listed: HashSet<_> = self.manifest().await?.read(|db| db.table_dirs())?.into_iter().collect();
        for entry in entries {
            if entry.is_dir && !entry.is_symlink && !listed.contains(&entry.name()) {
                self.sweep_dir(&entry.url, &HashSet::new()).await?;
                self.files().delete_if_empty(&entry.url).await?;
            }
        }
        self.files().delete(&self.url().child(SCRATCH)?).await?;
        for snapshot in self.0.root.list().await? {
            if self.has_expired(&snapshot) {
                self.0.root.delete(&snapshot.name).await?;
            }
        }
        self.0.root.sweep().await
    }

    /// For writers, which neither wait for the store's lock nor pay for a sweep in every statement.
    pub(crate) async fn sweep_store_if_due(&self) -> Result<()> {
        const PERIOD: Duration = Duration::from_secs(60);
        if self.0.last_sweep.lock().is_some_and(|last| last.elapsed() < PERIOD) {
            return Ok(());
        }
        let _lock = self.lock_store_within(Duration::ZERO).await?;
        self.sweep_store().await
    }

    /// A view that is not the table's own gains no new readers, so one that is free now stays free.
    async fn sweep_dir(&self, dir: &Url, kept: &HashSet<&str>) -> Result<()> {
        let mut unlisted: Vec<Stat> = self.files().list(dir).await?;
        unlisted.retain(|entry| !kept.contains(entry.name().as_str()));
        let mut pinned = HashSet::new();
        for view in unlisted.iter().filter(|entry| entry.name().starts_with(VIEW_PREFIX)) {
            if Pin::is_held(&view.url)? {
                pinned.extend(String::from_utf8_lossy(&self.files().read(&view.url).await?).lines().map(String::from));
                pinned.insert(view.name());
            }
        }
        for entry in unlisted.iter().filter(|entry| !pinned.contains(&entry.name())) {
            self.files().delete(&entry.url).await?;
        }
        Ok(())
    }
}
