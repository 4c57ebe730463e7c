//! The calls on files, each sent to the file system that its URL names.

use std::collections::hash_map::{Entry, HashMap};
use std::fmt;
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use skep_model::{Config, Error, Result};
use url::Url;

use crate::driver::{Driver, Stat};
use crate::faulty::{self, FaultyDisk, FaultyFile, Operation};
use crate::hdfs::Hdfs;
use crate::local::Local;
use crate::path::{authority, is_s3, parse_qualified, same_file_system, walk};
use crate::placement::Placement;
use crate::s3::S3;
use crate::{FileWriter, RandomRead, UrlExt, local_url};

/// Every file system that the settings give access to. Clones share their clients, which connect on first use.
#[derive(Clone, Default)]
pub struct FileSystems {
    shared: Arc<Shared>,
    faults: Option<Arc<FaultyDisk>>,
}

#[derive(Default)]
struct Shared {
    config: Config,
    /// By scheme and authority.
    remotes: Mutex<HashMap<(String, String), Arc<dyn Driver>>>,
    placement: Mutex<Placement>,
}

impl FileSystems {
    pub fn new(config: Config) -> Self {
        Self { shared: Arc::new(Shared { config, ..Shared::default() }), faults: None }
    }

    /// The same file systems, failing where `disk` says.
    pub fn with_faults(&self, disk: Arc<FaultyDisk>) -> Self {
        Self { shared: self.shared.clone(), faults: Some(disk) }
    }

    pub fn config(&self) -> &Config {
        &self.shared.config
    }

    /// The URL of a path as a person wrote it. With no scheme it is on `fs.defaultFS`, or else local.
    /// A relative path starts at the working directory, or at `/user/NAME` on a remote file system.
    pub fn parse(&self, text: &str) -> Result<Url> {
        let qualified = parse_qualified(non_empty(text)?)?;
        let default = self.config().get("fs.defaultFS").or_else(|| self.config().get("fs.default.name"));
        let default = default.map(|text| parse_qualified(&text)).transpose()?.flatten();
        match (qualified, default.filter(|default| default.scheme() != "file")) {
            (Some(url), Some(mut default)) if !url.has_host() && url.scheme() == default.scheme() => {
                default.set_path(url.path());
                Ok(default)
            }
            (Some(url), _) => Ok(url),
            (None, Some(mut root)) => {
                root.set_path("/");
                let start = if text.starts_with('/') { root } else { root.descend(["user", &self.user_name()])? };
                Ok(walk(start, text.as_bytes()))
            }
            (None, None) => local_url(text),
        }
    }

    /// As [`Self::parse`], for a path that was declared LOCAL.
    pub fn parse_local(&self, text: &str) -> Result<Url> {
        match parse_qualified(non_empty(text)?)? {
            Some(url) if url.scheme() == "file" => Ok(url),
            Some(url) => Err(Error::Invalid(format!("{} is not a local path", url.to_hadoop()))),
            None => local_url(text),
        }
    }

    pub async fn stat(&self, url: &Url) -> Result<Stat> {
        self.driver(Operation::Stat, url)?.stat(url).await
    }

    /// None if there is nothing at `url`.
    pub async fn try_stat(&self, url: &Url) -> Result<Option<Stat>> {
        found(self.stat(url).await)
    }

    pub async fn exists(&self, url: &Url) -> Result<bool> {
        Ok(self.try_stat(url).await?.is_some())
    }

    /// The entries of a directory, hidden ones too, sorted by name.
    pub async fn list(&self, dir: &Url) -> Result<Vec<Stat>> {
        let mut entries = self.driver(Operation::List, dir)?.list(dir).await?;
        entries.sort_by_cached_key(Stat::name);
        Ok(entries)
    }

    pub async fn open(&self, url: &Url) -> Result<Arc<dyn RandomRead>> {
        let file = self.driver(Operation::Open, url)?.open(url).await?;
        Ok(match self.faults {
            Some(_) => Arc::new(FaultyFile { file, url: url.clone(), faults: self.faults.clone() }),
            None => file,
        })
    }

    /// The whole of a small file.
    pub async fn read(&self, url: &Url) -> Result<Bytes> {
        const MAX_BYTES: u64 = 1 << 30;
        let file = self.open(url).await?;
        if file.len() > MAX_BYTES {
            return Err(Error::Limit(format!("{} is over 1 GiB, too large to read whole", file.name())));
        }
        file.read_range(0..file.len()).await
    }

    /// Starts a new file in a directory that exists. It never replaces one.
    pub async fn create(&self, url: &Url) -> Result<FileWriter> {
        self.create_on(url, None).await
    }

    /// As [`Self::create`], but on HDFS `host` gets a replica of each block. Where that cannot be done the file is
    /// written all the same, and [`Self::take_placement_notice`] says why.
    pub async fn create_on(&self, url: &Url, host: Option<&str>) -> Result<FileWriter> {
        let (driver, placement) = (self.driver(Operation::Create, url)?, &self.shared.placement);
        let mut placed = None;
        if let Some(host) = host {
            if placement.lock().is_worth_trying(host) {
                match driver.create_on(url, host, self.config()).await {
                    Ok(sink) => placed = sink,
                    Err(cause) => placement.lock().failed(host, cause.to_string()),
                }
            }
            placement.lock().count_file(placed.is_some());
        }
        let sink = match placed {
            Some(sink) => sink,
            None => driver.create(url).await?,
        };
        Ok(FileWriter { url: url.clone(), sink, written: 0, faults: self.faults.clone() })
    }

