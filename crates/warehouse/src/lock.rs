//! The operating system's locks on table directories. They end with their process.

use std::fs::{File, TryLockError};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use sha1::{Digest, Sha1};
use skep_fs::{Url, UrlExt};
use skep_model::{Error, IoContext, Result};

use crate::guard::resolve;

pub const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// Where the lock of one table directory is, whether or not it is held.
#[derive(Clone, Debug)]
pub struct LockSite {
    pub path: PathBuf,
}

pub struct Lock {
    _file: File,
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
        let action = || format!("lock {}", self.path.display());
        self.path.parent().map_or(Ok(()), std::fs::create_dir_all).or_cannot(action)?;
        let file = File::options().write(true).create(true).truncate(false).open(&self.path).or_cannot(action)?;
        let start = Instant::now();
        while !try_lock(&file).or_cannot(action)? {
            if start.elapsed() >= wait {
                let holder = std::fs::read_to_string(&self.path).unwrap_or_default();
                return Err(Error::Unavailable(format!(
                    "{} is being written by process {}; gave up after {} s",
                    table.to_hadoop(),
                    holder.trim(),
                    wait.as_secs()
                )));
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        }
        // Only for that message. A full disk must not stop a DROP.
        let _ = file.write_all_at(format!("{:<10}", std::process::id()).as_bytes(), 0);
        Ok(Lock { _file: file })
    }

    /// `None` if another holds it. The lock file must exist.
    pub fn try_acquire(&self) -> io::Result<Option<Lock>> {
        let file = File::open(&self.path)?;
        Ok(try_lock(&file)?.then_some(Lock { _file: file }))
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

fn try_lock(file: &File) -> io::Result<bool> {
    match file.try_lock() {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(error),
    }
}
