//! A table that a load goes into.

use std::sync::Arc;

use skep_fs::{FileSystems, Url};
use skep_model::{Backend, Result, TableName, Writer};

use super::spec::FileSpec;
use crate::Site;

/// HBase, which runs as another user, moves the files out.
const SHARED_MODE: u32 = 0o777;

/// What reaches a cluster or the embedded store, whether or not the table exists.
#[derive(Clone)]
pub struct Access {
    /// With the cluster's settings.
    pub files: FileSystems,
    pub backend: Arc<dyn Backend>,
    pub site: Site,
}

#[derive(Clone)]
pub struct Target {
    pub files: FileSystems,
    pub backend: Arc<dyn Backend>,
    pub site: Site,
    /// One of `backend`'s.
    pub writer: Arc<dyn Writer>,
}

impl Access {
    pub fn with_writer(self, writer: Arc<dyn Writer>) -> Target {
        Target { files: self.files, backend: self.backend, site: self.site, writer }
    }

    pub async fn open(&self, table: &TableName) -> Result<Target> {
        Ok(self.clone().with_writer(self.backend.writer(table).await?))
    }
}

impl Target {
    pub fn access(&self) -> Access {
        Access { files: self.files.clone(), backend: self.backend.clone(), site: self.site.clone() }
    }

    pub fn is_cluster(&self) -> bool {
        self.writer.stamp().is_none()
    }

    /// For files in `dir` that fit the regions as they are now.
    pub(super) async fn spec(&self, dir: &Url, timestamp: i64) -> Result<FileSpec> {
        let regions = self.writer.regions().await?;
        let mut spec = FileSpec::new(self.writer.schema(), &regions, dir.clone(), timestamp, self.files.config())?;
        if self.is_cluster() {
            // A RegionServer takes a file's order on trust.
            (spec.decode_to_check, spec.dir_mode) = (true, SHARED_MODE);
        }
        Ok(spec)
    }
}