    /// What [`Self::create_on`] could not do since the last call. Hosts that failed are then tried anew.
    pub fn take_placement_notice(&self) -> Option<String> {
        std::mem::take(&mut *self.shared.placement.lock()).notice()
    }

    /// Creates, writes and finishes a file.
    pub async fn write(&self, url: &Url, bytes: impl Into<Bytes>) -> Result<()> {
        let mut writer = self.create(url).await?;
        writer.write(bytes.into()).await?;
        writer.finish().await.map(drop)
    }

    /// Makes `dir` and any missing parents, each with exactly `mode`.
    pub async fn mkdirs(&self, dir: &Url, mode: u32) -> Result<()> {
        self.driver(Operation::Mkdirs, dir)?.mkdirs(dir, mode).await
    }

    /// Does nothing on S3.
    pub async fn set_mode(&self, url: &Url, mode: u32) -> Result<()> {
        self.driver(Operation::SetMode, url)?.set_mode(url, mode).await
    }

    /// Makes the names in `dir` survive a power cut.
    pub async fn sync_dir(&self, dir: &Url) -> Result<()> {
        self.driver(Operation::SyncDir, dir)?.sync_dir(dir).await
    }

    /// Moves a file or a directory within one file system. `to` must not exist, and its parent must.
    pub async fn rename(&self, from: &Url, to: &Url) -> Result<()> {
        if !same_file_system(from, to) {
            let (from, to) = (from.to_hadoop(), to.to_hadoop());
            return Err(Error::Invalid(format!("cannot rename {from} to {to}, which is on another file system")));
        }
        self.driver(Operation::Rename, from)?.rename(from, to).await
    }

    /// False where a rename copies and deletes file by file, so that others can see it half done.
    pub fn renames_atomically(&self, url: &Url) -> bool {
        !is_s3(url)
    }

    /// Whether the two have the same scheme and host, which a rename needs. Local disks may still differ.
    pub fn same_file_system(&self, a: &Url, b: &Url) -> bool {
        same_file_system(a, b)
    }

    /// Deletes a file, a link (never its target), or a directory with all in it. False if there was nothing.
    pub async fn delete(&self, url: &Url) -> Result<bool> {
        if url.parent().is_none() {
            return Err(Error::Invalid(format!(
                "{} is the root of its file system and is never deleted",
                url.to_hadoop()
            )));
        }
        Ok(found(self.driver(Operation::Delete, url)?.delete(url).await)?.is_some())
    }

    /// Deletes a directory that holds nothing. False if it holds something, or is not there.
    pub async fn delete_if_empty(&self, dir: &Url) -> Result<bool> {
        Ok(found(self.driver(Operation::Delete, dir)?.delete_if_empty(dir).await)?.unwrap_or(false))
    }

    /// Copies a file, between any two file systems, and returns its size. `to` must not exist.
    pub async fn copy(&self, from: &Url, to: &Url) -> Result<u64> {
        let source = self.open(from).await?;
        self.create(to).await?.fill_from(source).await
    }

    /// Gives a file a second name: a hard link where that is possible, or else a copy.
    pub async fn link_or_copy(&self, from: &Url, to: &Url) -> Result<()> {
        if same_file_system(from, to) && self.driver(Operation::Link, to)?.hard_link(from, to).await? {
            return Ok(());
        }
        self.copy(from, to).await.map(drop)
    }

    /// Free bytes on the local disk that holds, or would hold, `url`. None for a remote file system.
    pub fn free_space(&self, url: &Url) -> Result<Option<u64>> {
        self.connect(url)?.free_space(url)
    }

    fn user_name(&self) -> String {
        let from_environment = || ["HADOOP_USER_NAME", "USER"].into_iter().find_map(|name| std::env::var(name).ok());
        self.config().get("hadoop.user.name").or_else(from_environment).unwrap_or_default()
    }

    fn driver(&self, operation: Operation, url: &Url) -> Result<Arc<dyn Driver>> {
        faulty::check(&self.faults, operation, url)?;
        self.connect(url)
    }

    fn connect(&self, url: &Url) -> Result<Arc<dyn Driver>> {
        if url.scheme() == "file" {
            return Ok(Arc::new(Local));
        }
        Ok(match self.shared.remotes.lock().entry((url.scheme().into(), authority(url))) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(new) if is_s3(url) => new.insert(Arc::new(S3::new(url, self.config())?)).clone(),
            Entry::Vacant(new) if url.scheme() == "hdfs" => {
                new.insert(Arc::new(Hdfs::new(url, self.config())?)).clone()
            }
            Entry::Vacant(_) => return Err(Error::Unsupported(format!("the file system '{}'", url.scheme()))),
        })
    }
}

impl fmt::Debug for FileSystems {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FileSystems").finish_non_exhaustive()
    }
}

/// Turns `Error::NotFound` into None.
pub fn found<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(Error::NotFound(_)) => Ok(None),
        result => result.map(Some),
    }
}

fn non_empty(text: &str) -> Result<&str> {
    if text.is_empty() { Err(Error::Invalid("a path cannot be empty".into())) } else { Ok(text) }
}
