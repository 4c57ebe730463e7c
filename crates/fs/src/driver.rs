//! What each kind of file system implements. [`crate::FileSystems`] documents the calls.

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use skep_model::{Config, Result};
use url::Url;

use crate::{RandomRead, UrlExt};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stat {
    pub url: Url,
    /// In bytes; 0 for a directory.
    pub size: u64,
    /// Milliseconds since the epoch; 0 for a directory on S3.
    pub modified: i64,
    pub is_dir: bool,
    /// The path is a symbolic link. The other fields describe its target, if it has one.
    pub is_symlink: bool,
}

impl Stat {
    /// The last part of the path, as text.
    pub fn name(&self) -> String {
        self.url.file_name()
    }
}

#[async_trait]
pub(crate) trait Driver: Send + Sync {
    async fn stat(&self, url: &Url) -> Result<Stat>;
    async fn list(&self, dir: &Url) -> Result<Vec<Stat>>;
    async fn open(&self, url: &Url) -> Result<Arc<dyn RandomRead>>;
    async fn create(&self, url: &Url) -> Result<Box<dyn Sink>>;
    async fn mkdirs(&self, dir: &Url, mode: u32) -> Result<()>;
    async fn rename(&self, from: &Url, to: &Url) -> Result<()>;
    async fn delete(&self, url: &Url) -> Result<()>;
    async fn delete_if_empty(&self, dir: &Url) -> Result<bool>;

    /// Starts a file that has a replica on `host`. None where files have no replicas. An error leaves no file.
    async fn create_on(&self, _url: &Url, _host: &str, _config: &Config) -> Result<Option<Box<dyn Sink>>> {
        Ok(None)
    }

    async fn set_mode(&self, _url: &Url, _mode: u32) -> Result<()> {
        Ok(())
    }

    async fn sync_dir(&self, _dir: &Url) -> Result<()> {
        Ok(())
    }

    /// False if the two cannot share their bytes.
    async fn hard_link(&self, _from: &Url, _to: &Url) -> Result<bool> {
        Ok(false)
    }

    fn free_space(&self, _url: &Url) -> Result<Option<u64>> {
        Ok(None)
    }
}

/// A file being written. Dropping it before `finish` succeeds removes the file.
#[async_trait]
pub(crate) trait Sink: Send {
    async fn write(&mut self, bytes: Bytes) -> Result<()>;
    async fn finish(&mut self) -> Result<()>;
}
