//! The operating system's locks on table directories. They end with their process.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use sha1::{Digest, Sha1};
use skep_fs::{Lock, Url, UrlExt};
use skep_model::{IoContext, Result};

use crate::guard::resolve;

pub const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// Where the lock of one table directory is, whether or not it is held.
#[derive(Clone, Debug)]
pub struct LockSite {
    pub path: PathBuf,
}

impl LockSite {
    pub fn new(lock_dir: &Path, table: &Url) -> Result<Self> {
        let table = resolve(table)?;
        let scheme = if table.scheme().starts_with("s3") { "s3" } else { table.scheme() };
        let name = digest(&format!("{scheme}://{}{}", table.authority().to_lowercase(), table.path_text()));
        let lock_dir = std::path::absolute(lock_dir).or_cannot(|| format!("resolve {}", lock_dir.display()))?;
        Ok(Self { path: lock_dir.join(name).with_extension("lock") })
    }

    /// Tells this lock's holders from those on other machines or with other homes.
    pub fn owner_tag(&self) -> String {
        digest(&format!("{}:{}", host_name(), self.path.display()))
    }

    pub async fn acquire(&self, table: &Url, wait: Duration) -> Result<Lock> {
        let created = self.path.parent().map_or(Ok(()), std::fs::create_dir_all);
        created.or_cannot(|| format!("create the directory of {}", self.path.display()))?;
        Lock::acquire(&self.path, &table.to_hadoop(), wait).await
    }

    /// What the latest holder noted about its commit.
    pub fn note(&self) -> String {
        std::fs::read_to_string(self.note_path()).unwrap_or_default()
    }

    pub fn set_note(&self, note: &str) -> Result<()> {
        let write = || {
            let file = File::options().write(true).create(true).truncate(false).open(self.note_path())?;
            file.write_all_at(note.as_bytes(), 0)
        };
        write().or_cannot(|| format!("write {}", self.note_path().display()))
    }

    fn note_path(&self) -> PathBuf {
        self.path.with_extension("commit")
    }
}

pub fn host_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

fn digest(text: &str) -> String {
    hex::encode(&Sha1::digest(text)[..10])
}
