//! One statement's writes to one table or directory.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use skep_fs::{Lock, ScratchDir, Url, UrlExt, found};
use skep_model::{Error, Result};
use uuid::Uuid;

use crate::lock::LockSite;
use crate::names::OWN_PREFIX;
use crate::plan::{DirChange, Incoming, Naming, Planner, not_a_directory};
use crate::warehouse::{DIR_MODE, several_at_once};
use crate::{TableDir, Warehouse};

/// The hidden directory that a statement's writers fill, on any machine.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Staging(Url);

impl Staging {
    /// A path that no other writer or attempt gets. The committed file keeps `extension`, such as `.gz` or nothing.
    pub fn new_file(&self, extension: &str) -> Result<Url> {
        self.0.child(&format!("{}{extension}", Uuid::new_v4().simple()))
    }
}

/// What a commit does to the table's directory, or to a partition's.
#[derive(Clone, Debug)]
pub struct Change {
    /// Created if it is absent.
    pub dir: Url,
    /// Finished files from [`Staging::new_file`]. They are named `000000_0` and so on, in this order.
    pub files: Vec<Url>,
    /// Whether they replace all that is in and below `dir`. With no files, this empties it.
    pub overwrite: bool,
}

#[derive(Debug)]
pub struct Committed {
    /// The new files, where they now are.
    pub files: Vec<Url>,
    /// Why some old files are still there, for a warning. skep does not read them, but other engines would.
    pub leftovers: Option<Error>,
}

/// Holds the table's lock, so a statement that writes to a table twice uses one. Dropping it changes nothing.
pub struct Transaction {
    warehouse: Warehouse,
    table: TableDir,
    naming: Naming,
    made_table_dir: bool,
    staging: ScratchDir,
    _lock: Lock,
}

impl Warehouse {
    /// Waits for other writers of the table, and clears away what killed ones left.
    pub async fn begin(&self, table: &TableDir) -> Result<Transaction> {
        self.begin_with(table, Naming::NextNumbers).await
    }

    /// Begins `INSERT OVERWRITE DIRECTORY`, if `dir` may be replaced.
    pub async fn begin_export(&self, dir: &Url) -> Result<Transaction> {
        let table = TableDir { url: dir.clone(), created_by_skep: false };
        self.check_overwrite(&table, dir).await?;
        self.begin_with(&table, Naming::FromZero).await
    }

    pub(crate) async fn begin_with(&self, table: &TableDir, naming: Naming) -> Result<Transaction> {
        let lock = self.lock_and_recover(&table.url).await?;
        let existing = self.files.try_stat(&table.url).await?;
        if existing.as_ref().is_some_and(|stat| !stat.is_dir) {
            return Err(not_a_directory(&table.url));
        }
        // Only holders of this lock use this prefix, so whatever has it is left over.
        let prefix = format!("{OWN_PREFIX}{}-", LockSite::new(&self.lock_dir, &table.url)?.owner_tag());
        for entry in found(self.files.list(&table.url).await)?.unwrap_or_default() {
            if entry.name().starts_with(&prefix) {
                self.files.delete(&entry.url).await?;
            }
        }
        let staging = table.url.child(&format!("{prefix}{}", Uuid::new_v4().simple()))?;
        let staging = ScratchDir::create(&self.files, staging, DIR_MODE).await?;
        let (warehouse, table, made_table_dir) = (self.clone(), table.clone(), existing.is_none());
        Ok(Transaction { warehouse, table, naming, made_table_dir, staging, _lock: lock })
    }
}

impl Transaction {
    pub fn staging(&self) -> Staging {
        Staging(self.staging.url().clone())
    }

    /// Makes all the changes or, with an error, none. Staged files that no change names are discarded.
    pub async fn commit(self, changes: Vec<Change>) -> Result<Committed> {
        let gathered = self.gather(changes).await;
        self.commit_or_abort(gathered).await
    }

    /// As dropping does, without blocking the thread. It also removes a table directory that it made.
    pub async fn abort(self) -> Result<()> {
        self.staging.remove().await?;
        if self.made_table_dir {
            self.warehouse.files.delete_if_empty(&self.table.url).await?;
        }
        Ok(())
    }

    async fn gather(&self, changes: Vec<Change>) -> Result<BTreeMap<Url, DirChange>> {
        let staged = changes.iter().flat_map(|change| &change.files);
        if let Some(file) = staged.clone().find(|file| !file.is_within(self.staging.url())) {
            return Err(Error::internal(format!("{} was not staged for this commit", file.to_hadoop())));
        }
        let mut stats =
            several_at_once(staged.map(|file| self.warehouse.files.stat(file)).collect()).await?.into_iter();
        let mut gathered = BTreeMap::<_, DirChange>::new();
        for Change { dir, files, overwrite } in changes {
            let change = gathered.entry(without_trailing_slash(dir)).or_default();
            change.overwrite |= overwrite;
            change.incoming.extend(stats.by_ref().take(files.len()).map(|file| {
                let name = file.name();
                Incoming { name: name[name.find('.').unwrap_or(name.len())..].into(), file }
            }));
        }
        Ok(gathered)
    }

    pub(crate) async fn commit_or_abort(self, changes: Result<BTreeMap<Url, DirChange>>) -> Result<Committed> {
        let Self { warehouse, table, naming, made_table_dir, staging, _lock } = self;
        let committed = async {
            let (staging_url, mut scratch) = (staging.url().clone(), vec![staging]);
            let planner = Planner { warehouse: &warehouse, table: &table, staging: &staging_url, naming };
            let mut changes = changes?;
            scratch.extend(planner.bring_near(&mut changes).await?);
            let moves = planner.plan(&changes).await?;
            for (dir, _) in changes.iter().filter(|(_, change)| change.incoming.is_empty()) {
                warehouse.keep_when_empty(dir).await?;
            }
            let files = moves.arrivals.iter().map(|arrival| arrival.to.clone()).collect();
            Ok(Committed { files, leftovers: warehouse.apply(&table.url, scratch, moves).await?.err() })
        }
        .await;
        if committed.is_err() && made_table_dir {
            let _ = warehouse.files.delete_if_empty(&table.url).await;
        }
        committed
    }
}

fn without_trailing_slash(mut url: Url) -> Url {
    if let Ok(mut segments) = url.path_segments_mut() {
        segments.pop_if_empty();
    }
    url
}
