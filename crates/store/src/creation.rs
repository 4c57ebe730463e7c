//! Finding the store in its directory, or making it there.

use std::io::ErrorKind;

use skep_fs::{Lock, UrlExt};
use skep_model::{Error, IoContext, Result};
use uuid::Uuid;

use crate::Store;
use crate::manifest::Manifest;

const DATABASE: &str = "store.db";
/// The first file in a new store.
const LOCK: &str = "store.lock";
const NEW_DATABASE: &str = "store.db.new";
const CLUSTER_ID: &str = "hbase.id";
pub(crate) const PRIVATE: u32 = 0o700;

impl Store {
    /// None if nothing was ever written. It creates nothing.
    pub(crate) fn existing_manifest(&self) -> Result<Option<&Manifest>> {
        if let Some(manifest) = self.0.manifest.get() {
            return Ok(Some(manifest));
        }
        let path = self.0.dir.join(DATABASE);
        if !path.exists() {
            // Another process may have made the store, and used it, since that look.
            let vacant = self.require_vacant();
            if !path.exists() {
                return vacant.map(|()| None);
            }
        }
        let manifest = Manifest::open(&path)?;
        Ok(Some(self.0.manifest.get_or_init(|| manifest)))
    }

    /// Creates the store if need be. The database gets its name last, so a store that has one is whole.
    pub(crate) async fn manifest(&self) -> Result<&Manifest> {
        loop {
            if let Some(manifest) = self.existing_manifest()? {
                return Ok(manifest);
            }
            let (files, root) = (self.files(), self.url());
            files.mkdirs(root, PRIVATE).await?;
            let _lock = self.lock_store().await?;
            if self.existing_manifest()?.is_none() {
                for leftover in [NEW_DATABASE, CLUSTER_ID] {
                    files.delete(&root.child(leftover)?).await?;
                }
                let id = Uuid::new_v4().to_string();
                self.0.root.write_cluster_id(&id).await?;
                Manifest::create(&self.0.dir.join(NEW_DATABASE), &id)?;
                files.rename(&root.child(NEW_DATABASE)?, &root.child(DATABASE)?).await?;
                for dir in [Some(root.clone()), root.parent()].iter().flatten() {
                    files.sync_dir(dir).await?;
                }
            }
        }
    }

    /// Orders the making and removing of tables and snapshots. Take it after a table's lock, never before.
    pub(crate) async fn lock_store(&self) -> Result<Lock> {
        self.lock_store_within(self.options().lock_patience).await
    }

    pub(crate) async fn lock_store_within(&self, patience: std::time::Duration) -> Result<Lock> {
        Lock::acquire(&self.0.dir.join(LOCK), "the embedded store", patience).await
    }

    /// Sweeping deletes what the database does not list, so the directory must hold nothing of anyone else's.
    fn require_vacant(&self) -> Result<()> {
        let dir = &self.0.dir;
        let action = || format!("list {}", dir.display());
        let entries = match dir.read_dir() {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
            entries => entries.or_cannot(action)?,
        };
        for entry in entries {
            let name = entry.or_cannot(action)?.file_name();
            let begun_by_us =
                [LOCK, NEW_DATABASE, CLUSTER_ID].iter().any(|own| name == *own) && dir.join(LOCK).exists();
            if !begun_by_us && name != "lost+found" {
                return Err(Error::Invalid(format!(
                    "{} is not an embedded store and is not empty: it holds '{}' and no {DATABASE}",
                    dir.display(),
                    name.display()
                )));
            }
        }
        Ok(())
    }
}
