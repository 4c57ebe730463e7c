//! The directory that holds the catalog, the warehouse and the embedded store.

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use skep_model::{IoContext, Result};

#[derive(Clone, Debug)]
pub(crate) struct Home(PathBuf);

impl Home {
    /// Creates the directory if it is missing, for its owner alone: table properties may hold passwords.
    pub fn open(path: &Path) -> Result<Self> {
        let action = || format!("open the home directory {}", path.display());
        DirBuilder::new().recursive(true).mode(0o700).create(path).or_cannot(action)?;
        Ok(Self(path.canonicalize().or_cannot(action)?))
    }

    /// Creates nothing.
    pub fn at(path: &Path) -> Result<Self> {
        std::path::absolute(path).map(Self).or_cannot(|| format!("find the home directory {}", path.display()))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn catalog(&self) -> PathBuf {
        self.0.join("catalog.db")
    }

    pub fn warehouse(&self) -> PathBuf {
        self.0.join("warehouse")
    }

    pub fn store(&self) -> PathBuf {
        self.0.join("store")
    }

    pub fn locks(&self) -> PathBuf {
        self.0.join("locks")
    }

    pub fn loads(&self) -> PathBuf {
        self.0.join("loads")
    }

    /// For loads into the embedded store that await an approval.
    pub fn staging(&self) -> PathBuf {
        self.0.join("staging")
    }

    /// For files that are unlinked at once. Spills stay in the home, since `/tmp` may be memory.
    pub fn spill(&self) -> PathBuf {
        self.0.join("spill")
    }

    /// For each session's named spill files and temporary tables.
    pub fn scratch(&self) -> PathBuf {
        self.0.join("scratch")
    }
}
