//! A session's own directory for spills and temporary tables. Its lock ends with the process, which tells later
//! sessions that whatever bears its name may be swept.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use skep_model::{IoContext, Result};
use uuid::Uuid;

#[derive(Debug)]
pub(crate) struct Scratch {
    owner: String,
    dir: PathBuf,
    _lock: File,
}

impl Scratch {
    /// Also removes what dead sessions left under `parent`.
    pub fn create(parent: &Path) -> Result<Self> {
        let action = || format!("create a directory in {}", parent.display());
        fs::create_dir_all(parent).or_cannot(action)?;
        // Held until the new directory is locked, so that another sweep cannot take it for abandoned.
        let turn = File::open(parent).or_cannot(action)?;
        turn.lock().or_cannot(action)?;
        for entry in fs::read_dir(parent).or_cannot(action)?.flatten() {
            if !is_locked(&entry.path()) {
                let _ = fs::remove_dir_all(entry.path());
            }
        }
        let owner = Uuid::new_v4().simple().to_string();
        let dir = parent.join(&owner);
        fs::create_dir(&dir).or_cannot(action)?;
        let lock = File::open(&dir).or_cannot(action)?;
        lock.lock().or_cannot(action)?;
        Ok(Self { owner, dir, _lock: lock })
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// The name by which other sessions can ask whether this one lives.
    pub fn owner(&self) -> &str {
        &self.owner
    }

    pub fn is_alive(&self, owner: &str) -> bool {
        is_locked(&self.dir.with_file_name(owner))
    }
}

fn is_locked(dir: &Path) -> bool {
    File::open(dir).is_ok_and(|dir| dir.try_lock_shared().is_err())
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.dir);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_dead_sessions_are_swept() {
        let parent = tempfile::tempdir().unwrap();
        let live = Scratch::create(parent.path()).unwrap();
        fs::create_dir_all(parent.path().join("dead/spill")).unwrap();
        let next = Scratch::create(parent.path()).unwrap();
        assert!(next.is_alive(live.owner()) && live.dir().exists());
        assert!(!next.is_alive("dead") && !parent.path().join("dead").exists());
    }
}
