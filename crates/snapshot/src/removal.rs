//! Deleting snapshots from a root that only skep writes to. HBase's own roots are HBase's to clean.
//!
//! A deleted snapshot moves among the unfinished ones, and stays there with its files while a reader pins it.

use std::collections::HashSet;

use futures::future::BoxFuture;
use skep_fs::{Pin, Url, UrlExt, found};
use skep_model::Result;
use uuid::Uuid;

use crate::Root;
use crate::export::DIRECTORY_MODE;
use crate::moving_file::ARCHIVE;
use crate::root::{DESCRIPTION, SNAPSHOTS, UNFINISHED};

impl Root {
    /// Removes a snapshot's name, durably. [`Self::sweep`] frees its space.
    pub async fn delete(&self, name: &str) -> Result<()> {
        let dir = self.dir(name)?;
        self.files.mkdirs(&self.url.descend([SNAPSHOTS, UNFINISHED])?, DIRECTORY_MODE).await?;
        found(self.files.rename(&dir, &self.new_unfinished_dir()?).await)?.ok_or_else(|| self.missing(name))?;
        self.sync_snapshots_dir().await
    }

    /// Removes what deleted and unfinished snapshots left, and with it all of the archive that no snapshot names.
    pub async fn sweep(&self) -> Result<()> {
        let unfinished = found(self.files.list(&self.url.descend([SNAPSHOTS, UNFINISHED])?).await)?;
        let (mut live, mut dead) = (Vec::new(), Vec::new());
        for entry in unfinished.unwrap_or_default() {
            let pinned = Pin::is_held(&entry.url.child(DESCRIPTION)?)?;
            if pinned { &mut live } else { &mut dead }.push(entry.url);
        }
        if dead.is_empty() {
            return Ok(());
        }
        for name in self.names().await? {
            live.push(self.dir(&name)?);
        }
        let mut needed = HashSet::new();
        for dir in &live {
            for file in self.manifest_in(dir).await?.regions.iter().flat_map(|region| &region.files) {
                needed.insert(self.archived(&file.family, &file.location)?);
            }
        }
        self.prune(&self.url.descend(ARCHIVE)?, &needed).await?;
        // Last, since they are the sign that there is something to sweep.
        for dir in &dead {
            self.files.delete(dir).await?;
        }
        Ok(())
    }

    fn prune<'a>(&'a self, dir: &'a Url, needed: &'a HashSet<Url>) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            for entry in found(self.files.list(dir).await)?.unwrap_or_default() {
                if entry.is_dir && !entry.is_symlink {
                    self.prune(&entry.url, needed).await?;
                } else if !entry.is_dir && !needed.contains(&entry.url) {
                    self.files.delete(&entry.url).await?;
                }
            }
            self.files.delete_if_empty(dir).await.map(drop)
        })
    }

    pub(crate) fn new_unfinished_dir(&self) -> Result<Url> {
        self.url.descend([SNAPSHOTS, UNFINISHED, &Uuid::new_v4().simple().to_string()])
    }

    pub(crate) async fn sync_snapshots_dir(&self) -> Result<()> {
        self.files.sync_dir(&self.url.child(SNAPSHOTS)?).await
    }
}
