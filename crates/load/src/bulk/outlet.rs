//! Where new HFiles go, and how fast.

use skep_fs::{FileSystems, FileWriter, UrlExt};
use skep_model::Result;
use uuid::Uuid;

use super::spec::FileSpec;
use super::throttle::Throttle;

#[derive(Clone, Copy)]
pub struct Outlet<'a> {
    pub files: &'a FileSystems,
    pub spec: &'a FileSpec,
    pub throttle: &'a Throttle,
}

impl Outlet<'_> {
    /// Starts a file for a store, under a name that no other attempt uses.
    pub async fn create(&self, region: usize, family: &str) -> Result<FileWriter> {
        let dir = self.spec.dir.child(family)?;
        self.files.mkdirs(&dir, self.spec.dir_mode).await?;
        self.files.create_on(&dir.child(&Uuid::new_v4().simple().to_string())?, self.spec.host(region)).await
    }
}
