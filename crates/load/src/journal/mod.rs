//! Each load has a directory, named by its id:
//!
//! | File | Holds |
//! |---|---|
//! | `journal.json` | the [`Record`], replaced as a whole |
//! | `calls-N` | a line for each call to target N since its doubts were last settled, synced before the call |
//! | `lock` | the operating system's lock, for as long as a process works on the load |
//! | `report.json` | the [`LoadReport`] of the latest attempt |
//! | `overdue` | nothing; it says that the missed deadline has been reported |

mod directory;
mod record;

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde::Serialize;
use skep_fs::Lock;
use skep_model::{Error, IoContext, LoadCall, Result, TableName, now_millis};

pub use self::directory::Journals;
pub(crate) use self::record::{Delivery, Origin, Record};
pub use self::record::{Site, State};
use crate::LoadReport;

const RECORD_FILE: &str = "journal.json";
const REPORT_FILE: &str = "report.json";
const OVERDUE_FILE: &str = "overdue";

/// The sole right to work on one load. Clones share it.
#[derive(Clone)]
pub struct Journal(Arc<Shared>);

struct Shared {
    record: Mutex<Record>,
    /// Each with its target's number.
    calls: Mutex<Vec<(usize, LoadCall)>>,
    stored: Option<(PathBuf, Lock)>,
    altering: Arc<tokio::sync::Mutex<()>>,
}

impl Journal {
    /// For a load that is atomic, and so leaves nothing to resume.
    pub fn in_memory(table: TableName) -> Self {
        Self::new(Record::new(String::new(), table, String::new()), Vec::new(), None)
    }

    fn new(record: Record, calls: Vec<(usize, LoadCall)>, stored: Option<(PathBuf, Lock)>) -> Self {
        Self(Arc::new(Shared { record: record.into(), calls: calls.into(), stored, altering: Arc::default() }))
    }

    pub fn id(&self) -> String {
        self.read(|record| record.id.clone())
    }

    pub fn table(&self) -> TableName {
        self.read(|record| record.table.clone())
    }

    pub fn state(&self) -> State {
        self.read(|record| record.state)
    }

    pub fn sites(&self) -> Vec<Site> {
        self.read(|record| record.targets.iter().map(|target| target.site.clone()).collect())
    }

    pub fn report(&self) -> LoadReport {
        self.read(|record| LoadReport::of(record, !record.state.is_final()))
    }

    /// The report of an attempt that is over, and whether it could be stored.
    pub fn close(&self) -> (LoadReport, Result<()>) {
        let report = self.read(|record| LoadReport::of(record, false));
        let store =
            |path: PathBuf| std::fs::write(&path, report.to_json()).or_cannot(|| format!("write {}", path.display()));
        let stored = self.dir().map_or(Ok(()), |dir| store(dir.join(REPORT_FILE)));
        (report, stored)
    }

    pub fn check_resumable(&self) -> Result<()> {
        match (self.id(), self.state()) {
            (id, State::Writing) => Err(Error::Invalid(format!(
                "load {id} stopped before its files were whole, and nothing was loaded: run `skep load abort {id}`, \
                 and then the statement again"
            ))),
            (id, state) if state.is_final() => {
                Err(Error::Invalid(format!("load {id} has already ended: it is {state}")))
            }
            _ => Ok(()),
        }
    }

    pub fn approve(&self, user: &str) -> Result<()> {
        let (id, state) = (self.id(), self.state());
        let lacks_one = self.read(|record| record.needs_approval && record.approval.is_none());
        if !lacks_one || !matches!(state, State::Staged | State::AwaitingApproval) {
            return Err(Error::Invalid(format!("load {id} does not await an approval: it is {state}")));
        }
        self.update(|record| (record.state, record.approval) = (State::Staged, Some((user.into(), now_millis()))))
    }

    /// From now on a failure leaves the files for another attempt.
    pub fn keep(&self) {
        self.amend(|record| record.is_kept = true);
    }

    /// Replaces the cap that the load began with.
    pub fn set_bandwidth(&self, bytes_per_second: u64) {
        self.amend(|record| record.bandwidth = Some(bytes_per_second));
    }

    /// `None` if there is no deadline.
    pub fn time_left(&self) -> Option<Duration> {
        let left = self.read(|record| record.deadline_millis)?.saturating_sub(now_millis());
        Some(Duration::from_millis(left.max(0).unsigned_abs()))
    }

    /// The load changes its tables' settings one change at a time.
    pub(crate) async fn turn_to_alter(&self) -> tokio::sync::OwnedMutexGuard<()> {
        self.0.altering.clone().lock_owned().await
    }

    pub(crate) fn is_stored(&self) -> bool {
        self.dir().is_some()
    }

    fn dir(&self) -> Option<&Path> {
        self.0.stored.as_ref().map(|(dir, _)| dir.as_path())
    }

    pub(crate) fn read<T>(&self, look: impl FnOnce(&Record) -> T) -> T {
        look(&self.0.record.lock())
    }

    /// A change that a crash may lose. The next [`Self::update`] stores it.
    pub(crate) fn amend(&self, change: impl FnOnce(&mut Record)) {
        change(&mut self.0.record.lock());
    }

    pub(crate) fn update(&self, change: impl FnOnce(&mut Record)) -> Result<()> {
        let mut record = self.0.record.lock();
        change(&mut record);
        let Some(dir) = self.dir() else { return Ok(()) };
        let (path, draft, text) = (dir.join(RECORD_FILE), dir.join("journal.new"), json_line(&*record)?);
        let replace = || {
            let mut file = File::create(&draft)?;
            file.write_all(&text).and_then(|()| file.sync_data())?;
            std::fs::rename(&draft, &path)?;
            File::open(dir)?.sync_all()
        };
        replace().or_cannot(|| format!("write {}", path.display()))
    }

    pub(crate) fn calls(&self, target: usize) -> Vec<LoadCall> {
        self.0.calls.lock().iter().filter(|(number, _)| *number == target).map(|(_, call)| call.clone()).collect()
    }

    pub(crate) fn note_call(&self, target: usize, call: LoadCall) -> Result<()> {
        let mut calls = self.0.calls.lock();
        if let Some(dir) = self.dir() {
            // It starts a line of its own even after one that was cut short.
            let (path, line) = (calls_path(dir, target), [b"\n", &json_line(&call)?[..]].concat());
            let append = || {
                let mut file = File::options().create(true).append(true).open(&path)?;
                let is_new = file.metadata()?.len() == 0;
                file.write_all(&line).and_then(|()| file.sync_data())?;
                if is_new { File::open(dir)?.sync_all() } else { Ok(()) }
            };
            append().or_cannot(|| format!("write {}", path.display()))?;
        }
        calls.push((target, call));
        Ok(())
    }

    pub(crate) fn forget_calls(&self, target: usize) -> Result<()> {
        self.0.calls.lock().retain(|(number, _)| *number != target);
        let Some(path) = self.dir().map(|dir| calls_path(dir, target)) else { return Ok(()) };
        if_present(std::fs::remove_file(&path)).map(drop).or_cannot(|| format!("delete {}", path.display()))
    }
}

fn calls_path(dir: &Path, target: usize) -> PathBuf {
    dir.join(format!("calls-{target}"))
}

fn json_line(value: &impl Serialize) -> Result<Vec<u8>> {
    serde_json::to_vec(value).map_err(Error::internal)
}

fn if_present<T>(result: std::io::Result<T>) -> std::io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}
