//! Finding and describing the snapshots under a root directory.

use futures::{StreamExt, TryStreamExt, stream};
use skep_fs::{FileSystems, Url, UrlExt, found};
use skep_model::proto::SnapshotDescription;
use skep_model::{Error, Result, SnapshotInfo, TableSchema, check_name};

use crate::Manifest;
use crate::layouts::{self, DATA_MANIFEST};
use crate::wire::{self, after_magic, decode};

pub(crate) const SNAPSHOTS: &str = ".hbase-snapshot";
/// Under [`SNAPSHOTS`]: those that are not finished, or not yet gone.
pub(crate) const UNFINISHED: &str = ".tmp";
pub(crate) const DESCRIPTION: &str = ".snapshotinfo";
pub(crate) const CLUSTER_ID: &str = "hbase.id";

#[derive(Clone, Debug)]
pub struct Root {
    pub(crate) files: FileSystems,
    pub(crate) url: Url,
}

impl Root {
    pub fn new(files: FileSystems, url: Url) -> Self {
        Self { files, url }
    }

    pub fn url(&self) -> &Url {
        &self.url
    }

    /// The id of the cluster that this root belongs to. An export has none.
    pub async fn cluster_id(&self) -> Result<Option<String>> {
        let Some((name, bytes)) = found(layouts::read(&self.files, &self.url.child(CLUSTER_ID)?).await)? else {
            self.files.stat(&self.url).await?;
            return Ok(None);
        };
        Ok(Some(decode::<wire::ClusterId>(&name, after_magic(&name, bytes)?)?.id))
    }

    /// The names of the finished snapshots, in order.
    pub async fn names(&self) -> Result<Vec<String>> {
        let Some(entries) = found(self.files.list(&self.url.child(SNAPSHOTS)?).await)? else {
            self.files.stat(&self.url).await?;
            return Ok(Vec::new());
        };
        let names = entries.iter().filter(|entry| entry.is_dir).map(|entry| entry.name());
        Ok(names.filter(|name| check_name("snapshot", name).is_ok()).collect())
    }

    /// The finished snapshots, in name order.
    pub async fn list(&self) -> Result<Vec<SnapshotInfo>> {
        const READS_IN_FLIGHT: usize = 16;
        // One may be deleted meanwhile.
        let describe = |name: String| async move { found(self.describe(&name).await) };
        let all = stream::iter(self.names().await?).map(describe).buffered(READS_IN_FLIGHT).boxed();
        Ok(all.try_collect::<Vec<_>>().await?.into_iter().flatten().collect())
    }

    pub async fn describe(&self, name: &str) -> Result<SnapshotInfo> {
        Ok(self.description_in(&self.dir(name)?).await?.0)
    }

    /// The table's schema when the snapshot was taken. It costs the same for any number of files.
    pub async fn schema(&self, name: &str) -> Result<TableSchema> {
        let dir = self.dir(name)?;
        self.description_in(&dir).await?;
        let schema = layouts::read_schema(&self.files, &dir).await?;
        let file = dir.child(DATA_MANIFEST)?.to_hadoop();
        TableSchema::try_from(&schema).map_err(|cause| Error::corrupt(file, 0, cause))
    }

    pub async fn manifest(&self, name: &str) -> Result<Manifest> {
        self.manifest_in(&self.dir(name)?).await
    }

    pub(crate) fn dir(&self, name: &str) -> Result<Url> {
        check_name("snapshot", name)?;
        self.url.descend([SNAPSHOTS, name])
    }

    pub(crate) async fn manifest_in(&self, dir: &Url) -> Result<Manifest> {
        let (info, version) = self.description_in(dir).await?;
        let (file, listing) = layouts::read_listing(&self.files, dir, version).await?;
        Manifest::resolve(info, listing).map_err(|problem| Error::corrupt(file, 0, problem))
    }

    pub(crate) fn missing(&self, name: &str) -> Error {
        Error::NotFound(format!("snapshot '{name}' under {}", self.url.to_hadoop()))
    }

    /// With the version of its layout.
    async fn description_in(&self, dir: &Url) -> Result<(SnapshotInfo, i32)> {
        let name = dir.file_name();
        let read = found(layouts::read(&self.files, &dir.child(DESCRIPTION)?).await)?;
        let (file, bytes) = read.ok_or_else(|| self.missing(&name))?;
        let description: SnapshotDescription = decode(&file, bytes)?;
        let version = description.version();
        if ![0, wire::CURRENT_VERSION].contains(&version) {
            return Err(Error::Unsupported(format!("the layout version {version} of snapshot '{name}'")));
        }
        let info = SnapshotInfo::try_from(&description).map_err(|cause| Error::corrupt(&file, 0, cause))?;
        // A copy of the directory keeps the old name inside.
        Ok((SnapshotInfo { name, ..info }, version))
    }
}
