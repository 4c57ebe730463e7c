//! Changes a table's files as one step, on file systems that cannot.
//!
//! 1. The journal, which lists the new files and the old, appears in the table's directory.
//! 2. The new files move in beside the old.
//! 3. A marker appears in the staging directory. This is the commit.
//! 4. The old files are deleted, then the journal, then the staging directory.
//!
//! Before the marker, readers leave out the new files and recovery takes them back. After it, readers leave out the
//! old files and recovery deletes them. Other engines know nothing of this, and see both from step 2 to step 4.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use skep_fs::{Lock, ScratchDir, Url, UrlExt, found};
use skep_model::{Error, Result, now_millis};

use crate::Warehouse;
use crate::lock::{LockSite, POLL_INTERVAL, host_name};
use crate::names::{JOURNAL_FILE, OWN_PREFIX};
use crate::warehouse::{DIR_MODE, change_several_at_once};

const MARKER_FILE: &str = "committed";
/// A lock on another machine cannot be probed, so its commit counts as under way for this long.
const FOREIGN_COMMIT_MILLIS: i64 = 60 * 60 * 1000;

/// A file on its way in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Arrival {
    pub from: Url,
    pub to: Url,
    pub size: u64,
    /// Where the old file of the same name waits.
    pub displaced: Option<Url>,
}

