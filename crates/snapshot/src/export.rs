//! Writing a snapshot as HBase's `ExportSnapshot` leaves it: a manifest, and every file in the archive.

use std::collections::BTreeSet;
use std::iter::successors;

use prost::Message;
use skep_fs::{Url, UrlExt};
use skep_model::proto::{MAGIC, RegionInfo, SnapshotDescription};
use skep_model::{Error, KeyRange, Result, SnapshotInfo, TableSchema};

use crate::layouts::DATA_MANIFEST;
use crate::moving_file::{ARCHIVE, place};
use crate::root::{CLUSTER_ID, DESCRIPTION};
use crate::{Location, Root, region_name, wire};

pub(crate) const DIRECTORY_MODE: u32 = 0o755;

pub struct ExportRegion {
    /// With the table and the start key it names the region's directory, where snapshots share files.
    pub id: u64,
    pub range: KeyRange,
    pub files: Vec<ExportFile>,
}

/// An HFile that never changes. Its name is lower-case hex, perhaps with `_SeqId_N_`, and no other file's.
pub struct ExportFile {
    pub family: String,
    pub url: Url,
    pub size: u64,
}

impl Root {
    /// Writes a snapshot durably, linking its files where possible. `regions` cover every key.
    ///
    /// The caller lets one export, [`Self::delete`] or [`Self::sweep`] run at a time. Sweep after a failure.
    pub async fn export(&self, info: &SnapshotInfo, schema: &TableSchema, regions: &[ExportRegion]) -> Result<()> {
        let finished = self.dir(&info.name)?;
        if self.files.exists(&finished).await? {
            return Err(Error::AlreadyExists(format!("snapshot '{}'", info.name)));
        }
        // The manifest comes first, so that HBase's cleaner spares the files as they arrive.
        let unfinished = self.new_unfinished_dir()?;
        self.files.mkdirs(&unfinished, DIRECTORY_MODE).await?;
        self.files.write(&unfinished.child(DESCRIPTION)?, description(info).encode_to_vec()).await?;
        self.files.write(&unfinished.child(DATA_MANIFEST)?, listing(schema, regions).encode_to_vec()).await?;
        // It must outlast a power cut that any of its files does, or no sweep would look for them.
        for dir in successors(unfinished.parent(), Url::parent).take_while(|dir| dir.is_within(&self.url)) {
            self.files.sync_dir(&dir).await?;
        }

        let mut changed_dirs = BTreeSet::from([unfinished.clone(), self.url.clone()]);
        for region in regions {
            let name = region_name(&schema.name, &region.range.start, region.id);
            for file in &region.files {
                let location =
                    Location { table: schema.name.clone(), region: name.clone(), file: file.url.file_name() };
                let target = place(&self.url, ARCHIVE, &file.family, &location)?;
                let dirs: Vec<_> = successors(target.parent(), Url::parent).collect();
                // One of another size is a copy that was cut short.
                if self.files.try_stat(&target).await?.is_none_or(|present| present.size != file.size) {
                    self.files.delete(&target).await?;
                    self.files.mkdirs(&dirs[0], DIRECTORY_MODE).await?;
                    self.files.link_or_copy(&file.url, &target).await?;
                }
                changed_dirs.extend(dirs.into_iter().filter(|dir| dir.is_within(&self.url)));
            }
        }
        for dir in &changed_dirs {
            self.files.sync_dir(dir).await?;
        }
        self.files.rename(&unfinished, &finished).await?;
        self.sync_snapshots_dir().await
    }

    /// Marks the root as belonging to a cluster, as HBase does.
    pub async fn write_cluster_id(&self, id: &str) -> Result<()> {
        let message = wire::ClusterId { id: id.into() }.encode_to_vec();
        self.files.write(&self.url.child(CLUSTER_ID)?, [MAGIC, &message].concat()).await
    }

    /// Where an export keeps a file.
    pub fn archived(&self, family: &str, location: &Location) -> Result<Url> {
        place(&self.url, ARCHIVE, family, location)
    }
}

fn description(info: &SnapshotInfo) -> SnapshotDescription {
    const FLUSHED: i32 = 1;
    SnapshotDescription {
        name: info.name.clone(),
        table: Some(info.table.to_string()),
        created_millis: Some(info.created_millis),
        kind: Some(FLUSHED),
        version: Some(wire::CURRENT_VERSION),
        // 0 would mean for ever.
        ttl_seconds: Some(info.ttl.map_or(0, |ttl| ttl.as_secs().clamp(1, i64::MAX as u64 / 1000) as i64)),
    }
}

fn listing(schema: &TableSchema, regions: &[ExportRegion]) -> wire::DataManifest {
    let entry =
        |file: &ExportFile| wire::StoreFile { name: file.url.file_name(), reference: None, size: Some(file.size) };
    let region = |region: &ExportRegion| wire::RegionManifest {
        info: RegionInfo {
            id: region.id,
            table: (&schema.name).into(),
            start_key: Some(region.range.start.clone()),
            end_key: Some(region.range.end.clone().unwrap_or_default()),
            ..RegionInfo::default()
        },
        families: (schema.families.iter())
            .map(|family| wire::FamilyFiles {
                family: family.name.clone(),
                files: region.files.iter().filter(|file| file.family == family.name).map(entry).collect(),
            })
            .collect(),
    };
    wire::DataManifest { schema: schema.into(), regions: regions.iter().map(region).collect() }
}
