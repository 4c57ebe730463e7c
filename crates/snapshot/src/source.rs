//! A snapshot as a table to scan.

use std::sync::Arc;

use async_trait::async_trait;
use skep_fs::{Pin, RandomRead, UrlExt};
use skep_model::{Result, Source, TableName};
use skep_region::{FileSource, MobFiles, RegionFiles, StoreFile};

use crate::file_name::mob_region_name;
use crate::moving_file::{self, MOB_AREAS, STORE_AREAS};
use crate::root::DESCRIPTION;
use crate::{Location, ManifestFile, ManifestRegion, Root};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ReadOptions {
    /// The time against which cells expire. By default it is the snapshot's own, so that its rows never change.
    pub now: Option<i64>,
    /// Whether to read cells with visibility labels or ACLs as if they had none, and not refuse them.
    pub ignore_labels: bool,
}

/// Opens a snapshot's files for as long as any scan of it lives.
struct Finder {
    root: Root,
    _pin: Option<Pin>,
}

impl Root {
    /// Reads the manifest. Each file is sought when a scan first needs it.
    pub async fn open(&self, name: &str, options: &ReadOptions) -> Result<Arc<dyn Source>> {
        // Only the embedded store heeds the pin, and the mount that holds another root may offer no locks.
        let pin = Pin::take(&self.dir(name)?.child(DESCRIPTION)?).unwrap_or(None);
        let manifest = self.manifest(name).await?;
        let finder = Arc::new(Finder { root: self.clone(), _pin: pin });
        let region = |region: ManifestRegion| RegionFiles {
            range: region.range,
            files: region.files.into_iter().map(|file| store_file(&finder, file)).collect(),
            ..RegionFiles::default()
        };
        let regions = manifest.regions.into_iter().map(region).collect();
        let options = skep_region::ReadOptions {
            ignore_labels: options.ignore_labels,
            mob_files: Some(finder),
            ..skep_region::ReadOptions::at(options.now.unwrap_or(manifest.info.created_millis))
        };
        Ok(Arc::new(FileSource::new(manifest.schema, regions, options)?))
    }
}

fn store_file(finder: &Arc<Finder>, file: ManifestFile) -> StoreFile {
    /// For planning, where the manifest gives none.
    const ASSUMED_BYTES: u64 = 64 << 20;
    let ManifestFile { family, name, location, size, half } = file;
    let target = Arc::new((finder.clone(), family.clone(), location));
    let open = move || {
        let target = target.clone();
        Box::pin(async move {
            let (finder, family, location) = &*target;
            moving_file::open(&finder.root, STORE_AREAS, family, location, size).await
        }) as _
    };
    StoreFile { family, name, size: size.unwrap_or(ASSUMED_BYTES), half, open: Arc::new(open) }
}

#[async_trait]
impl MobFiles for Finder {
    async fn open(&self, table: &TableName, family: &str, name: &str) -> Result<Arc<dyn RandomRead>> {
        let location = Location { table: table.clone(), region: mob_region_name(table), file: name.into() };
        moving_file::open(&self.root, MOB_AREAS, family, &location, None).await
    }
}
