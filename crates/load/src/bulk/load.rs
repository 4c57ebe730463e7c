//! One load into one table, from its checks to its cleanup.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use skep_fs::{FileSystems, ScratchDir, Url, UrlExt};
use skep_model::{Backend, Progress, Result, Staged, WriteColumn, Writer};
use uuid::Uuid;

use super::adopt::Adoption;
use super::read_back::{ReadBack, SAMPLED_CELLS, Sample};
use super::safety::{refuse_bypass, refuse_crowded_stores};
use super::spec::FileSpec;
use super::stamp::Stamp;
use super::write::{StagedFiles, write_files};
use crate::put::check_timestamp;
use crate::{Counts, Sorted};

/// Others may pass through but not list, so only those told the inner directory's name can reach it.
const OUTER_MODE: u32 = 0o711;
/// HBase, which runs as another user, moves the files out.
const SHARED_MODE: u32 = 0o777;
const PLAIN_MODE: u32 = 0o755;

#[derive(Clone, Debug, Default)]
pub struct BulkOptions {
    /// `hbase.put.timestamp`: for rows that have none of their own, in place of the load's.
    pub timestamp: Option<i64>,
    /// The [`BulkLoad::timestamp`] that the clocks gave this table's last load, which this one must be above.
    pub last_timestamp: Option<i64>,
    /// `skep.load.allow.bypass`: loads although the table has replicas or coprocessors that will not see it.
    pub allow_bypass: bool,
    /// `hfile.temp.path`. It is used if it is on the table's own file system: from another, a RegionServer would
    /// copy the files while it holds the region's lock.
    pub temp_dir: Option<Url>,
    /// See [`FileSpec::decode_to_check`].
    pub decode_to_check: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BulkReport {
    pub counts: Counts,
    /// As they were loaded, after any cuts.
    pub files: Vec<Staged>,
    /// All zero in the embedded store.
    pub read_back: ReadBack,
}

/// A load that awaits its rows. Dropping it removes its staging directory.
pub struct BulkLoad {
    files: FileSystems,
    backend: Arc<dyn Backend>,
    writer: Arc<dyn Writer>,
    spec: FileSpec,
    stamp: Stamp,
    staging: ScratchDir,
}

/// A load whose files are written and checked. Dropping it removes them.
pub struct StagedLoad {
    load: BulkLoad,
    staged: StagedFiles,
}

impl BulkLoad {
    /// Call it before the input is read, so that writes made meanwhile are newer than the load.
    /// `writer` is one of `backend`'s, and the settings of `files` are its cluster's.
    pub async fn begin(
        files: &FileSystems,
        backend: Arc<dyn Backend>,
        writer: Arc<dyn Writer>,
        columns: &[WriteColumn],
        options: &BulkOptions,
    ) -> Result<Self> {
        let given = options.timestamp.map(check_timestamp).transpose()?.or(writer.stamp());
        let mut families: Vec<_> = columns.iter().map(|column| column.family.clone()).collect();
        families.sort();
        families.dedup();
        if is_cluster(&*writer) && !options.allow_bypass {
            refuse_bypass(writer.schema(), &families)?;
        }
        let own = writer.staging().await?;
        let parent = options.temp_dir.as_ref().filter(|dir| files.same_file_system(dir, &own)).unwrap_or(&own);
        let outer = parent.child(&format!("skep-load-{}", Uuid::new_v4().simple()))?;
        let inner = outer.child(&Uuid::new_v4().simple().to_string())?;
        let mut spec = FileSpec::new(writer.schema(), &writer.regions().await?, inner, 0, files.config())?;
        families.iter().try_for_each(|family| spec.write_options(family).map(drop))?;

        files.mkdirs(parent, PLAIN_MODE).await?;
        let staging = ScratchDir::create(files, outer, OUTER_MODE).await?;
        let stamp = match given {
            Some(millis) => Stamp::given(millis),
            None => Stamp::from_clocks(files, staging.url(), options.last_timestamp).await?,
        };
        spec.timestamp = stamp.millis;
        spec.decode_to_check = options.decode_to_check;
        spec.dir_mode = if is_cluster(&*writer) { SHARED_MODE } else { PLAIN_MODE };
        Ok(Self { files: files.clone(), backend, writer, spec, stamp, staging })
    }

    /// What rows without a timestamp of their own get.
    pub fn timestamp(&self) -> i64 {
        self.stamp.millis
    }

    /// For [`write_files`] on other machines, whose results go to [`Self::accept`].
    pub fn spec(&self) -> &FileSpec {
        &self.spec
    }

    pub async fn stage(self, sorted: &Sorted, progress: &Progress) -> Result<StagedLoad> {
        let staged = write_files(&self.files, &self.spec, sorted, progress).await?;
        self.accept(staged).await
    }

    /// Takes the files that are to be loaded. Others in the directory are not.
    pub async fn accept(self, staged: StagedFiles) -> Result<StagedLoad> {
        if is_cluster(&*self.writer) {
            refuse_crowded_stores(&*self.writer, &staged.files, self.files.config()).await?;
        }
        Ok(StagedLoad { load: self, staged })
    }
}

impl StagedLoad {
    pub fn staged(&self) -> &StagedFiles {
        &self.staged
    }

    /// Loads the files: all at once into the embedded store, and region by region into a cluster, where an error
    /// says how much is in. On return, any later write is newer than the load.
    pub async fn commit(self, progress: &Progress) -> Result<BulkReport> {
        let Self { load: BulkLoad { files, backend, writer, spec, stamp, staging }, staged } = self;
        let committed = async {
            let mut sample = (is_cluster(&*writer) && !staged.files.is_empty()).then(Sample::default);
            if let Some(sample) = &mut sample {
                sample.draw(&files, &staged.files, SAMPLED_CELLS).await?;
            }
            let adoption = Adoption { files: &files, writer: &*writer, spec: &spec, progress };
            let loaded = adoption.run(staged.files, sample.as_mut()).await?;
            let mut read_back = ReadBack::default();
            if let Some(sample) = sample {
                progress.begin("reading back");
                read_back = sample.read_back(&*backend.open(&spec.schema.name).await?, &*writer).await?;
            }
            stamp.wait_until_passed().await;
            Ok(BulkReport { counts: staged.counts, files: loaded, read_back })
        }
        .await;
        // The outcome stands even if an empty directory stays behind.
        let _ = staging.remove().await;
        committed
    }
}

fn is_cluster(writer: &dyn Writer) -> bool {
    writer.stamp().is_none()
}
