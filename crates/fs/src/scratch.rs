//! A directory that is removed however its owner ends.

use std::time::Duration;

use skep_model::{Result, network};
use url::Url;

use crate::FileSystems;

/// An interrupted statement ends soon, even if its file system is gone.
const DROP_WAIT: Duration = Duration::from_secs(3);

/// A directory that is deleted with all in it when dropped. Dropping blocks and hides failures, so call
/// [`Self::remove`] wherever the code can wait.
pub struct ScratchDir {
    files: FileSystems,
    url: Url,
    removes_on_drop: bool,
}

impl ScratchDir {
    /// `url` has a name that nothing else uses.
    pub async fn create(files: &FileSystems, url: Url, mode: u32) -> Result<Self> {
        let dir = Self { files: files.clone(), url, removes_on_drop: true };
        files.mkdirs(&dir.url, mode).await?;
        Ok(dir)
    }

    pub fn url(&self) -> &Url {
        &self.url
    }

    /// Leaves the directory in place when this is dropped.
    pub fn keep(&mut self) {
        self.removes_on_drop = false;
    }

    pub async fn remove(mut self) -> Result<()> {
        self.files.delete(&self.url).await?;
        self.keep();
        Ok(())
    }
}

impl Drop for ScratchDir {
    fn drop(&mut self) {
        if self.removes_on_drop {
            let (files, url) = (self.files.clone(), self.url.clone());
            let (done, wait) = std::sync::mpsc::channel();
            network::runtime().spawn(async move { done.send(files.delete(&url).await) });
            let _ = wait.recv_timeout(DROP_WAIT);
        }
    }
}