/// A file on its way out. One that differs has been put there since, and stays.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Departure {
    pub url: Url,
    pub size: u64,
    pub modified: i64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Moves {
    /// Each before those inside it, as in `old_dirs`.
    pub new_dirs: Vec<Url>,
    pub arrivals: Vec<Arrival>,
    pub departures: Vec<Departure>,
    pub old_dirs: Vec<Url>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Journal {
    table: Url,
    staging: Url,
    /// More staging directories, for partitions on other disks.
    outposts: Vec<Url>,
    host: String,
    lock: PathBuf,
    started: i64,
    moves: Moves,
    #[serde(skip)]
    committed: bool,
}

impl Journal {
    /// The paths that a reader leaves out; `None` if it has to wait.
    pub fn unseen(&self, table: &Url) -> Option<HashSet<String>> {
        let Moves { arrivals, departures, .. } = &self.moves;
        if self.table.to_hadoop() != table.to_hadoop() {
            None
        } else if self.committed {
            Some(departures.iter().map(|file| file.url.path_text()).collect())
        } else {
            arrivals.iter().map(|file| file.displaced.is_none().then(|| file.to.path_text())).collect()
        }
    }

    pub fn in_the_way(&self, table: &Url) -> Error {
        Error::Unavailable(format!(
            "a commit that began on {} is under way or unfinished, as {}/{JOURNAL_FILE} tells: try again later, or \
             use the table from the home that holds {}",
            self.host,
            table.to_hadoop(),
            self.lock.display()
        ))
    }

    /// A journal may have been copied along with its directory. It reaches outside only if `site` vouches for it.
    fn is_trusted(&self, table: &Url, site: &LockSite) -> bool {
        let Moves { new_dirs, arrivals, departures, old_dirs } = &self.moves;
        let moved = arrivals.iter().flat_map(|file| [&file.from, &file.to].into_iter().chain(&file.displaced));
        let mut paths =
            moved.chain(departures.iter().map(|file| &file.url)).chain(new_dirs).chain(old_dirs).chain(&self.outposts);
        let name = self.staging.file_name();
        let is_staging = self.staging.is_within(table) && name.starts_with(OWN_PREFIX);
        name.starts_with(OWN_PREFIX) && site.note().starts_with(&name)
            || is_staging && paths.all(|path| path.is_within(table))
    }

    fn changed_dirs(&self) -> BTreeSet<Url> {
        let Moves { new_dirs, arrivals, departures, .. } = &self.moves;
        let moved = arrivals.iter().flat_map(|file| [&file.from, &file.to]);
        moved.chain(departures.iter().map(|file| &file.url)).chain(new_dirs).filter_map(Url::parent).collect()
    }
}

impl Warehouse {
    /// Makes the moves, all or none, while the caller holds the table's lock. After the commit, a failure to tidy up
    /// is the inner error. `scratch` is the staging directory, and then any outposts.
    pub(crate) async fn apply(&self, table: &Url, mut scratch: Vec<ScratchDir>, moves: Moves) -> Result<Result<()>> {
        let site = LockSite::new(&self.lock_dir, table)?;
        let (host, lock, started) = (host_name(), site.path.clone(), now_millis());
        let mut outposts: Vec<_> = scratch.iter().map(|dir| dir.url().clone()).collect();
        let staging = outposts.remove(0);
        let mut journal =
            Journal { table: table.clone(), staging, outposts, host, lock, started, moves, committed: false };
        let draft = journal.staging.child(JOURNAL_FILE)?;
        self.files.write(&draft, serde_json::to_vec(&journal).map_err(Error::internal)?).await?;
        site.set_note(&format!("{} 0", journal.staging.file_name()))?;

        // From here the journal may name what is in the staging directory.
        scratch.iter_mut().for_each(ScratchDir::keep);
        let marker = journal.staging.child(MARKER_FILE)?;
        let Err(error) = self.move_in(&journal, &draft, &marker, &site).await else {
            journal.committed = true;
            return Ok(self.conclude(table, &journal).await);
        };
        if let Err(cause) = self.files.delete(&marker).await {
            let outcome = "the table holds all its old data or all the new, and its next use settles which";
            return Err(Error::Unavailable(format!("{error}, and then {cause}; {outcome}")));
        }
        // Should this fail too, readers still leave out the new files, and the next use takes them back.
        match self.read_journal(table).await {
            Ok(Some(found)) if found == journal => _ = self.conclude(table, &journal).await,
            Ok(Some(other)) => {
                let _ = self.delete_staging(&journal).await;
                return Err(other.in_the_way(table));
            }
            Ok(None) => _ = self.delete_staging(&journal).await,
            Err(_) => {}
        }
        Err(error)
    }

    async fn move_in(&self, journal: &Journal, draft: &Url, marker: &Url, site: &LockSite) -> Result<()> {
        let table = &journal.table;
        self.files.rename(draft, &table.child(JOURNAL_FILE)?).await?;
        self.files.sync_dir(table).await?;
        site.set_note(&format!("{} 1", journal.staging.file_name()))?;
        for dir in &journal.moves.new_dirs {
            self.files.mkdirs(dir, DIR_MODE).await?;
        }
        let arrive = |file| async move {
            let Arrival { from, to, displaced, .. }: &Arrival = file;
            if let Some(displaced) = displaced {
                self.files.rename(to, displaced).await?;
            }
            self.files.rename(from, to).await
        };
        change_several_at_once(journal.moves.arrivals.iter().map(arrive).collect()).await?;
        self.sync_changed_dirs(journal).await?;
        if self.read_journal(table).await?.as_ref() != Some(journal) {
            return Err(Error::Unavailable(format!("another process undid the commit to {}", table.to_hadoop())));
        }
        self.files.write(marker, Vec::new()).await?;
        self.files.sync_dir(&journal.staging).await
    }

    /// Takes the writers' lock, and settles any commit that was cut short.
    pub(crate) async fn lock_and_recover(&self, table: &Url) -> Result<Lock> {
        let site = LockSite::new(&self.lock_dir, table)?;
        let lock = site.acquire(table, self.lock_wait).await?;
        let start = Instant::now();
        while self.files.try_stat(table).await?.is_some_and(|stat| stat.is_dir)
            && let Some(journal) = self.read_journal(table).await?
            && !self.recover(table, &journal, &site).await?
        {
            if start.elapsed() >= self.lock_wait {
                return Err(journal.in_the_way(table));
            }
            tokio::time::sleep(10 * POLL_INTERVAL).await;
        }
        Ok(lock)
    }

    /// Settles a commit that was cut short, if this reader has the right and need not wait. Returns the one left.
    pub(crate) async fn settle_for_reader(&self, table: &Url) -> Result<Option<Journal>> {
        let Some(journal) = self.read_journal(table).await? else { return Ok(None) };
        let site = LockSite::new(&self.lock_dir, table)?;
        if let Ok(_lock) = site.acquire(table, Duration::ZERO).await {
            let _ = self.recover(table, &journal, &site).await;
        }
        self.read_journal(table).await
    }

    pub(crate) async fn read_journal(&self, table: &Url) -> Result<Option<Journal>> {
        let url = table.child(JOURNAL_FILE)?;
        let Some(bytes) = found(self.files.read(&url).await)? else { return Ok(None) };
        let mut journal: Journal =
            serde_json::from_slice(&bytes).map_err(|cause| Error::corrupt(url.to_hadoop(), 0, cause))?;
        journal.committed = self.files.exists(&table.descend([&journal.staging.file_name(), MARKER_FILE])?).await?;
        Ok(Some(journal))
    }

    /// False if the journal's writer may be alive. The caller holds the lock at `site`.
    async fn recover(&self, table: &Url, journal: &Journal, site: &LockSite) -> Result<bool> {
        let is_local = journal.host == host_name() && journal.lock.is_file();
        let _writers_lock = if is_local && journal.lock == site.path {
            None
        } else if is_local && journal.lock.file_name() == site.path.file_name() {
            let Ok(lock) = Lock::acquire(&journal.lock, "", Duration::ZERO).await else { return Ok(false) };
            Some(lock)
        } else if now_millis().saturating_sub(journal.started) >= FOREIGN_COMMIT_MILLIS {
            None
        } else {
            return Ok(false);
        };
        // The writer may have gone further before it let go of its lock.
        match self.read_journal(table).await? {
            None => Ok(true),
            Some(current) if current.staging != journal.staging || !current.is_trusted(table, site) => Ok(false),
            Some(current) => self.conclude(table, &current).await.map(|()| true),
        }
    }

    /// Removes the old files or the new, and then all trace of the commit. It can be cut short and run again.
    async fn conclude(&self, table: &Url, journal: &Journal) -> Result<()> {
        let Moves { new_dirs, arrivals, departures, old_dirs } = &journal.moves;
        if journal.committed {
            change_several_at_once(departures.iter().map(|file| self.delete_old(file)).collect()).await?;
        } else {
            change_several_at_once(arrivals.iter().map(|file| self.take_back(file, &journal.staging)).collect())
                .await?;
        }
        for dir in if journal.committed { old_dirs } else { new_dirs }.iter().rev() {
            if self.files.try_stat(dir).await?.is_some_and(|stat| stat.is_dir && !stat.is_symlink) {
                self.files.delete_if_empty(dir).await?;
            }
        }
        self.sync_changed_dirs(journal).await?;
        self.files.delete(&table.child(JOURNAL_FILE)?).await?;
        // A journal that came back without its marker would undo the commit.
        self.files.sync_dir(table).await?;
        self.delete_staging(journal).await
    }

    async fn delete_staging(&self, journal: &Journal) -> Result<()> {
        for dir in journal.outposts.iter().chain([&journal.staging]) {
            self.files.delete(dir).await?;
        }
        Ok(())
    }

    async fn delete_old(&self, file: &Departure) -> Result<()> {
        // S3 gives whole seconds in one kind of answer, and milliseconds in another.
        let unchanged = |stat: skep_fs::Stat| stat.size == file.size && stat.modified / 1000 == file.modified / 1000;
        if self.files.try_stat(&file.url).await?.is_some_and(unchanged) {
            self.files.delete(&file.url).await?;
        }
        Ok(())
    }

    async fn take_back(&self, file: &Arrival, staging: &Url) -> Result<()> {
        let Arrival { from, to, size, displaced } = file;
        if let Some(displaced) = displaced
            && !self.files.exists(displaced).await?
        {
            // The old file has not left, or is back.
            return Ok(());
        }
        if let Some(stat) = self.files.try_stat(to).await? {
            // On S3 a file is in both places for a moment. Elsewhere, one in both places is someone else's.
            let has_left = !self.files.exists(from).await?;
            let is_copy = !self.files.renames_atomically(to) && (stat.size == *size || displaced.is_some());
            if has_left && stat.size == *size && !from.is_within(staging) {
                self.files.rename(to, from).await?;
            } else if is_copy || has_left && stat.size == *size {
                self.files.delete(to).await?;
            }
        }
        match displaced {
            Some(displaced) => self.files.rename(displaced, to).await,
            None => Ok(()),
        }
    }

    async fn sync_changed_dirs(&self, journal: &Journal) -> Result<()> {
        let dirs = journal.changed_dirs();
        let sync = |dir| async move { found(self.files.sync_dir(dir).await).map(drop) };
        change_several_at_once(dirs.iter().map(sync).collect()).await
    }
}
