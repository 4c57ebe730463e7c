//! A disk that forgets whatever was not synced.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use skep_fs::{FaultyDisk, Operation, UrlExt};
use tempfile::TempDir;

/// Watches the syncs under one directory. A name lasts only if its directory was synced with it, and a file's bytes
/// only if the file was. Renames are atomic and stay in order, as a file system's journal makes them.
///
/// SQLite syncs its own bytes out of sight, so they are taken on trust.
pub struct VolatileDisk {
    root: PathBuf,
    /// A hard link to each file that was seen, named by its inode.
    vault: TempDir,
    durable: Mutex<Durable>,
}

#[derive(Default)]
struct Durable {
    files: HashSet<u64>,
    /// The names and inodes in each directory at its last sync.
    listings: HashMap<u64, Vec<(OsString, u64)>>,
    /// They stay open, so that their inodes are not given out again.
    dirs: HashMap<u64, File>,
    /// The inodes whose renames are not durable yet.
    renamed: HashSet<u64>,
}

impl VolatileDisk {
    /// All that `root` holds now is durable.
    pub fn watch(root: &Path) -> Arc<Self> {
        let disk = Self { root: root.into(), vault: TempDir::new().unwrap(), durable: Mutex::default() };
        disk.sync_tree(root);
        Arc::new(disk)
    }

    /// The calls for which `fails` holds have no effect, and nor do those of the kind `ignored`, which succeed.
    pub fn faults(
        self: &Arc<Self>,
        ignored: Option<Operation>,
        fails: impl Fn(u64) -> bool + Send + Sync + 'static,
    ) -> Arc<FaultyDisk> {
        let disk = self.clone();
        FaultyDisk::new(move |call, operation, url| {
            let fails = fails(call);
            let path = url.local_path().unwrap();
            match operation {
                _ if fails || Some(operation) == ignored => {}
                Operation::Finish | Operation::SyncDir => disk.sync(&path),
                Operation::Rename => {
                    let durable = &mut *disk.durable.lock();
                    let inode = disk.keep(durable, &path);
                    durable.renamed.extend(inode);
                }
                _ => {}
            }
            fails
        })
    }

    /// Leaves under the root only what was durable.
    pub fn cut_power(&self) {
        let inode = self.root.metadata().unwrap().ino();
        fs::remove_dir_all(&self.root).unwrap();
        self.rebuild(&self.durable.lock(), inode, &self.root);
    }

    fn sync_tree(&self, path: &Path) {
        self.sync(path);
        path.read_dir().into_iter().flatten().for_each(|entry| self.sync_tree(&entry.unwrap().path()));
    }

    fn sync(&self, path: &Path) {
        let durable = &mut *self.durable.lock();
        let Some(inode) = self.keep(durable, path).filter(|_| path.starts_with(&self.root)) else { return };
        let Ok(entries) = path.read_dir() else {
            durable.files.insert(inode);
            return;
        };
        let entries =
            entries.flatten().filter_map(|entry| Some((entry.file_name(), self.keep(durable, &entry.path())?)));
        let listing: Vec<_> = entries.collect();
        let before = durable.listings.insert(inode, listing.clone()).unwrap_or_default();
        if before.iter().chain(&listing).any(|(_, inode)| durable.renamed.contains(inode)) {
            self.settle_renames(durable, &self.root);
            durable.renamed.clear();
        }
    }

    /// Makes each renamed inode under `dir` durable where it is now, and nowhere else.
    fn settle_renames(&self, durable: &mut Durable, dir: &Path) {
        for entry in dir.read_dir().into_iter().flatten().flatten() {
            if let Some(inode) = entry.metadata().ok().map(|it| it.ino()).filter(|it| durable.renamed.contains(it))
                && let Some(parent) = self.keep(durable, dir)
            {
                durable.listings.values_mut().for_each(|listing| listing.retain(|(_, other)| *other != inode));
                let listing = durable.listings.entry(parent).or_default();
                listing.retain(|(name, _)| *name != entry.file_name());
                listing.push((entry.file_name(), inode));
            }
            self.settle_renames(durable, &entry.path());
        }
    }

    /// The inode, which then outlives its name.
    fn keep(&self, durable: &mut Durable, path: &Path) -> Option<u64> {
        let metadata = path.metadata().ok()?;
        if metadata.is_dir() {
            durable.dirs.insert(metadata.ino(), File::open(path).ok()?);
        } else if !self.in_vault(metadata.ino()).exists() {
            fs::hard_link(path, self.in_vault(metadata.ino())).ok()?;
        }
        Some(metadata.ino())
    }

    fn in_vault(&self, inode: u64) -> PathBuf {
        self.vault.path().join(inode.to_string())
    }

    fn rebuild(&self, durable: &Durable, inode: u64, path: &Path) {
        if durable.dirs.contains_key(&inode) {
            fs::create_dir(path).unwrap();
            for (name, inode) in durable.listings.get(&inode).into_iter().flatten() {
                self.rebuild(durable, *inode, &path.join(name));
            }
        } else if durable.files.contains(&inode) || path.extension().is_some_and(|kind| kind == "db") {
            fs::hard_link(self.in_vault(inode), path).unwrap();
        } else {
            File::create(path).unwrap();
        }
    }
}
